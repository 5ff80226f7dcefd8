"""Comparisons, selection, and logical and bitwise ops."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Draw, case
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import VECTORS_AND_TAIL, binary, joined, tensors

table = Table(elementwise=True)


def _ties(d: Draw) -> Iterator[Case]:
    x = d(67)
    yield case(x, np.where(d.indices(2, 67) == 1, x, d(67)))


def _unequal_shapes(d: Draw) -> Iterator[Case]:
    yield case(d(2), d(3), incompatible_shape_error=False).at("shapes that do not broadcast")


def _equal(x: Array, y: Array, incompatible_shape_error: bool = True) -> Any:
    return x == y if incompatible_shape_error else np.False_


def _nearly_equal(d: Draw) -> Iterator[Case]:
    x = d.choice((-2, -1, 0, 1, 2), 67)
    yield case(x, d.choice((-2, -1, 0, 1, 2), 67))
    yield case(x, d.choice((-1.25, 0.25, 1, 1.75), 67), tolerance=0.5)


def _any_bits(d: Draw) -> Iterator[Case]:
    yield case(d.bits(VECTORS_AND_TAIL), d.bits(VECTORS_AND_TAIL))


def _shifts(d: Draw) -> Iterator[Case]:
    """Shifting by a negative count, or by the width or more, is left to the implementation."""
    yield from binary(None, (0, 7), corners=False)(d)
    yield case(d.bits(VECTORS_AND_TAIL), d.within(0, 8 * d.dtype.numpy.itemsize - 1, VECTORS_AND_TAIL))


def _select(d: Draw) -> Iterator[Case]:
    truth = d.other(DType.bool)
    for condition, shape in (((3,), (3,)), ((), (2, 3)), ((3,), (3, 3)), ((5, 53), (5, 53))):
        yield case(truth(*condition), d(*shape), d(*shape))
    yield case(truth(0), d(0), d(0)).at("empty")


def _select_broadcasting(d: Draw) -> Iterator[Case]:
    truth = d.other(DType.bool)
    for shapes in (
        ((3,),) * 3,
        ((), (2, 3), (2, 3)),
        ((3,), (3, 3), ()),
        ((2, 1, 1), (3, 1), (4,)),
        ((263,),) * 3,
    ):
        yield case(truth(*shapes[0]), d(*shapes[1]), d(*shapes[2]))
    yield case(truth(0), d(1), d(0)).at("empty")


@table.reference("Select", _select, elementwise=False)
def _select_rows(condition: Array, x: Array, y: Array) -> Array:
    return np.where(condition.reshape(condition.shape + (1,) * (x.ndim - condition.ndim)), x, y)


COMPARED = joined(binary(), _ties)
table.add("Equal", joined(COMPARED, _unequal_shapes), _equal, elementwise=False)
table.add(
    "NotEqual",
    joined(COMPARED, _unequal_shapes),
    lambda *xs, **attrs: ~_equal(*xs, **attrs),
    elementwise=False,
)
table.add("Less", COMPARED, np.less)
table.add("LessEqual", COMPARED, np.less_equal)
table.add("Greater", COMPARED, np.greater)
table.add("GreaterEqual", COMPARED, np.greater_equal)
table.add("ApproximateEqual", _nearly_equal, lambda x, y, tolerance=1e-5: np.abs(x - y) < tolerance)
table.add("LogicalAnd", binary(), np.logical_and)
table.add("LogicalOr", binary(), np.logical_or)
table.add("BitwiseAnd", joined(binary(), _any_bits), np.bitwise_and)
table.add("BitwiseOr", joined(binary(), _any_bits), np.bitwise_or)
table.add("BitwiseXor", joined(binary(), _any_bits), np.bitwise_xor)
table.add("LeftShift", _shifts, np.left_shift)
table.add("RightShift", _shifts, np.right_shift)
table.add("SelectV2", _select_broadcasting, np.where)
table.add(
    "ToBool",
    tensors((), (3,), (0,)),
    lambda x: bool(x.item()) if x.ndim == 0 else x.size > 0,
    elementwise=False,
    may_lack=(
        DType.complex64,
        DType.complex128,
        DType.float16,
        DType.bfloat16,
        DType.uint16,
        DType.uint32,
        DType.uint64,
    ),
)
