"""The libraries that each platform supplies, so that a package need not."""

import re

from tfconform.binaries import Format, manylinux

CUDA_DRIVER = re.compile(r"lib(cuda|nvidia-ml)\.so(\.\d+)*|(nvcuda|nvml)\.dll", re.IGNORECASE)
# Microsoft's redistributable, which users install by themselves.
VISUAL_CPP_RUNTIME = re.compile(r"(msvcp|vcruntime|vcomp|concrt)140\w*\.dll", re.IGNORECASE)

_WINDOWS = re.compile(
    r"""( (api|ext)-ms-win-[\w-]+ | ucrtbase | msvcrt | ntdll | kernel32 | kernelbase | advapi32 | bcrypt
    | bcryptprimitives | cfgmgr32 | comctl32 | comdlg32 | crypt32 | d3d1[12] | dbghelp | dnsapi | dxgi | gdi32
    | imagehlp | iphlpapi | mswsock | ncrypt | netapi32 | normaliz | ole32 | oleaut32 | pdh | powrprof | psapi
    | rpcrt4 | secur32 | setupapi | shell32 | shlwapi | user32 | userenv | version | winhttp | wininet | winmm
    | wintrust | wldap32 | ws2_32 | wsock32
    | python3\d*t? | vcruntime140(_1)?  # CPython's own
    )\.dll""",
    re.VERBOSE | re.IGNORECASE,
)
_MACOS = ("/usr/lib/", "/System/Library/")
_GLIBC = re.compile(r"lib(c|m|dl|rt|pthread|util|resolv)\.so|ld-linux")
_MUSL = re.compile(r"(libc\.musl|ld-musl)-\w+\.so\.1")


def is_always_installed(needed: str) -> bool:
    """A manylinux tag also allows libraries that a small system lacks."""
    return bool(_GLIBC.match(needed) or _WINDOWS.fullmatch(needed)) or needed.startswith(_MACOS)


def is_part_of_platform(binary_format: Format, needed: str, platform_tag: str) -> bool:
    if binary_format == "macho":
        return needed.startswith(_MACOS)
    if binary_format == "pe":
        return bool(_WINDOWS.fullmatch(needed))
    return manylinux.is_system_library(needed) or (
        "manylinux" not in platform_tag and bool(_MUSL.fullmatch(needed))
    )
