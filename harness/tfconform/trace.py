"""The last C call and the current case, in a mapped file that outlives a crash of its writer."""

import mmap
import struct
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

_CALL_BYTES = 128
_CASE = struct.Struct("Q512s1400s")  # a count of cases begun, the key, the detail
_SIZE = _CALL_BYTES + _CASE.size


class Position(NamedTuple):
    call: str
    cases_begun: int
    key: str
    detail: str


class Trace:
    """The worker's side. With no path it records in memory, for use outside a run."""

    def __init__(self, path: Path | None = None) -> None:
        self.called: set[str] = set()
        self.case = ("", "")
        self._cases_begun = 0
        if path is None:
            self._map = mmap.mmap(-1, _SIZE)
        else:
            with path.open("r+b") as stream:
                self._map = mmap.mmap(stream.fileno(), _SIZE)

    def call_recorder(self, function: str) -> Callable[[], None]:
        """What to call just before each call of the C function."""
        padded, mapped, remember = _padded(function), self._map, self.called.add

        def record() -> None:
            mapped[:_CALL_BYTES] = padded
            remember(function)

        return record

    def begin_check(self) -> None:
        self.called.clear()
        self._map[:_CALL_BYTES] = _padded("")
        self.set_case("", "")

    def set_case(self, key: str, detail: str) -> None:
        self.case = (key, detail)
        self._cases_begun += 1
        texts = (text.encode(errors="backslashreplace") for text in (key, detail))
        _CASE.pack_into(self._map, _CALL_BYTES, self._cases_begun, *texts)


def create_trace_file(path: Path) -> IO[bytes]:
    """The supervisor keeps it open, since a target could put something else under its name."""
    path.write_bytes(bytes(_SIZE))
    return path.open("rb", buffering=0)


def read_position(trace_file: IO[bytes]) -> Position:
    trace_file.seek(0)
    data = trace_file.read(_SIZE).ljust(_SIZE, b"\0")
    cases_begun, key, detail = _CASE.unpack_from(data, _CALL_BYTES)
    return Position(_text(data[:_CALL_BYTES]), cases_begun, _text(key), _text(detail))


def _padded(function: str) -> bytes:
    return struct.pack(f"{_CALL_BYTES}s", function.encode())


def _text(field: bytes) -> str:
    return field.rstrip(b"\0").decode(errors="replace")
