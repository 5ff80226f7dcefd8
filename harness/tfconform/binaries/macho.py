"""Mach-O: macOS libraries, bundles and programs, thin or universal."""

from functools import cached_property
from typing import TYPE_CHECKING

from tfconform.binaries.model import Binary
from tfconform.binaries.region import MAX_ENTRIES, AddressSpace, BinaryError, Region
from tfconform.platforms import Platform

if TYPE_CHECKING:
    from tfconform.binaries.symbols import Symbols

MAGIC = b"\xcf\xfa\xed\xfe"  # 64-bit, little-endian: all that macOS has run since 10.15
UNIVERSAL_MAGIC = b"\xca\xfe\xba\xbe"

_CPU_TYPES = {0x01000007: "x86_64", 0x0100000C: "arm64"}
_MH_DYLIB, _MH_BUNDLE = 6, 8
_MH_ALLOW_STACK_EXECUTION = 0x20000
_LC_SYMTAB, _LC_ID_DYLIB, _LC_SEGMENT_64, _LC_RPATH = 0x2, 0xD, 0x19, 0x8000001C
_LC_VERSION_MIN_MACOSX, _LC_BUILD_VERSION = 0x24, 0x32
_LC_LOAD_DYLIB, _LC_REEXPORT_DYLIB, _LC_LOAD_UPWARD_DYLIB = 0xC, 0x8000001F, 0x80000023
_SYSTEMS = {1: "macos", 2: "ios", 3: "tvos", 4: "watchos", 6: "maccatalyst", 7: "iossimulator"}
_N_STAB, _N_PEXT, _N_TYPE, _N_EXT = 0xE0, 0x10, 0x0E, 0x01
_HEADER_BYTES = 32


class MachO(Binary):
    """Of a universal file, the tables are those of the host's architecture, or else of the first."""

    format = "macho"

    def __init__(self, content: Region) -> None:
        self._slices = _slices(content)
        arch = Platform.host().arch if Platform.host().arch in self._slices else next(iter(self._slices))
        super().__init__(self._slices[arch])
        magic, kind, count, size, self._flags = self.content.unpack("<4s8xIIII")
        if magic != MAGIC:
            raise BinaryError(f"the {arch} part is not 64-bit Mach-O")
        if count > MAX_ENTRIES:
            raise BinaryError(f"it has more than {MAX_ENTRIES} load commands")
        self._commands: list[tuple[int, Region]] = []
        rest = self.content.part(_HEADER_BYTES, size, "the load command table")
        for _ in range(count):
            command, size = rest.unpack("<II")
            self._commands.append((command, rest.part(0, size, "a load command")))
            rest = rest.part(size)
        segments = [segment.unpack("<24xQ8xQQ") for segment in self._find(_LC_SEGMENT_64)]
        self._memory = AddressSpace(
            [(address, self.content.part(at, size, "a loaded segment")) for address, at, size in segments]
        )
        systems = [build.unpack("<8xI")[0] for build in self._find(_LC_BUILD_VERSION)] or [1]
        self.platform = Platform(_SYSTEMS.get(min(systems), f"apple{min(systems)}"), arch)
        self.is_library = kind in (_MH_DYLIB, _MH_BUNDLE)

    def read_tables(self) -> None:
        super().read_tables()
        _ = self.minimum_macos

    @property
    def architectures(self) -> list[str]:
        return list(self._slices)

    @cached_property
    def soname(self) -> str:
        return next(iter(self._texts(_LC_ID_DYLIB)), "")

    @cached_property
    def needed(self) -> list[str]:
        return self._texts(_LC_LOAD_DYLIB, _LC_REEXPORT_DYLIB, _LC_LOAD_UPWARD_DYLIB)

    @cached_property
    def search_paths(self) -> list[str]:
        return self._texts(_LC_RPATH)

    @cached_property
    def executable_stack(self) -> bool:
        return bool(self._flags & _MH_ALLOW_STACK_EXECUTION)

    @cached_property
    def minimum_macos(self) -> tuple[int, int] | None:
        packed = [command.unpack("<12xI")[0] for command in self._find(_LC_BUILD_VERSION)]
        packed += [command.unpack("<8xI")[0] for command in self._find(_LC_VERSION_MIN_MACOSX)]
        return (packed[0] >> 16, packed[0] >> 8 & 0xFF) if packed else None

    @cached_property
    def exports(self) -> "Symbols":
        from tfconform.binaries.symbols import Symbols

        for command in self._find(_LC_SYMTAB):
            table_at, count, strings_at, strings_size = command.unpack("<8x4I")
            layout = [("name", "<u4"), ("type", "u1"), ("rest", "V3"), ("address", "<u8")]
            table = self.content.part(table_at, label="the symbol table").array(layout, count)
            public = table["type"] & (_N_STAB | _N_PEXT | _N_EXT) == _N_EXT
            exported = table[public & (table["type"] & _N_TYPE != 0)]
            strings = self.content.part(strings_at, strings_size, "the string table")
            # Step over the underscore that the compiler puts before every name.
            return Symbols(strings, exported["name"] + 1, exported["address"])
        return Symbols.none()

    def _find(self, *kinds: int) -> list[Region]:
        return [command for kind, command in self._commands if kind in kinds]

    def _texts(self, *kinds: int) -> list[str]:
        return [command.text(command.unpack("<8xI")[0]) for command in self._find(*kinds)]


def _slices(content: Region) -> dict[str, Region]:
    if content.unpack("4s") != (UNIVERSAL_MAGIC,):
        return {_architecture(content.unpack("<4xI")[0]): content}
    table = content.part(8, 20 * content.unpack(">4xI")[0], "the table of architectures")
    if not table.size:
        raise BinaryError("it is a universal file with no architecture")
    return {
        _architecture(cpu): content.part(offset, size, f"the {_architecture(cpu)} part")
        for cpu, offset, size in table.records(">I4xII4x")
    }


def _architecture(cpu_type: int) -> str:
    return _CPU_TYPES.get(cpu_type, f"cpu{cpu_type}")
