# What the tests build C programs against the package with.

apt_install gcc libc6-dev make cmake pkg-config
