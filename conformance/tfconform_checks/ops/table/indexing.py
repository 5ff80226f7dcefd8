"""Gather, scatter and segments."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases, Draw, Expect, case
from tfconform_checks.ops.dtypes import limits, widen, zeros
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.tolerances import ELEMENTARY, SUM, WEIGHTED_SUM

table = Table(open_shapes="DynamicPartition|Segment.*|SparseSegment(Sum|Mean|SqrtN)(GradV2)?")
Values = Callable[..., Array]  # takes a Draw, then a shape


def _out_of_range(each: Case) -> Case:
    """A GPU reads zeros there, and writes nothing."""
    return each.refused("out of range", Expect.REFUSAL_OR_GPU_RESULT)


def _with_a_spare_row(x: Array) -> Array:
    """For the index just out of range to read zeros from, or to write to."""
    return np.concatenate([x, zeros((1, *x.shape[1:]), x)])


def _gathers(d: Draw) -> Iterator[Case]:
    yield case(d(5), (3, 0, 3))
    yield case(d(4, 3), 2)
    yield case(d(4, 10), d.indices(4, 2, 3))
    yield case(d(19, 17), d.indices(19, 23))
    if d.large:
        yield case(d(263, 67), d.indices(263, 1031))
    yield case(d(4, 3), ()).at("empty")
    yield _out_of_range(case(d(3), (1, 3)))


def _gathers_on_an_axis(d: Draw) -> Iterator[Case]:
    yield from (each._replace(inputs=(*each.inputs, np.array(0, np.int32))) for each in _gathers(d))
    yield case(d(2, 4, 3), d.indices(4, 2, 2), 1)
    yield case(d(2, 4, 3), d.indices(3, 5), -1).at("negative axis")
    yield case(d(2, 4, 3), d.indices(4, 2, 5), 1, batch_dims=1)
    yield case(d(2, 3, 2, 4), d.indices(4, 2, 3, 2), 3, batch_dims=2)


@table.reference("Gather", _gathers)
@table.reference("GatherV2", _gathers_on_an_axis)
def _gather(x: Array, indices: Array, axis: Any = 0, batch_dims: int = 0) -> Array:
    if batch_dims:
        return np.stack([_gather(*pair, axis - 1, batch_dims - 1) for pair in zip(x, indices, strict=True)])
    if axis == 0:
        x = _with_a_spare_row(x)
    return np.asarray(np.take(x, indices, int(axis)))


def _places(indices: Array) -> tuple[Array, ...]:
    return tuple(np.moveaxis(indices, -1, 0))


def _gathers_nd(d: Draw) -> Iterator[Case]:
    yield case(d(3, 4), ((2, 1), (0, 3)))
    yield case(d(3, 4), ((2,), (0,)))
    yield case(d(3, 3, 3, 2), d.indices(3, 2, 2, 3))
    yield case(d(19, 17), d.indices(17, 67, 2))
    yield case(d(3, 4), d.indices(3, 0, 1)).at("empty")
    yield case(d(3, 4), ((3, 1),)).refused("out of range")
    yield case(d(3, 4), ((3, 1), (2, 0)), bad_indices_policy="IGNORE").at("ignored indices")


@table.reference("GatherNd", _gathers_nd)
def _gather_nd(x: Array, indices: Array, **_: str) -> Any:
    return _with_a_spare_row(x)[_places(indices)]


def _scatters(values: Values = Draw.addends, *, repeats: bool = True) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        yield case(values(d, 5), ((3,), (1,), (3 if repeats else 0,)), values(d, 3))
        yield case(values(d, 3, 4), ((2, 1), (0, 3)), values(d, 2))
        yield case(values(d, 3, 2, 3), (((2, 1), (0, 0)), ((1, 1), (0, 1))), values(d, 2, 2, 3))
        rows = d.indices(7, 5) if repeats else d.permutation(7)[:5]
        yield case(values(d, 7, 67), rows[:, None], values(d, 5, 67))
        yield case(values(d, 3), d.indices(3, 0, 1), values(d, 0)).at("empty")
        yield case(values(d, 3), ((3,),), values(d, 1)).refused("out of range")
        yield case(values(d, 3), ((3,), (1,)), values(d, 2), bad_indices_policy="IGNORE").at(
            "ignored indices"
        )

    return cases


def _scatter(operation: Any) -> Reference:
    def scatter(x: Array, indices: Array, updates: Array, **_: str) -> Array:
        result = _with_a_spare_row(x)
        operation.at(result, _places(indices), updates)
        return result[:-1]

    return scatter


table.add("TensorScatterAdd ScatterNdNonAliasingAdd", _scatters(), _scatter(np.add), SUM)
table.add("TensorScatterSub", _scatters(Draw.eighths), _scatter(np.subtract))
table.add("TensorScatterMax", _scatters(Draw.__call__), _scatter(np.maximum))
table.add("TensorScatterMin", _scatters(Draw.__call__), _scatter(np.minimum))
table.add(
    "ScatterNd",
    lambda d: [
        c._replace(inputs=(*c.inputs[1:], np.array(c.inputs[0].shape, np.int32))) for c in _scatters()(d)
    ],
    lambda indices, updates, shape, **_: _scatter(np.add)(zeros(shape, updates), indices, updates),
    SUM,
)


@table.reference("TensorScatterUpdate", _scatters(repeats=False))
def _update(x: Array, indices: Array, updates: Array, **_: str) -> Array:
    result = _with_a_spare_row(x)
    result[_places(indices)] = updates
    return result[:-1]


def _rows(d: Draw) -> Iterator[Case]:
    yield case(d(4, 3), (2, 0), d(2, 3))
    yield case(d(3, 67), (1,), d(1, 67))


_NOT_NUMBERS = (DType.bool, DType.string)
table.add("InplaceUpdate", _rows, lambda x, rows, values: _update(x, rows[:, None], values), in_place=True)
table.add(
    "InplaceAdd",
    _rows,
    lambda x, rows, values: _update(x, rows[:, None], x[rows] + values),
    may_lack=_NOT_NUMBERS,
    in_place=True,
)
table.add(
    "InplaceSub",
    _rows,
    lambda x, rows, values: _update(x, rows[:, None], x[rows] - values),
    may_lack=_NOT_NUMBERS,
    in_place=True,
)
table.add(
    "DynamicPartition",
    lambda d: [
        case(d(5), (1, 0, 1, 3, 0), num_partitions=4),
        case(d(2, 3, 4), d.indices(2, 2, 3), num_partitions=2),
        case(d(0, 2), (), num_partitions=2).at("empty"),
    ],
    lambda x, parts, num_partitions: [x[parts == part] for part in range(num_partitions)],
)


def _stitches(d: Draw) -> Iterator[Case]:
    """TFE_OpAddInputList takes the wrong type for a list that follows another, so T is stated."""
    yield case([(0, 3), (2, 1, 4)], [d(2), d(3)], T=d.dtype)
    yield case([2, ((1, 4), (0, 3))], [d(17), d(2, 2, 17)], T=d.dtype)


@table.reference("ParallelDynamicStitch", _stitches)
@table.reference(
    "DynamicStitch", lambda d: [*_stitches(d), case([(0, 1), (1, 2)], [d(2), d(2)], T=d.dtype).at("overlap")]
)
def _stitch(indices: list[Array], parts: list[Array]) -> Array:
    merged = zeros((max(each.max() for each in indices) + 1, *parts[0].shape[indices[0].ndim :]), parts[0])
    for places, part in zip(indices, parts, strict=True):
        merged[places.ravel()] = part.reshape(places.size, *merged.shape[1:])
    return merged


def _factors(d: Draw, *shape: int) -> Array:
    return d.within(-2, 2, *shape) if d.is_integer else d.within(0.5, 2, *shape)


def _by_segment(operation: Any, x: Array, ids: Array, count: Any, start: Any) -> Array:
    """Rows with a negative id are dropped."""
    result = np.full((count, *x.shape[ids.ndim :]), start, x.dtype)
    operation.at(result, ids[ids >= 0], x[ids >= 0])
    return result


def _sizes(ids: Array, like: Array) -> Array:
    """Of each segment, shaped to broadcast against its rows."""
    return np.bincount(ids, minlength=len(like)).reshape(-1, *[1] * (like.ndim - 1))


def _sorted_segments(values: Values) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        yield case(values(d, 5), (0, 0, 1, 2, 2))
        yield case(values(d, 4, 2, 3), (0, 1, 1, 1))
        yield case(values(d, 6, 67), (0, 0, 0, 1, 2, 2))
        yield case(values(d, 3, 2), (1, 1, 3)).at("empty segments")

    return cases


def _sorted_segment(operation: Any, start: Callable[[Array], Any], if_empty: int = 0) -> Reference:
    def reduce(x: Array, ids: Array) -> Array:
        result = _by_segment(operation, x, ids, ids[-1] + 1, start(x))
        return np.where(_sizes(ids, result) == 0, if_empty, result)

    return reduce


def _segment_mean(x: Array, ids: Array) -> Any:
    total = _by_segment(np.add, x * 1.0, ids, ids[-1] + 1, 0)
    return total / np.maximum(_sizes(ids, total), 1)


table.add("SegmentSum", _sorted_segments(Draw.addends), _sorted_segment(np.add, lambda _: 0), SUM)
table.add("SegmentMean", _sorted_segments(Draw.addends), _segment_mean, WEIGHTED_SUM)
table.add("SegmentProd", _sorted_segments(_factors), _sorted_segment(np.multiply, lambda _: 1, 1), ELEMENTARY)
table.add("SegmentMax", _sorted_segments(Draw.__call__), _sorted_segment(np.maximum, np.min))
table.add("SegmentMin", _sorted_segments(Draw.__call__), _sorted_segment(np.minimum, np.max))


def _unsorted_segments(values: Values) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        yield case(values(d, 5), (2, 0, 1, 2, 0), 3)
        yield case(values(d, 2, 2, 3), ((1, 0), (0, 1)), 2)
        yield case(values(d, 6, 67), (2, 0, 0, 1, 2, 2), 3)
        yield case(values(d, 4, 2), (3, -1, 1, 1), 5).at("empty segments")
        yield case(values(d, 2), (0, 2), 2).refused("out of range")

    return cases


def _unsorted_extreme(operation: Any, end: str) -> Reference:
    """An empty segment holds the least or the greatest finite value of the dtype itself."""
    return lambda x, ids, count: _by_segment(
        operation, widen(x), ids, count, getattr(limits(DType.of(x.dtype)), end)
    )


table.add("UnsortedSegmentSum", _unsorted_segments(Draw.addends), partial(_by_segment, np.add, start=0), SUM)
table.add(
    "UnsortedSegmentProd",
    _unsorted_segments(_factors),
    partial(_by_segment, np.multiply, start=1),
    ELEMENTARY,
)
table.add(
    "UnsortedSegmentMax", _unsorted_segments(Draw.__call__), _unsorted_extreme(np.maximum, "min"), raw=True
)
table.add(
    "UnsortedSegmentMin", _unsorted_segments(Draw.__call__), _unsorted_extreme(np.minimum, "max"), raw=True
)


def _sparse_segments(last: Callable[[Array], Any] | None = None, *, backward: bool = False) -> Cases:
    """The kernels unroll over the rows of a segment, so each length up to 9 is a path of its own."""

    def cases(d: Draw) -> Iterator[Case]:
        for ids, width in (((0, 0, 1), 2), ((0, 2, 2), 3), (np.repeat(range(10), range(1, 11)), 17)):
            ids = np.array(ids, np.int32)
            rows = ids[-1] + 1 if backward else 6
            yield case(d.addends(rows, width), d.indices(6, len(ids)), ids, *([last(ids)] if last else []))

    return cases


def _sparse_segment(power: float) -> Reference:
    def reduce(x: Array, rows: Array, ids: Array, count: Any = None) -> Any:
        total = _by_segment(np.add, x[rows], ids, ids[-1] + 1 if count is None else count, 0)
        return total / np.maximum(_sizes(ids, total), 1) ** power if power else total

    return reduce


def _sparse_segment_gradient(power: float, *, compact: bool) -> Reference:
    def spread(dy: Array, rows: Array, ids: Array, count: Array) -> Any:
        dx = _by_segment(np.add, (dy / np.maximum(_sizes(ids, dy), 1) ** power)[ids], rows, count, 0)
        return (dx[np.unique(rows)], np.unique(rows)) if compact else dx

    return spread


for kind, power, tolerance in (("Sum", 0, SUM), ("Mean", 1, WEIGHTED_SUM), ("SqrtN", 0.5, WEIGHTED_SUM)):
    name, backward = f"SparseSegment{kind}", _sparse_segments(lambda _: 6, backward=True)
    table.add(name, _sparse_segments(), _sparse_segment(power), tolerance)
    table.add(
        f"{name}WithNumSegments",
        _sparse_segments(lambda ids: int(ids[-1]) + 2),
        _sparse_segment(power),
        tolerance,
    )
    table.add(f"{name}Grad", backward, _sparse_segment_gradient(power, compact=False), tolerance)
    table.add(f"{name}GradV2", backward, _sparse_segment_gradient(power, compact=True), tolerance)
