# conda-forge's Bazel, since Bazelisk's download is not a package registry's, and its PowerShell, to parse
# the Windows image's script. Exports RIG_BAZEL and RIG_POWERSHELL (each a conda prefix) where they install.

conda_tool() {
  local variable=$1 program=$2 package=$3 prefix=$CI_STATE/${3%%=*}
  if [[ -x $prefix/bin/$program ]] || micromamba create -q -y -p "$prefix" -c conda-forge "$package"; then
    export "$variable=$prefix"
  else
    echo "Cannot install $package; the tests that need it will skip." >&2
  fi
}

conda_tool RIG_BAZEL bazel bazel=7.7.1
conda_tool RIG_POWERSHELL pwsh powershell
