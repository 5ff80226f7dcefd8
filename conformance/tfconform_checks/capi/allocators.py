"""How each allocator tells the number of bytes in use."""

import ctypes
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

Gauge: TypeAlias = Callable[[], int]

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
_PROCESS_HEAP_ENTRY_BUSY = 4


def gauges() -> Iterator[Gauge]:
    if sys.platform == "win32":
        yield partial(_windows_heap, ctypes.PyDLL("kernel32"))
    else:
        process = ctypes.CDLL(None)
        readers = {
            "mallctl": _jemalloc_heap,
            "mallinfo2": lambda function: _glibc_heap(function, _Mallinfo2),
            "mallinfo": lambda function: _glibc_heap(function, _Mallinfo),  # old glibc, and tcmalloc
            "malloc_zone_statistics": _macos_heap,
        }
        yield from (read(process[name]) for name, read in readers.items() if hasattr(process, name))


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


class _HeapEntry(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_uint32),
        ("overhead_and_region", ctypes.c_uint16),
        ("flags", ctypes.c_uint16),
        ("details", ctypes.c_void_p * 3),
    )


def _windows_heap(kernel: ctypes.CDLL) -> int:
    """By a walk, since Wine has no HeapSummary."""
    kernel.GetProcessHeap.restype = ctypes.c_void_p
    heap, entry = ctypes.c_void_p(kernel.GetProcessHeap()), _HeapEntry()
    steps = iter(partial(kernel.HeapWalk, heap, ctypes.byref(entry)), 0)
    # A thread that took the interpreter now would wait for the heap, and never give the interpreter back.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)
    time.sleep(0)  # lets through a thread that is waiting already
    kernel.HeapLock(heap)
    try:
        return sum(entry.size for _ in steps if entry.flags & _PROCESS_HEAP_ENTRY_BUSY)
    finally:
        kernel.HeapUnlock(heap)
        sys.setswitchinterval(interval)
