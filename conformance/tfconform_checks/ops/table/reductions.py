"""Reductions and scans."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.table._patterns import flags, special_values
from tfconform_checks.ops.tolerances import AMPLIFIED, CANCELLING, NORMWISE, SUM, WEIGHTED_SUM

table = Table()
Values = Callable[..., Array]  # takes a Draw, then a shape

# Kernels merge neighbouring axes, and have a separate loop for each pattern that remains.
_REDUCED: tuple[tuple[tuple[int, ...], Any], ...] = (
    ((3,), 0),
    ((), ()),
    ((2, 3), ()),
    ((2, 3), (0,)),
    ((2, 3), (-1,)),
    ((2, 3, 4), (1,)),
    ((2, 3, 4), (0, 2)),
    ((2, 3, 2, 3), (3, 1)),
    ((2, 3, 4), (0, 1, 2)),
    ((5, 67), (1,)),
    ((67, 19), (0,)),
)
_THREADED = (521, 263)


def _reductions(values: Values, *, empty: bool = True, non_finite: bool = True) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for shape, axes in _REDUCED:
            yield case(values(d, *shape), axes)
        yield case(values(d, 2, 3, 4), (0, -1), keep_dims=True)
        if d.large:
            big = values(d, *_THREADED)
            yield from (case(big, axes) for axes in ((0,), (1,), (0, 1)))
        yield case(values(d, 0, 3), (1,)).at("empty")
        if empty:
            yield case(values(d, 0, 3), (0,)).at("empty")
        for corner in ("NaN", "infinities") if d.is_float and non_finite else ():
            x = d.within(0.9, 1.1, 3, 19)
            x[0, 2] = x[1, 18] = special_values(d)[corner][0]
            yield from (case(x, (axis,)).at(corner) for axis in (0, 1))

    return cases


def _factors(d: Draw, *shape: int) -> Array:
    """A long product of these neither overflows nor gathers rounding errors."""
    if d.is_integer:
        return d.choice((1, 3, -1) if d.is_signed else (1, 3), *shape)
    if math.prod(shape) <= (6 if d.is_narrow else 36):
        return d.of(
            d.other(DType.complex128 if d.is_complex else DType.float64).within(0.5, 1.5, *shape) * -1
        )
    factors = d.choice((1, -1, 1j) if d.is_complex else (1, -1), *shape)
    factors.flat[d.indices(factors.size, 5)] = 1.5
    return factors


def _mostly(truth: bool) -> Values:
    return lambda d, *shape: np.asarray((d.random.random(shape) < 1 / max((2, *shape))) != truth)


def _reduce(function: Callable[..., Any]) -> Reference:
    return lambda x, axes, keep_dims=False: function(x, tuple(axes.ravel().tolist()), keepdims=keep_dims)


def _extreme(function: Callable[..., Any], sign: int) -> Reference:
    def reduce(x: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
        if x.dtype.kind == "f":
            return function(x, axes, keepdims=keepdims, initial=-sign * np.inf)
        held = np.iinfo(x.dtype)
        return function(x, axes, keepdims=keepdims, initial=held.min if sign > 0 else held.max)

    return _reduce(reduce)


def _mean(x: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    mean = np.sum(x, axes, keepdims=keepdims) / np.float64(math.prod(x.shape[axis] for axis in axes))
    return np.trunc(mean) if x.dtype.kind in "iu" else mean


def _norm(x: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    return np.sqrt(np.sum(np.abs(x * 1.0) ** 2, axes, keepdims=keepdims))


def _small_norms(d: Draw) -> Iterator[Case]:
    """The sum of squares must fit the dtype, and in 16 bits must be exact."""
    values: Values = (lambda d, *shape: d.within(-1, 1, *shape)) if d.is_integer else Draw.addends
    return (each for each in _reductions(values)(d) if each.size < 2000)


def _means(d: Draw) -> Iterator[Case]:
    def values(d: Draw, *shape: int) -> Array:
        return d.within(-1, 1, *shape) if d.is_integer and math.prod(shape) > 24 else d.addends(*shape)

    return iter(_reductions(values, empty=d.is_float)(d))


table.add("Sum", _reductions(Draw.addends), _reduce(np.sum), SUM)
table.add("Mean", _means, _reduce(_mean), WEIGHTED_SUM)
table.add("Prod", _reductions(_factors), _reduce(np.prod), AMPLIFIED)
table.add("Max", _reductions(Draw.__call__), _extreme(np.max, 1))
table.add("Min", _reductions(Draw.__call__), _extreme(np.min, -1))
table.add("All", _reductions(_mostly(True)), _reduce(np.all))
table.add("Any", _reductions(_mostly(False)), _reduce(np.any))
table.add("EuclideanNorm", _small_norms, _reduce(_norm), CANCELLING)
table.add(
    "L2Loss",
    lambda d: [case(d.addends(*shape)) for shape in ((3,), (), (2, 3), (263,), (0,))],
    lambda x: np.sum(x * x) / 2,
    CANCELLING,
)


def _arg_extremes(d: Draw) -> Iterator[Case]:
    for shape, axis in (
        ((5,), 0),
        ((3, 4), 0),
        ((3, 4), -1),
        ((2, 3, 4), 1),
        ((2, 1, 3, 2, 2), 2),
        ((3, 67), 1),
    ):
        yield case(d.distinct(*shape), axis)
    yield case(d.distinct(3, 4), 1, output_type=DType.int32)
    yield case(d.choice((0, 1), 4, 67), 1).at("ties")
    yield case(d(0, 3), 1).at("empty")


table.add("ArgMax", _arg_extremes, lambda x, axis: np.argmax(x, int(axis)))
table.add("ArgMin", _arg_extremes, lambda x, axis: np.argmin(x, int(axis)))


def _scans(values: Values) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for attrs in flags("exclusive", "reverse"):
            yield case(values(d, 5), 0, **attrs)
            yield case(values(d, 2, 3, 4), -2, **attrs)
        yield case(values(d, 3, 19), 1)
        yield case(values(d, 19, 67), 0)
        if d.large:
            yield case(values(d, 19, 2003), 0)
        yield case(values(d, 0, 3), 1).at("empty")

    return cases


def _scan(operation: Any, identity: float) -> Reference:
    def scan(x: Array, axis: Array, exclusive: bool = False, reverse: bool = False) -> Any:
        order = slice(None, None, -1 if reverse else 1)
        totals = operation.accumulate(np.moveaxis(x, int(axis), 0)[order], 0)
        if exclusive:
            totals = np.concatenate([np.full_like(totals[:1], identity), totals[:-1]])
        return np.moveaxis(totals[order], 0, int(axis))

    return scan


table.add("Cumsum", _scans(Draw.addends), _scan(np.add, 0), SUM)
table.add("Cumprod", _scans(_factors), _scan(np.multiply, 1), AMPLIFIED)
table.add("CumulativeLogsumexp", _scans(Draw.__call__), _scan(np.logaddexp, -np.inf), NORMWISE)
