"""What a manylinux tag promises: the libraries that the system supplies, and their newest symbol versions.

The figures are those of PEP 600's reference tool, auditwheel.
"""

import re
from collections.abc import Iterable

Number = tuple[int, ...]

_SYSTEM_LIBRARY = re.compile(
    r"""ld-linux[\w-]*\.so\.\d | ld64\.so\.\d
    | lib(c|m|stdc\+\+|ICE|SM|X11|Xext)\.so\.6
    | lib(dl|resolv)\.so\.2
    | lib(anl|atomic|expat|gcc_s|GL|mvec|nsl|rt|util|Xrender|z)\.so\.1
    | lib(pthread|(glib|gobject|gthread)-2\.0)\.so\.0""",
    re.VERBOSE,
)
_OLD_TAGS = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
_FAMILIES = ("GLIBCXX", "CXXABI", "GCC", "ZLIB")
# By the glibc that a tag names. A tag between two rows has the limits of the earlier one.
_X86_LIMITS = {
    (2, 5): ("3.4.8", "1.3.1", "4.2.0", "0"),
    (2, 12): ("3.4.13", "1.3.3", "4.3.0", "1.2.2.4"),
    (2, 17): ("3.4.19", "1.3.7", "4.8.0", "1.2.5.2"),
    (2, 24): ("3.4.22", "1.3.10", "4.8.0", "1.2.5.2"),
    (2, 26): ("3.4.22", "1.3.10", "4.8.0", "1.2.5.2"),
    (2, 27): ("3.4.24", "1.3.11", "7.0.0", "1.2.9"),
    (2, 28): ("3.4.24", "1.3.11", "7.0.0", "1.2.9"),
    (2, 31): ("3.4.28", "1.3.12", "7.0.0", "1.2.9"),
    (2, 34): ("3.4.29", "1.3.13", "7.0.0", "1.2.9"),
    (2, 35): ("3.4.30", "1.3.13", "12.0.0", "1.2.9"),
    (2, 36): ("3.4.30", "1.3.13", "12.0.0", "1.2.9"),
    (2, 37): ("3.4.30", "1.3.13", "12.0.0", "1.2.12"),
    (2, 38): ("3.4.30", "1.3.13", "12.0.0", "1.2.12"),
    (2, 39): ("3.4.33", "1.3.15", "14.0.0", "1.2.12"),
    (2, 40): ("3.4.33", "1.3.15", "14.0.0", "1.2.12"),
    (2, 41): ("3.4.33", "1.3.15", "14.0.0", "1.2.12"),
}
_ARM_LIMITS = {glibc: row for glibc, row in _X86_LIMITS.items() if glibc >= (2, 17)} | {
    (2, 26): ("3.4.24", "1.3.11", "7.0.0", "1.2.5.2"),
    (2, 34): ("3.4.29", "1.3.13", "11.0", "1.2.9"),
}
_UNNUMBERED = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36"}


def is_system_library(name: str) -> bool:
    return bool(_SYSTEM_LIBRARY.fullmatch(name))


def number(text: str) -> Number:
    return tuple(map(int, re.findall(r"[0-9]{1,9}", text)))


def dotted(version: Number) -> str:
    return ".".join(map(str, version))


def split_version(symbol_version: str) -> tuple[str, Number]:
    """`GLIBC_2.27` is ("GLIBC", (2, 27)). One with no number, such as `CXXABI_TM_1`, has the lowest."""
    family, _, rest = _UNNUMBERED.get(symbol_version, symbol_version).partition("_")
    return family, number(rest) if rest[:1].isdigit() else ()


def promised_glibc(tag: str) -> Number | None:
    """The oldest glibc that one platform tag claims to work on; None if it is not a manylinux tag."""
    match = re.match(r"manylinux_(\d+_\d+)_", tag)
    return number(match[1]) if match else _OLD_TAGS.get(tag.partition("_")[0])


def limits(glibc: Number, arch: str) -> dict[str, Number]:
    """The newest symbol version of each family that every system with this glibc has."""
    table = _table(arch)
    if glibc > max(table):
        return {"GLIBC": glibc}
    row = table[max((each for each in table if each <= glibc), default=min(table))]
    # CentOS 7 for Arm, on which manylinux2014 rests, has the 2.18 symbols as well.
    newest_glibc = (2, 18) if (glibc, arch) == ((2, 17), "arm64") else glibc
    return {"GLIBC": newest_glibc, **dict(zip(_FAMILIES, map(number, row), strict=True))}


def lowest_glibc(symbol_versions: Iterable[str], arch: str) -> Number:
    """That of the most portable tag that binaries which need these system symbol versions may carry."""
    needs = [split_version(version) for version in set(symbol_versions)]
    for glibc in _table(arch):
        allowed = limits(glibc, arch)
        if all(needed <= allowed.get(family, needed) for family, needed in needs):
            return glibc
    beyond_table = (2, max(_X86_LIMITS)[1] + 1)
    return max([beyond_table, *(needed[:2] for family, needed in needs if family == "GLIBC")])


def _table(arch: str) -> dict[Number, tuple[str, ...]]:
    return dict(_X86_LIMITS.items() if arch in ("x86_64", "x86") else _ARM_LIMITS.items())
