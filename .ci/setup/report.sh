# Chromium for the tests of the pages, and actionlint, with the shellcheck that it calls, for the workflows.
# Exports RIG_ACTIONLINT (a conda prefix) where it installs.

apt_install chromium chromium-driver fonts-liberation

if [[ -x $CI_STATE/actionlint/bin/actionlint ]] ||
  micromamba create -q -y -p "$CI_STATE/actionlint" -c conda-forge actionlint shellcheck; then
  export RIG_ACTIONLINT=$CI_STATE/actionlint
fi
