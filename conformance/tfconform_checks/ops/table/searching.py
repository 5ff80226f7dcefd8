"""Sorting, searching and counting."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Draw, case, int64
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.table._patterns import flags
from tfconform_checks.ops.tolerances import NORMWISE, SUM

table = Table(open_shapes="Where|Unique.*|ListDiff|RaggedBincount")


def _few(d: Draw, *shape: int) -> Array:
    """Values with many repeats."""
    return d(4)[d.indices(4, *shape)]


def _top_k_cases(d: Draw) -> Iterator[Case]:
    for shape, k in (((5,), 2), ((3, 5), 1), ((2, 2, 5), 5), ((3, 67), 9)):
        yield case(d.distinct(*shape), k)
    yield case(d.distinct(2, 5), 3, index_type=DType.int64)
    if d.large:
        yield case(d.distinct(67, 263), 17)
    yield from (case(_few(d, 3, 19), k).at("ties") for k in (1, 7, 19))
    yield case(d(2, 3), 0).at("empty")


@table.reference("TopKV2", _top_k_cases)
def _top_k(x: Array, k: Any, is_max_k: bool = True) -> tuple[Array, Array]:
    """Of equal values, the first comes first."""
    order = np.argsort(x * (-1.0 if is_max_k else 1.0), axis=-1, kind="stable")[..., :k]
    return np.take_along_axis(x, order, -1), order


table.add(
    "NthElement",
    lambda d: [case(d(*shape), 2, **attrs) for shape in ((5,), (2, 3, 19)) for attrs in flags("reverse")],
    lambda x, n, reverse=False: np.sort(x)[..., -1 - n if reverse else n],
)


def _in_top_k(scores: Array, targets: Array, k: Any) -> Any:
    return (scores > np.take_along_axis(scores, targets[:, None], 1)).sum(1) < k


def _rankings(d: Draw) -> Iterator[tuple[Array, Array, int]]:
    for k in (1, 3):
        yield _few(d.other(DType.float32), 19, 5), d.within(0, 4, 19), k


table.add("InTopK", lambda d: [case(x, y, k=k) for x, y, k in _rankings(d)], _in_top_k)
table.add("InTopKV2", lambda d: [case(x, y, d.of(k)) for x, y, k in _rankings(d)], _in_top_k)


def _searches(d: Draw) -> Iterator[Case]:
    if d.is_complex or d.dtype is DType.string:
        return
    yield case(d.of([[1, 2, 2, 4]]), d.of([[2, 0, 5, 3]]))
    haystack = d.of(np.sort(d.indices(7, 3, 67)))
    yield case(haystack, d.of(d.indices(8, 3, 19)), out_type=DType.int64)


def _search(side: Any) -> Reference:
    return lambda rows, values: np.array(
        [np.searchsorted(*pair, side) for pair in zip(rows, values, strict=True)]
    )


table.add("LowerBound", _searches, _search("left"))
table.add("UpperBound", _searches, _search("right"))
table.add(
    "Bucketize",
    lambda d: [
        case(d.choice(range(-3, 6), *shape), boundaries=[-1.0, 0.5, 3.0]) for shape in ((5,), (3, 19))
    ],
    lambda x, boundaries: np.searchsorted(boundaries, x, "right"),
)
table.add(
    "Where",
    lambda d: [case(d.choice((0, 0, 1), *shape)) for shape in ((7,), (3, 4), (2, 3, 2, 19), (0, 3))],
    np.argwhere,
    may_lack=(DType.float16,),
)


def _uniques(d: Draw) -> Iterator[Case]:
    yield case(_few(d, 7))
    yield case(_few(d, 67), out_idx=DType.int64)
    yield case(d(0)).at("empty")


def _uniques_on_an_axis(d: Draw) -> Iterator[Case]:
    yield case(_few(d, 7), ())
    yield case(d(3, 2)[d.indices(3, 6)], (0,))
    yield case(d(2, 3, 2)[:, d.indices(3, 7)], (-2,), out_idx=DType.int64)


def _unique(x: Array, axes: Any = ()) -> tuple[Array, Array, Array]:
    """In the order of their first appearance."""
    axis = axes[0] if len(axes) else 0
    numbers: dict[tuple[Any, ...], int] = {}
    parts = [tuple(np.take(x, [index], axis).ravel().tolist()) for index in range(x.shape[axis])]
    index = np.array([numbers.setdefault(part, len(numbers)) for part in parts], int)
    return np.take(x, np.unique(index, return_index=True)[1], axis), index, np.bincount(index)


table.add("Unique", _uniques, lambda x: _unique(x)[:2])
table.add("UniqueV2", _uniques_on_an_axis, lambda x, axes: _unique(x, axes)[:2])
table.add("UniqueWithCounts", _uniques, _unique)
table.add("UniqueWithCountsV2", _uniques_on_an_axis, _unique)


@table.reference("ListDiff", lambda d: [case(x, x[:2]) for x in (_few(d, 9), d(67))])
def _list_difference(x: Array, removed: Array) -> tuple[Array, Array]:
    kept = np.flatnonzero([value not in removed.tolist() for value in x.tolist()])
    return x[kept], kept


def count(values: Array, size: Any, weights: Array, binary_output: bool = False) -> Array:
    """Values of `size` or more are dropped."""
    totals = np.zeros(max(size, values.max(initial=0) + 1), weights.dtype)
    np.add.at(totals, values, weights if weights.size else 1)
    return totals[:size] != 0 if binary_output else totals[:size]


def _bincounts(d: Draw) -> Iterator[Case]:
    yield case((1, 1, 3, 0, 9), 5, d(0))
    yield case(d.indices(9, 67), 8, d.addends(67))


def _dense_bincounts(d: Draw) -> Iterator[Case]:
    yield from _bincounts(d)
    yield case(d.indices(5, 3, 7), 5, d.addends(3, 7))
    yield from (case(d.indices(5, *shape), 6, d(0), binary_output=True) for shape in ((7,), (3, 7)))


def _count_by_row(
    values: Array, rows: Array, row_count: int, size: Array, weights: Array, **attrs: bool
) -> Array:
    chosen = [rows == row for row in range(row_count)]
    return np.stack(
        [count(values[at], size, weights[at] if weights.size else weights, **attrs) for at in chosen]
    )


def _weighted(d: Draw, *inputs: Any) -> list[Case]:
    return [case(*inputs, d(0)), case(*inputs, d.addends(6)), case(*inputs, d(0), binary_output=True)]


@table.reference("DenseBincount", _dense_bincounts, SUM)
def _dense_bincount(values: Array, size: Array, weights: Array, **attrs: bool) -> Array:
    if values.ndim == 1:
        return count(values, size, weights, **attrs)
    return _count_by_row(values, np.indices(values.shape)[0], len(values), size, weights, **attrs)


_BINS, _ROWS = (1, 1, 3, 0, 2, 2), (0, 0, 0, 2, 2, 2)
table.add("Bincount", _bincounts, count, SUM)
table.add(
    "RaggedBincount",
    lambda d: _weighted(d, int64((0, 3, 3, 6)), _BINS, 4),
    lambda splits, values, *rest, **attrs: _count_by_row(
        values, np.repeat(range(3), np.diff(splits)), 3, *rest, **attrs
    ),
    SUM,
)
table.add(
    "SparseBincount",
    lambda d: _weighted(d, int64((_ROWS, (0, 1, 2) * 2)).T, _BINS, int64((3, 3)), 4),
    lambda places, values, shape, *rest, **attrs: _count_by_row(
        values, places[:, 0], shape[0], *rest, **attrs
    ),
    SUM,
)
table.add(
    "HistogramFixedWidth",
    lambda d: [case(d.choice(range(1, 24, 2), *shape), d.of((4, 20)), 4) for shape in ((7,), (5, 19))],
    lambda x, ends, bins: np.histogram(np.clip(x, *ends), int(bins), tuple(ends))[0],
    wrt=(),
)


def _decreasing_fit(x: Array) -> tuple[Array, None]:
    """The min-max formula for isotonic regression."""
    size = x.shape[-1]

    def fit(at: int) -> Any:
        means = [[x[..., start : end + 1].mean(-1) for end in range(at, size)] for start in range(at + 1)]
        return np.max(means, 1).min(0)

    return np.stack([fit(at) for at in range(size)], -1), None


table.add(
    "IsotonicRegression",
    lambda d: [case(d.within(-4, 4, 2, 5), output_dtype=each) for each in (DType.float32, DType.float64)],
    _decreasing_fit,
    NORMWISE,
)
