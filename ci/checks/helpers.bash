# Shared by the checks, which `tfconform source-checks` runs at the top of the tree with these variables:
#
#   ALL_FILES, CHANGED_FILES       files that list paths, each ended by NUL
#   SELECTED_FILES                 one of those two, as the user chose
#   BASE, BASE_COMMIT              what the changes count from; empty if the tree has no history
#   PYTHON, BUILDIFIER             programs
#   PYLINT_FOLDER, PYLINT_PROBLEM  where pylint is installed, or why it is not
#   BAZEL, BAZEL_OUTPUT_BASE       the first is empty if there is no Bazel
#   BAZEL_MAY_FETCH                empty unless the user allows downloads
#
# A check that fails with findings is `failed`. One that fails with none is `not-run`.

set -o pipefail
export LC_ALL=C

# Run a command that prints `finding<TAB>key<TAB>message` lines, and fail if there are any.
no_findings() {
  "$@" >"$BATS_TEST_TMPDIR/findings"
  cat "$BATS_TEST_TMPDIR/findings"
  [[ ! -s $BATS_TEST_TMPDIR/findings ]]
}

# Make each line of the input a part of the finding with this key.
as_findings() {
  KEY=$1 awk '{ printf "finding\t%s\t%s\n", ENVIRON["KEY"], $0 }'
}

# grep, for which finding nothing is no failure.
matching() {
  grep "$@" || (($? == 1))
}

# Print the paths in a list that match an extended regular expression, one a line.
paths_in() {
  tr '\0' '\n' <"$1" | matching -aE "$2"
}

# Set `files` to the changed regular files that match, or skip.
changed_files_or_skip() {
  local pattern=$1 what=$2 file
  [[ -n $BASE ]] || skip "The tree has no git history, so nothing counts as changed."
  files=$BATS_TEST_TMPDIR/files
  paths_in "$CHANGED_FILES" "$pattern" | while IFS= read -r file; do
    # With ./ in front, no name can pass for an option.
    if [[ -f $file && ! -L $file ]]; then printf './%s\0' "$file"; fi
  done >"$files"
  [[ -s $files ]] || skip "No $what has changed since $BASE."
}
