load helpers

# Vendored code is left out: its links are its own project's to mend.
code_links() {
  paths_in "$SELECTED_FILES" . | matching -av '^third_party/' | tr '\n' '\0' |
    { xargs -0 grep -soHnIE -e 'tensorflow\.org/code/[A-Za-z0-9/._+-]+' -- /dev/null || true; }
}

dead_links() {
  code_links | awk '
    FILENAME != "-" {
      for (path = $0; !(path in exists); sub(/\/[^\/]*$/, "", path)) exists[path]
      next
    }
    match($0, /:tensorflow\.org\/code\/[^:]*$/) {
      place = substr($0, 1, RSTART - 1)
      target = substr($0, RSTART + length(":tensorflow.org/code/"))
      sub(/[.\/]+$/, "", target)  # a full stop ends the sentence, not the path
      if (target != "" && !(target in exists))
        printf "finding\t%s\t%s links to it, and the tree has no such file or folder\n", target, place
    }' <(paths_in "$ALL_FILES" .) -
}

# Why: these links end up in the published API documentation, where they lead to a missing page.
# Fix: point the link at the file's new place.
@test "code_links_resolve: Each tensorflow.org/code link names a file or folder in the tree." {
  no_findings dead_links
}
