"""Tell the formats apart by content: a Windows wheel holds DLLs that are named `.so`."""

import mmap
from pathlib import Path

from tfconform.binaries import elf, macho, pe
from tfconform.binaries.model import Binary, Format
from tfconform.binaries.region import BinaryError, Region

SNIFF_BYTES = 64

_READERS: dict[Format, type[Binary]] = {"elf": elf.Elf, "pe": pe.Pe, "macho": macho.MachO}
# A Java class has a universal file's magic number, and then a version of 45 or more.
_MAX_UNIVERSAL_PARTS = 20
# In text that happens to start with "MZ", the pointer's four characters make a far larger number.
_MAX_DOS_STUB_BYTES = 1 << 16


def sniff(head: bytes) -> Format | None:
    """The format of a file, from its first `SNIFF_BYTES`."""
    if head.startswith(elf.MAGIC):
        return "elf"
    if head.startswith(macho.MAGIC):
        return "macho"
    if head.startswith(macho.UNIVERSAL_MAGIC):
        return "macho" if 0 < int.from_bytes(head[4:8], "big") <= _MAX_UNIVERSAL_PARTS else None
    if head.startswith(pe.MAGIC) and b"\0" in head:
        return "pe" if int.from_bytes(head[pe.SIGNATURE_POINTER], "little") < _MAX_DOS_STUB_BYTES else None
    return None


def read_binary(path: Path) -> Binary:
    """Map the file and read its headers."""
    with path.open("rb") as stream:
        kind = sniff(stream.read(SNIFF_BYTES))
        if kind is None:
            raise BinaryError("it does not start as an ELF, PE or Mach-O file does")
        data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    return _READERS[kind](Region(data, 0, len(data)))
