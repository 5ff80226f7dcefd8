"""Finding leaks by the allocator's own count of bytes in use, which the machine's load does not move."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from tfconform.binding import Api, Buffer
from tfconform_checks.capi.allocators import Gauge, gauges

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
    for gauge in gauges():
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
