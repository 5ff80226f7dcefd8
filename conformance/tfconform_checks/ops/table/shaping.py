"""Ops that make tensors, describe them, pass them on or change their shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Attrs, Case, Draw, case
from tfconform_checks.ops.dtypes import widen, zeros
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import joined, tensors, with_attrs
from tfconform_checks.ops.tolerances import NORMWISE

table = Table(open_shapes="BroadcastGradientArgs|PlaceholderWithDefault|Range")
ANY = tensors((2, 3), (), (0, 3))
SIZED = joined(ANY, tensors((2, 1, 4), out_type=DType.int64))


def _same(x: Any, **_: Any) -> Any:
    return x


def _finite(d: Draw) -> Iterator[Case]:
    yield from tensors((2, 3), (), (263,), message="m")(d)
    for value in (np.nan, np.inf):
        x = d(67)
        x[40] = value
        yield case(x, message="m").refused("not finite")


table.add("Identity Snapshot DeepCopy", ANY, _same)
table.add("StopGradient PreventGradient GuaranteeConst", ANY, _same, wrt=())
table.add("IdentityN", lambda d: [case([d(2), d.indices(9, 3, 1), d()])], _same)
table.add("CheckNumerics CheckNumericsV2", _finite, _same)
table.add("EnsureShape", tensors((2, 3), shape=(-1, 3)), _same)
table.add("PlaceholderWithDefault", with_attrs(tensors((2, 3)), {"shape": (2, -1)}, {"shape": None}), _same)
table.add(
    "Const", lambda d: [case(value=d(*s), dtype=d.dtype) for s in ((2, 3), ())], lambda value: widen(value)
)
table.add("ZerosLike", ANY, lambda x: zeros(x.shape, x))
table.add("OnesLike", ANY, np.ones_like)
table.add("Shape", SIZED, lambda x: np.array(x.shape, int))
table.add("Size", SIZED, np.size)
table.add("Rank", ANY, np.ndim)
table.add("ShapeN", lambda d: [case([d(2, 3), d(), d(0)])], lambda xs: [np.array(x.shape, int) for x in xs])
table.add(
    "Fill",
    lambda d: [case(shape, d()) for shape in ((2, 3), (263,), (), (0, 3))] + [case(3, d()).optional()],
    lambda shape, value: np.broadcast_to(value, shape.tolist()),
)
table.add(
    "Empty",
    lambda d: [case((2, 3), dtype=d.dtype, init=True)],
    lambda shape, dtype, init: widen(zeros(shape, np.empty(0, dtype.numpy))),
    raw=True,
)


def _ranges(d: Draw) -> Iterator[Case]:
    bounds: list[tuple[float, ...]] = [(0, 5, 1), (2, 9, 3), (9, -2, -4), (3, 3, 1), (-30, 37, 1)]
    for start, limit, delta in bounds + [(0.5, 2.1, 0.25)] * d.is_float:
        if d.is_signed or min(start, limit) >= 0:
            yield case(d.of(start), d.of(limit), d.of(delta))


table.add("Range", _ranges, np.arange, wrt=())
table.add(
    "LinSpace",
    lambda d: [case(d(), d(), count) for count in (5, 2, 1, 67)],
    lambda start, stop, count: np.linspace(start, stop, int(count)),
    NORMWISE,
)


def _one_hots(d: Draw) -> Iterator[Case]:
    yield case((0, 2, -1, 5), 3, d(), d())
    yield case(1, 3, d(), d())
    yield from (case(d.indices(4, 2, 3), 4, d(), d(), axis=axis) for axis in (0, 1))
    yield case(d.indices(19, 67).astype(np.uint8), 19, d(), d())
    yield case((), 3, d(), d()).at("empty")


@table.reference("OneHot", _one_hots, wrt=())
def _one_hot(indices: Array, depth: Array, on: Array, off: Array, axis: int = -1) -> Array:
    return np.moveaxis(np.where(indices[..., None] == np.arange(int(depth)), on, off), -1, axis)


table.add(
    "Reshape",
    lambda d: [
        *(case(d(2, 6), shape) for shape in ((3, 4), (-1,), (2, -1, 3))),
        case(d(1), ()),
        case(d(2, 3), 6).optional(),
        case(d(0, 3), (3, 0, 2)).at("empty"),
        case(d(2, 3), (4, 2)).refused("wrong size"),
    ],
    lambda x, shape: x.reshape(shape.tolist()),
)
table.add(
    "ExpandDims",
    lambda d: [*(case(d(2, 3), axis) for axis in (0, 1, -1, -3)), case(d(), 0)],
    lambda x, axis: np.expand_dims(x, int(axis)),
)
table.add(
    "Squeeze",
    with_attrs(tensors((1, 2, 1, 3, 1)), {}, {"squeeze_dims": [2]}, {"squeeze_dims": [0, -1]}),
    lambda x, squeeze_dims=None: np.squeeze(x, squeeze_dims and tuple(squeeze_dims)),
)
table.add(
    "BroadcastTo",
    lambda d: [
        *(case(d(*shape), (2, 3, 4)) for shape in ((4,), (3, 1), (), (2, 1, 4), (2, 3, 4))),
        case(d(19, 1), (19, 17)),
        case(d(1), (0, 3)).at("empty"),
    ],
    lambda x, shape: np.broadcast_to(x, shape.tolist()),
)
table.add(
    "Tile",
    lambda d: [
        case(d(3), (2,)),
        case(d(2, 3), (2, 1)),
        case(d(2, 1, 3), (1, 3, 2)),
        case(d(5, 17), (3, 2)),
        case(d(2, 3), (0, 2)).at("empty"),
    ],
    np.tile,
    may_lack=(DType.uint16,),
)


def _transposes(d: Draw) -> Iterator[Case]:
    yield case(d(2, 3), (1, 0))
    yield case(d(2, 3), (0, 1))
    yield from (case(d(2, 3, 4), order) for order in ((1, 2, 0), (0, 2, 1), (1, 0, 2)))
    yield case(d(2, 3, 1, 2, 3, 2), (4, 1, 5, 0, 3, 2))
    yield case(d(19, 35), (1, 0))
    if d.large:
        yield case(d(3, 263, 131), (2, 0, 1))
    yield case(d(0, 3), (1, 0)).at("empty")


table.add("Transpose", _transposes, np.transpose)
table.add(
    "ConjugateTranspose",
    _transposes,
    lambda x, order: np.transpose(np.conj(x) if x.dtype.kind == "c" else x, order),
)
table.add("InvertPermutation", lambda d: [case(d.of(d.permutation(n))) for n in (4, 67, 0)], np.argsort)


def _shape_pairs(d: Draw) -> Iterator[Case]:
    for first, second in (((2, 1, 3), (4, 1)), ((), (2, 3)), ((3,), (2, 3))):
        yield case(d.of(first), d.of(second))


table.add("BroadcastArgs", _shape_pairs, lambda a, b: np.array(np.broadcast_shapes(tuple(a), tuple(b))))


@table.reference("BroadcastGradientArgs", _shape_pairs)
def _axes_to_reduce(first: Array, second: Array) -> list[Array]:
    rank = max(len(first), len(second))
    return [
        np.flatnonzero(np.pad(each, (rank - len(each), 0), constant_values=1) == 1)
        for each in (first, second)
    ]


table.add(
    "UnravelIndex",
    lambda d: [case(d.within(0, 23, *shape), d.of((2, 3, 4))) for shape in ((5,), ())],
    lambda indices, dims: np.array(np.unravel_index(indices, dims)),
)
_FORMATS: tuple[Attrs, ...] = (
    {},
    {"src_format": "NCHW", "dst_format": "NHWC"},
    {"src_format": "NHWC", "dst_format": "HWNC"},
)
table.add(
    "DataFormatDimMap",
    with_attrs(lambda d: [case(d.of(range(-4, 4)))], *_FORMATS),
    lambda x, src_format="NHWC", dst_format="NCHW": np.array([dst_format.index(src_format[i]) for i in x]),
)
table.add(
    "DataFormatVecPermute",
    with_attrs(lambda d: [case(d(4)), case(d(4, 2))], *_FORMATS),
    lambda x, src_format="NHWC", dst_format="NCHW": x[[src_format.index(axis) for axis in dst_format]],
)
