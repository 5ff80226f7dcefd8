"""What all three formats have in common."""

import re
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

from tfconform.binaries.code import returned_address
from tfconform.binaries.region import AddressSpace, BinaryError, Region
from tfconform.platforms import Platform

if TYPE_CHECKING:
    from tfconform.binaries.symbols import Symbols

Format = Literal["elf", "pe", "macho"]

C_API_PREFIXES = ("TF_", "TFE_", "TSL_", "TP_", "SE_")

# The DLPack functions are declared in namespace tensorflow, with C++ linkage.
_MANGLED_DLPACK_PREFIXES = ("?TFE_", *(f"_ZN10tensorflow{length}TFE_" for length in range(10, 50)))
_MANGLED = re.compile(r"\?(?P<msvc>\w+)@tensorflow@@Y|_ZN10tensorflow(?P<length>\d+)(?P<rest>\w+)")


class Binary(ABC):
    """Tables are read when first asked for, so any attribute may raise `BinaryError`."""

    format: ClassVar[Format]
    platform: Platform
    is_library: bool
    _memory: AddressSpace

    def __init__(self, content: Region) -> None:
        self.content = content

    @property
    def architectures(self) -> list[str]:
        """More than one only in a universal macOS file."""
        return [self.platform.arch]

    @cached_property
    @abstractmethod
    def soname(self) -> str:
        """The name that programs linked against it record; empty if it has none."""

    @cached_property
    @abstractmethod
    def needed(self) -> list[str]:
        """The libraries without which it does not load, as written."""

    @cached_property
    def search_paths(self) -> list[str]:
        """RUNPATH, or else RPATH; or LC_RPATH. As written."""
        return []

    @cached_property
    @abstractmethod
    def exports(self) -> "Symbols":
        """What it defines for others, named as dlsym or GetProcAddress takes it."""

    @cached_property
    def executable_stack(self) -> bool:
        return False

    def read_tables(self) -> None:
        """Raise any `BinaryError` now, and not when an attribute is first used."""
        _ = self.soname, self.needed, self.search_paths, self.executable_stack, self.c_api_symbols()

    def c_api_symbols(self) -> dict[str, str]:
        """Each C API function that it exports, with the name to look it up by."""
        symbols = {}
        for symbol in self.exports.starting_with(C_API_PREFIXES + _MANGLED_DLPACK_PREFIXES):
            if symbol.startswith(C_API_PREFIXES):
                symbols[symbol] = symbol
            elif "DL" in (name := _function_name(symbol)):
                symbols.setdefault(name, symbol)
        return symbols

    def returned_string(self, symbol: str) -> str | None:
        """The constant text that an exported function returns; None if its code is not that simple."""
        function = self.exports.address_of(symbol)
        try:
            text = function and returned_address(self._memory, self.platform.arch, function)
            return self._memory.at(text, "the text").text() if text else None
        except BinaryError:
            return None


def _function_name(symbol: str) -> str:
    """The plain name of a mangled function of namespace tensorflow; empty for a member of a class."""
    match = _MANGLED.match(symbol)
    if not match or match["msvc"]:
        return match["msvc"] if match else ""
    length = int(match["length"])
    return match["rest"][:length] if match["rest"][length:].startswith("E") else ""
