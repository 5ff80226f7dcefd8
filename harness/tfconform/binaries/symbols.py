"""Searches over symbol names. A TensorFlow library has half a million, so none is read until it matches."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfconform.binaries.region import BinaryError, Region


class Symbols:
    """Names, held as offsets into a string table, and the address of each."""

    def __init__(self, strings: Region, offsets: NDArray[Any], addresses: NDArray[Any]) -> None:
        self._strings = strings
        self._offsets = offsets.astype(np.int64)
        self._addresses = addresses
        if len(offsets) and self._offsets.max() >= strings.size:
            raise BinaryError(f"a symbol's name lies outside {strings.label}")

    @classmethod
    def none(cls) -> "Symbols":
        return cls(Region(b"", 0, 0), np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[str]:
        return map(self._strings.text, self._offsets.tolist())

    def address_of(self, name: str) -> int | None:
        found = self.starting_with([f"{name}\0"])
        return int(found._addresses[0]) if len(found) else None

    def starting_with(self, prefixes: Iterable[str]) -> "Symbols":
        everything = np.arange(len(self))
        found = np.concatenate([everything[:0], *self._narrow(everything, {p.encode() for p in prefixes}, 0)])
        return Symbols(self._strings, self._offsets[found], self._addresses[found])

    def _narrow(self, indices: NDArray[Any], prefixes: set[bytes], depth: int) -> Iterator[NDArray[Any]]:
        """Walk the prefixes as a trie, so that each byte of a name is looked at once at most."""
        if not len(indices) or any(len(prefix) == depth for prefix in prefixes):
            yield indices
            return
        seen = self._strings.array(np.uint8).take(self._offsets[indices] + depth, mode="clip")
        for byte in sorted({prefix[depth] for prefix in prefixes}):
            alike = {prefix for prefix in prefixes if prefix[depth] == byte}
            yield from self._narrow(indices[seen == byte], alike, depth + 1)
