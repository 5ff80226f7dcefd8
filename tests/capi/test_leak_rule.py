"""The rule that tells a leak from noise, on heaps whose every step is scripted."""

from itertools import chain, count, cycle, repeat

import pytest

from tfconform_checks.capi.leaks import bytes_lost_per_cycle

CYCLES, LEAST_BYTES = 10, 8


def verdict(steps):
    """`steps` gives each cycle's change in the heap."""
    steps, heap = iter(steps), [0]
    return bytes_lost_per_cycle(lambda: sum(heap), lambda: heap.append(next(steps)), CYCLES, LEAST_BYTES)


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param(repeat(0), id="level"),
        pytest.param(chain([10**6], repeat(0)), id="set-up on first use"),
        pytest.param(chain(repeat(500, 100), repeat(0)), id="a cache that fills"),
        pytest.param(cycle([*[100] * 44, -4400]), id="freed in batches"),
        pytest.param((10**4 * (number.bit_count() == 1) for number in count()), id="ever rarer growth"),
        pytest.param(repeat(-100), id="shrinking"),
    ],
)
def test_no_false_alarm(steps):
    assert verdict(steps) == 0


@pytest.mark.parametrize(
    ("steps", "lost"),
    [
        pytest.param(repeat(LEAST_BYTES), LEAST_BYTES, id="the smallest"),
        pytest.param(cycle([0, 0, 0, 0, 160]), 32, id="every fifth cycle"),
        pytest.param(chain([32, 32, -(10**5)], repeat(32)), 32, id="behind an unrelated free"),
    ],
)
def test_finds_a_leak(steps, lost):
    assert verdict(steps) == lost
