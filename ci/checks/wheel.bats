load helpers

WHEEL=//tensorflow/tools/pip_package:wheel
LICENCES=//tensorflow/tools/pip_package:licenses
CUDA_LIBRARIES='local_config_cuda//cuda:(cudart|cuda_driver|cudnn|curand|cusolver)$|local_config_tensorrt//:tensorrt$'
# Upstream's own check, whose lists of exceptions change with the tree.
TREE_EXCEPTIONS=ci/official/utilities/code_check_full.bats

setup() {
  [[ -n $BAZEL ]] || skip "Bazel is not installed; install Bazelisk, or give --bazel."
  [[ -n $(paths_in "$SELECTED_FILES" '(BUILD|WORKSPACE|\.bazel|\.bzl|\.bazelrc)$') ]] ||
    skip "No file that Bazel reads has changed."
}

teardown_file() {
  if [[ -e $BATS_FILE_TMPDIR/started ]]; then run_bazel shutdown; fi
}

# The server must not inherit bats' own output, and ends by itself if the run is cut short.
run_bazel() {
  "$BAZEL" --output_base="$BAZEL_OUTPUT_BASE" --max_idle_secs=30 "$@" 3>&- 4>&-
}

# query_or_skip NAME EXPRESSION [FLAG...] writes the labels to a file of that name.
query_or_skip() {
  local result=$BATS_TEST_TMPDIR/$1 log=$BATS_TEST_TMPDIR/log hint=
  shift
  if [[ -z $BAZEL_MAY_FETCH ]]; then
    set -- "$@" --experimental_repository_disable_download
  fi
  touch "$BATS_FILE_TMPDIR/started"
  if ! run_bazel cquery --experimental_convenience_symlinks=ignore --lockfile_mode=off --color=no "$@" \
    2>"$log" | sed 's/ ([^()]*)$//' >"$result"; then
    if grep -q 'download is disabled' "$log"; then hint="It needs downloads, which --fetch allows. "; fi
    skip "Bazel cannot load the tree. $hint$(grep -m1 -E '^(ERROR|FATAL)' "$log" || tail -n1 "$log")"
  fi
}

# Print the packages outside //tensorflow that a query found.
packages_in() {
  sed 's/:.*//; s/^@@/@/' "$BATS_TEST_TMPDIR/$1" | matching -vE '^@?//(tensorflow|$)' | sort -u
}

# Drop the packages that Bazel itself supplies, and those on one of the tree's lists.
without_exceptions() {
  printf '%s\n' '^@bazel_tools//' '^@platforms//' '^@internal_platforms_' '^@local_config_' >"$BATS_TEST_TMPDIR/$1"
  if [[ -f $TREE_EXCEPTIONS ]]; then
    tr -d '\r' <"$TREE_EXCEPTIONS" | sed -n "/$1 <<EOF/,/^EOF/p" | sed '1d;$d;/^$/d' >>"$BATS_TEST_TMPDIR/$1"
  fi
  matching -v -f "$BATS_TEST_TMPDIR/$1"
}

licence_mismatches() {
  comm -23 <(packages_in needed) <(packages_in shipped) | without_exceptions allowed_to_be_missing |
    awk -v list="$LICENCES" '{ printf "finding\t%s\tthe wheel depends on it, and %s lacks its notice\n", $0, list }'
  comm -13 <(packages_in needed) <(packages_in shipped) | without_exceptions allowed_to_be_extra |
    awk -v list="$LICENCES" '{ printf "finding\t%s\t%s has its notice, and the wheel does not need it\n", $0, list }'
}

path_to_cuda() {
  awk '{ path = path (NR > 1 ? " -> " : "") $0 } END { if (NR) printf "finding\t%s\t%s\n", $0, path }' \
    "$BATS_TEST_TMPDIR/path"
}

no_path_to_cuda() {
  # Trees before 2.18 have no cuda_wheel.
  if grep -qsE '^(build|common):cuda_wheel ' .bazelrc; then set -- --config=cuda_wheel "$@"; fi
  query_or_skip path "somepath($WHEEL, filter('$CUDA_LIBRARIES', deps($WHEEL)))" --config=cuda "$@"
  no_findings path_to_cuda
}

# Why: the wheel may be passed on only with the notice of each library inside it.
# Fix: add the package's licence file to the `licenses` target, or remove the one that is left over.
@test "licences_match: The wheel's licence target lists exactly its third-party dependencies." {
  query_or_skip needed "attr('licenses', 'notice', deps($WHEEL))"
  query_or_skip shipped "deps($LICENCES)"
  no_findings licence_mismatches
}

# Why: a wheel that links to them does not import on a machine without CUDA.
# Fix: make the last TensorFlow target on the path depend on the library's stub or its headers.
@test "no_cuda_dependency: A CUDA build of the wheel links to no CUDA library." {
  no_path_to_cuda
}

# Why: Windows builds use this layout, in which other branches of each `select` apply.
# Fix: look for an `if_static` on the path.
@test "no_cuda_dependency_when_static: A CUDA build with a static framework links to no CUDA library." {
  no_path_to_cuda --define=framework_shared_object=false
}
