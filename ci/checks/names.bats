load helpers

broken_names() {
  "$PYTHON" -I -X utf8 -m tfconform.source_checks.file_names "$1" "$ALL_FILES" "$SELECTED_FILES"
}

# Why: on Windows and macOS they are one file, so a checkout there silently loses the other.
# Fix: rename one of them with `git mv`.
@test "case_collisions: No two paths differ only in letter case or Unicode form." {
  no_findings broken_names case
}

# Why: git cannot check the tree out on Windows at all.
# Fix: rename it with `git mv`.
@test "windows_can_check_out: Windows can create every file and folder under its name." {
  no_findings broken_names windows
}
