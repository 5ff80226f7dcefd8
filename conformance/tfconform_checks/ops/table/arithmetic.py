"""Elementwise arithmetic on two or more tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.dtypes import limits
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import THREADED_IF_CHEAP, VECTORS_AND_TAIL, binary, joined
from tfconform_checks.ops.tolerances import AMPLIFIED, ARITHMETIC, ELEMENTARY, FEW_STEPS, SUM

table = Table(elementwise=True)
ANY, FINITE = binary(), binary(corners=False)


def _has_a_quotient(d: Draw, x: Array, y: Array) -> Any:
    """The least integer divided by -1 is undefined in C++."""
    if not d.is_integer:
        return True
    return (y != 0) & ~((x == limits(d.dtype).min) & (y == -1)) if d.is_signed else y != 0


def _integer_division_by_zero(d: Draw) -> Iterator[Case]:
    if d.is_integer:
        yield case(d.of([6, 6]), d.of([3, 0])).refused("division by zero")


def _truncated_quotient(x: Array, y: Array) -> Any:
    return (x - np.fmod(x, y)) // y if x.dtype.kind in "iu" else np.trunc(x / y)


def _quotient(x: Array, y: Array) -> Any:
    return _truncated_quotient(x, y) if x.dtype.kind in "iu" else x / y


def _rounded_division(d: Draw) -> Iterator[Case]:
    """Quarters over halves: no quotient is so near a whole number that rounding decides its floor."""
    if not d.is_float:
        yield from DIVISION(d)
        return
    for each in FINITE(d):
        x, y = (np.rint(operand.astype(float) * 2) / 2 for operand in each.inputs)
        yield each.with_arrays([d.of(x + 0.25), d.of(np.where(y == 0, 1, y))])


def _power(d: Draw) -> Iterator[Case]:
    if d.is_integer:
        yield from binary((-3, 3), (0, 4), corners=False)(d)
        if d.is_signed:
            yield case(d.of([2, 2]), d.of([1, -1])).refused("negative exponent")
        return
    yield from binary((0.1, 4), (-3, 3))(d)
    if d.is_float:
        yield case(d.within(-3, -0.5, 67), d.choice((-3, -2, 0, 1, 2, 3, 0.5), 67)).at("negative base")


def _zero_at(position: int, domain: tuple[float, float] | None = None) -> Cases:
    """The operand at `position` is zero, and the other one has no finite result."""

    def cases(d: Draw) -> Iterator[Case]:
        yield from binary(None, domain, corners=False)(d)
        others = d.choice((0, 1, -2, np.inf, np.nan) if d.is_float else (0, 1, -2), 67)
        zeros = d.of(np.zeros(67))
        yield (case(zeros, others) if position == 0 else case(others, zeros)).at("zeros")

    return cases


def _summands(d: Draw) -> Iterator[Case]:
    for count, shape in ((2, (3,)), (1, (3,)), (3, ()), *((n, (19,)) for n in (4, 5, 6, 7, 8, 9, 17))):
        yield case([d.addends(*shape) for _ in range(count)])
    yield case([d(VECTORS_AND_TAIL) for _ in range(3)])
    yield case([d(0, 2), d(0, 2)]).at("empty")


def _clipping(d: Draw) -> Iterator[Case]:
    if d.is_complex:  # they have no order
        return
    for low, high in (((), ()), ((19,), (19,)), ((), (19,)), ((19,), ())):
        yield case(d.within(-4, 9, 19), d.within(-3, 2, *low), d.within(3, 7, *high))
    yield case(d(0), d.of(0), d.of(1)).at("empty")


def _complex_parts(d: Draw) -> Any:
    return binary(corners=False, Tout=DType.complex64 if d.dtype is DType.float32 else DType.complex128)(d)


DIVISION = joined(binary(keep=_has_a_quotient), _integer_division_by_zero)

table.add("Add", ANY, np.add)
table.add("AddV2", binary(large=THREADED_IF_CHEAP), np.add)
table.add("Sub", ANY, np.subtract)
table.add("Mul", ANY, np.multiply, ARITHMETIC)
table.add("Div RealDiv", DIVISION, _quotient, FEW_STEPS)
table.add("FloorDiv", _rounded_division, np.floor_divide)
table.add("TruncateDiv", _rounded_division, _truncated_quotient)
table.add("FloorMod", DIVISION, np.mod, FEW_STEPS)
table.add("Mod TruncateMod", DIVISION, np.fmod)
table.add("Maximum", ANY, np.maximum)
table.add("Minimum", ANY, np.minimum)
table.add("SquaredDifference", ANY, lambda x, y: (x - y) * np.conj(x - y), FEW_STEPS)
table.add("Pow", _power, np.power, AMPLIFIED)
table.add("Atan2", ANY, np.arctan2, ELEMENTARY)
table.add("NextAfter", FINITE, np.nextafter, raw=True)
table.add("Complex", _complex_parts, lambda real, imaginary: real + 1j * imaginary)
table.add("DivNoNan", _zero_at(1), lambda x, y: np.where(y == 0, 0, x / y), FEW_STEPS)
table.add("MulNoNan", _zero_at(1), lambda x, y: np.where(y == 0, 0, x * y), ARITHMETIC)
table.add("Xdivy", _zero_at(0), lambda x, y: np.where(x == 0, 0, x / y), FEW_STEPS)
table.add("Xlogy", _zero_at(0, (0.1, 9)), lambda x, y: np.where(x == 0, 0, x * np.log(y)), ELEMENTARY)
table.add("Xlog1py", _zero_at(0, (-0.9, 9)), lambda x, y: np.where(x == 0, 0, x * np.log1p(y)), ELEMENTARY)
table.add("AddN", _summands, lambda terms: np.sum(terms, axis=0), SUM)
table.add("ClipByValue", _clipping, np.clip)
