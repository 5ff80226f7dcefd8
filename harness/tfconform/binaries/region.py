"""Bounds-checked access to a mapped file. Every reader goes through this, so bad offsets fail in one way."""

import mmap
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

# C++ templates give names of tens of kilobytes; the cap keeps a table with no terminators from costing more.
_MAX_TEXT_BYTES = 1 << 16
# For lists that are walked one entry at a time: libraries, load commands, versions.
MAX_ENTRIES = 4096


class BinaryError(Exception):
    """The file is corrupt or truncated."""


@dataclass(frozen=True)
class Region:
    data: mmap.mmap | bytes
    start: int
    size: int
    label: str = "the file"

    def part(self, offset: int, size: int | None = None, label: str = "") -> "Region":
        """Part of this region; all the rest of it if no size is given."""
        size = max(self.size - offset, 0) if size is None else size
        if offset < 0 or size < 0 or offset + size > self.size:
            raise BinaryError(
                f"{label or 'a field'} needs bytes {offset:,} to {offset + size:,}, "
                f"but {self.label} has {self.size:,}"
            )
        return Region(self.data, self.start + offset, size, label or self.label)

    def unpack(self, layout: str, offset: int = 0) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.data, self.part(offset, struct.calcsize(layout)).start)

    def records(self, layout: str) -> Iterator[tuple[Any, ...]]:
        step = struct.calcsize(layout)
        for index, offset in enumerate(range(0, self.size - step + 1, step)):
            if index == MAX_ENTRIES:
                raise BinaryError(f"{self.label} has more than {MAX_ENTRIES} entries")
            yield self.unpack(layout, offset)

    def array(self, dtype: "DTypeLike", count: int | None = None) -> "NDArray[Any]":
        """A view of the region, with no copy."""
        import numpy as np

        width = np.dtype(dtype).itemsize
        count = self.size // width if count is None else count
        return np.frombuffer(self.data, dtype, count, self.part(0, count * width, "a table").start)

    def text(self, offset: int = 0) -> str:
        """The NUL-terminated string at an offset."""
        first = self.part(offset, 1, "a name").start
        end = self.data.find(b"\0", first, min(self.start + self.size, first + _MAX_TEXT_BYTES))
        if end < 0:
            raise BinaryError(f"the name at byte {offset:,} of {self.label} has no end")
        return self.data[first:end].decode(errors="replace")

    def matches(self, pattern: re.Pattern[bytes]) -> Iterator[re.Match[bytes]]:
        """Positions in the matches count from the start of the file."""
        return pattern.finditer(self.data, self.start, self.start + self.size)


@dataclass(frozen=True)
class AddressSpace:
    """The parts of a file, each under the address that it is loaded at."""

    parts: list[tuple[int, Region]]

    def at(self, address: int, label: str, size: int | None = None) -> Region:
        for base, region in self.parts:
            if base <= address < base + region.size:
                return region.part(address - base, size, label)
        raise BinaryError(f"{label} is at address {address:#x}, which is not part of the file")
