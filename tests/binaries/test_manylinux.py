import pytest

from tfconform.binaries import manylinux


@pytest.mark.parametrize(
    ("versions", "arch", "glibc"),
    [
        (["GLIBC_2.2.5"], "x86_64", (2, 5)),
        (["GLIBC_2.17", "GLIBCXX_3.4.19", "CXXABI_TM_1"], "x86_64", (2, 17)),
        (["GLIBC_2.17", "GLIBCXX_3.4.20"], "x86_64", (2, 24)),
        (["CXXABI_1.3.11"], "x86_64", (2, 27)),
        (["CXXABI_1.3.11"], "arm64", (2, 26)),
        (["GLIBC_2.18"], "arm64", (2, 17)),
        (["GLIBC_2.29"], "x86_64", (2, 31)),
        (["GLIBC_ABI_DT_RELR"], "x86_64", (2, 36)),
        (["GLIBC_2.50"], "x86_64", (2, 50)),
    ],
)
def test_lowest_glibc(versions, arch, glibc):
    assert manylinux.lowest_glibc(versions, arch) == glibc


def test_promised_glibc():
    tags = ["manylinux2014_aarch64", "manylinux_2_27_x86_64", "linux_x86_64", "win_amd64"]
    assert list(map(manylinux.promised_glibc, tags)) == [(2, 17), (2, 27), None, None]
