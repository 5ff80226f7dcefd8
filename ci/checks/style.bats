load helpers

PYLINTRC=tensorflow/tools/ci_build/pylintrc

# Line ends are git's business, so a checkout with CRLF is judged as one without.
unformatted_files() {
  local file before=$BATS_TEST_TMPDIR/before after=$BATS_TEST_TMPDIR/after
  "$BUILDIFIER" -version >/dev/null
  while IFS= read -rd '' file; do
    tr -d '\r' <"$file" >"$before"
    if ! "$BUILDIFIER" -path="${file#./}" <"$before" >"$after" 2>&1; then
      head -n1 "$after" | as_findings "${file#./}"
    elif ! cmp -s "$before" "$after"; then
      { echo "buildifier would change it:" && diff -U0 "$before" "$after" || true; } |
        sed -n '1p;4,12p' | as_findings "${file#./}"
    fi
  done <"$files"
}

# Prints `path<TAB>line<TAB>message` lines.
pylint() {
  # -I keeps the tree's own modules from standing in for the standard library's.
  local program='import sys; sys.path.insert(0, sys.argv.pop(1)); import pylint; pylint.run_pylint()'
  PYLINTHOME=$BATS_TEST_TMPDIR "$PYTHON" -I -X utf8 -c "$program" "$PYLINT_FOLDER" --rcfile="$PYLINTRC" \
    --exit-zero --score=n --persistent=n --msg-template=$'{path}\t{line}\t{msg} ({symbol})' "$@" |
    matching -aE $'^[^\t]*\\.py\t' # the rest is about old options in the pylintrc
}

# What a file already had at the base is not this change's fault.
new_pylint_messages() {
  local file paths=() now=$BATS_TEST_TMPDIR/now before=$BATS_TEST_TMPDIR/before
  while IFS= read -rd '' file; do paths+=("$file"); done <"$files"
  pylint "${paths[@]}" >"$now"
  cut -f1 "$now" | sort -u | while IFS= read -r file; do
    if git cat-file -e "$BASE_COMMIT:./$file" 2>/dev/null; then
      git show "$BASE_COMMIT:./$file" | pylint --from-stdin "./$file"
    fi
  done >"$before"
  awk -F'\t' '
    FILENAME == ARGV[1] { had[$1, $3]++; next }
    had[$1, $3]-- <= 0 { printf "finding\t%s\tline %s: %s\n", $1, $2, $3 }
  ' "$before" "$now"
}

# Why: upstream's review requires it, and tools that edit BUILD files reformat them anyway.
# Fix: run `buildifier` on the file.
@test "buildifier: Changed BUILD files parse, and are formatted as buildifier formats them." {
  changed_files_or_skip '(^|/|\.)BUILD(\.bazel)?$' "BUILD file"
  no_findings unformatted_files
}

# Why: upstream's review requires it, and its settings enable little but real errors.
# Fix: correct the line, or give it a `pylint: disable=` comment.
@test "pylint: Changed Python files get no new message from pylint, with the settings in the tree." {
  changed_files_or_skip '\.py$' "Python file"
  [[ -f $PYLINTRC ]] || skip "The tree has no $PYLINTRC."
  [[ -n $PYLINT_FOLDER ]] || { echo "$PYLINT_PROBLEM" && false; }
  no_findings new_pylint_messages
}
