# Wine, QEMU, and micromamba, with which the runners make their Python.

apt_install qemu-user
[[ $(uname -m) != x86_64 ]] || apt_install wine wine64
command -v micromamba >/dev/null || echo "micromamba is not on PATH; the tests of the runners will skip." >&2
