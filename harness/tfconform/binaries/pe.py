"""PE: Windows DLLs, extension modules and programs."""

from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from tfconform.binaries.model import Binary
from tfconform.binaries.region import AddressSpace, BinaryError, Region
from tfconform.platforms import Platform

if TYPE_CHECKING:
    from tfconform.binaries.symbols import Symbols

MAGIC = b"MZ"
SIGNATURE = b"PE\0\0"
SIGNATURE_POINTER = slice(0x3C, 0x40)

_MACHINES = {0x14C: "x86", 0x1C4: "armv7l", 0x8664: "x86_64", 0xAA64: "arm64"}
_IMAGE_FILE_DLL = 0x2000
_DIRECTORY_COUNT_AT = {0x10B: 92, 0x20B: 108}  # by the optional header's magic: PE32, PE32+
_EXPORTS, _IMPORTS = 0, 1


class Pe(Binary):
    format = "pe"

    def __init__(self, content: Region) -> None:
        super().__init__(content)
        (start,) = content.unpack("<I", SIGNATURE_POINTER.start)
        signature, machine, section_count, optional_size, flags = content.unpack("<4sHH12xHH", start)
        if signature != SIGNATURE:
            raise BinaryError("the DOS header does not lead to a PE header")
        self.platform = Platform("windows", _MACHINES.get(machine, f"machine{machine}"))
        self.is_library = bool(flags & _IMAGE_FILE_DLL)
        optional = content.part(start + 24, optional_size, "the optional header")
        (magic,) = optional.unpack("<H")
        if magic not in _DIRECTORY_COUNT_AT:
            raise BinaryError(f"the optional header has the unknown magic number {magic:#x}")
        (count,) = optional.unpack("<I", _DIRECTORY_COUNT_AT[magic])
        directories = optional.part(_DIRECTORY_COUNT_AT[magic] + 4, 8 * min(count, 16))
        self._directories = {
            number: address for number, (address,) in enumerate(directories.records("<I4x")) if address
        }
        sections = content.part(start + 24 + optional_size, 40 * section_count, "the section table")
        self._memory = AddressSpace(
            [
                (address, content.part(offset, size, "a section"))
                for address, size, offset in sections.records("<12xIII16x")
                if size
            ]
        )

    @cached_property
    def soname(self) -> str:
        if _EXPORTS not in self._directories:
            return ""
        (name,) = self._export_directory.unpack("<12xI")
        return self._memory.at(name, "the DLL's name").text()

    @cached_property
    def needed(self) -> list[str]:
        if _IMPORTS not in self._directories:
            return []
        table = self._memory.at(self._directories[_IMPORTS], "the import table")
        names = takewhile(bool, (name for (name,) in table.records("<12xI4x")))
        return [self._memory.at(name, "an imported DLL's name").text() for name in names]

    @cached_property
    def exports(self) -> "Symbols":
        from tfconform.binaries.symbols import Symbols

        if _EXPORTS not in self._directories:
            return Symbols.none()
        function_count, count, functions_at, names_at, ordinals_at = self._export_directory.unpack("<20x5I")
        if not count:
            return Symbols.none()
        names = self._memory.at(names_at, "the export name table").array("<u4", count)
        ordinals = self._memory.at(ordinals_at, "the export ordinal table").array("<u2", count)
        functions = self._memory.at(functions_at, "the export address table").array("<u4", function_count)
        if ordinals.max() >= function_count:
            raise BinaryError("an exported name leads to no function")
        first = int(names.min())
        return Symbols(self._memory.at(first, "the exported names"), names - first, functions[ordinals])

    @property
    def _export_directory(self) -> Region:
        return self._memory.at(self._directories[_EXPORTS], "the export directory")
