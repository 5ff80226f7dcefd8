# The source checks install bats and buildifier with npm.

apt_install git
command -v npm >/dev/null || apt_install npm
