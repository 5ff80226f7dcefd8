"""Finding leaks by the allocator's own count of bytes in use, which the machine's load does not move."""

import ctypes
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TypeAlias

import pytest

from tfconform.binding import Api, Buffer

Gauge: TypeAlias = Callable[[], int]

_ROUNDS = 6
_GROWING_ROUNDS = 4  # the last ones, which must all grow: a cache that is filling up does not
_PROBE_BYTES, _PROBES = 4096, 64


def assert_no_leak(api: Api, cycle: Callable[[], object], cycles: int = 32, least_bytes: int = 8) -> None:
    """`cycle` makes and deletes something. Losing `least_bytes` or more each time is a leak."""
    if lost := bytes_lost_per_cycle(heap_gauge(api), cycle, cycles, least_bytes):
        raise AssertionError(f"the heap grows by about {lost} bytes with each cycle; it must not grow")


def bytes_lost_per_cycle(gauge: Gauge, cycle: Callable[[], object], cycles: int, least_bytes: int) -> int:
    """Zero unless the heap keeps growing in step with ever longer rounds. One level round settles it."""
    rates = []
    with _collecting_by_hand():
        cycle()  # the first fills registries and starts thread pools
        for count in (cycles * (number + 1) for number in range(_ROUNDS)):
            gc.collect(0)
            before = gauge()
            for _ in range(count):
                cycle()
            gc.collect(0)
            rates.append((gauge() - before) / count)
            # A round that shrank proves nothing: what something else freed may hide a leak.
            if abs(rates[-1]) < least_bytes:
                return 0
    slowest = min(rates[-_GROWING_ROUNDS:])
    return int(slowest) if slowest >= least_bytes else 0


@cache
def heap_gauge(api: Api) -> Gauge:
    """The first gauge that is seen to follow the library's allocations. Skips the check if none does."""
    for gauge in _gauges():
        with ExitStack() as buffers:
            before = gauge()
            for _ in range(_PROBES):
                buffers.enter_context(Buffer.of(api, bytes(_PROBE_BYTES)))
            if gauge() - before > _PROBES * _PROBE_BYTES // 2:
                return gauge
    pytest.skip("the library's allocator does not tell how many bytes are in use")


@contextmanager
def _collecting_by_hand() -> Iterator[None]:
    """So that all of a round's garbage stays in the youngest generation, which is quick to collect."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _gauges() -> Iterator[Gauge]:
    if sys.platform == "win32":
        if not hasattr(
            ctypes.WinDLL("ntdll"), "wine_get_version"
        ):  # Wine's HeapSummary is a stub that aborts
            yield partial(_windows_heap, ctypes.WinDLL("kernel32"))
    else:
        process = ctypes.CDLL(None)
        readers = {
            "mallctl": _jemalloc_heap,
            "mallinfo2": lambda function: _glibc_heap(function, _Mallinfo2),
            "mallinfo": lambda function: _glibc_heap(function, _Mallinfo),  # old glibc, and tcmalloc
            "malloc_zone_statistics": _macos_heap,
        }
        yield from (read(process[name]) for name, read in readers.items() if hasattr(process, name))


_MALLINFO = (
    "arena",
    "ordblks",
    "smblks",
    "hblks",
    "hblkhd",
    "usmblks",
    "fsmblks",
    "uordblks",
    "fordblks",
    "keep",
)


class _Mallinfo(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_uint) for name in _MALLINFO)


class _Mallinfo2(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in _MALLINFO)


def _glibc_heap(mallinfo: "ctypes._NamedFuncPointer", layout: type[ctypes.Structure]) -> Gauge:
    mallinfo.restype = layout

    def read() -> int:
        counts = mallinfo()
        return int(counts.uordblks + counts.hblkhd)

    return read


def _jemalloc_heap(mallctl: "ctypes._NamedFuncPointer") -> Gauge:
    value, size = ctypes.c_uint64(), ctypes.c_size_t(8)

    def read() -> int:
        mallctl(b"thread.tcache.flush", None, None, None, ctypes.c_size_t(0))
        mallctl(b"epoch", None, None, ctypes.byref(value), size)  # refreshes the statistics
        mallctl(b"stats.allocated", ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t(0))
        return value.value

    return read


def _macos_heap(malloc_zone_statistics: "ctypes._NamedFuncPointer") -> Gauge:
    statistics = (ctypes.c_size_t * 4)()  # blocks in use, bytes in use, peak, reserved

    def read() -> int:
        malloc_zone_statistics(None, statistics)
        return int(statistics[1])

    return read


def _windows_heap(kernel: ctypes.CDLL) -> int:
    kernel.GetProcessHeap.restype = ctypes.c_void_p
    summary = (ctypes.c_size_t * 5)(40)  # its own size, bytes in use, committed, reserved, the limit
    kernel.HeapSummary(ctypes.c_void_p(kernel.GetProcessHeap()), 0, summary)
    return int(summary[1])
