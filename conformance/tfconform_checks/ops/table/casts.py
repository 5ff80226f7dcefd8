"""Conversions between dtypes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Draw, case
from tfconform_checks.ops.dtypes import limits, widen
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import THREADED_IF_CHEAP, VECTORS_AND_TAIL, repeated, special_values

table = Table(raw=True)
_FLOATS = (DType.float32, DType.float64, DType.float16, DType.bfloat16)
_INTEGERS = tuple(DType[f"{sign}int{bits}"] for sign in ("", "u") for bits in (8, 16, 32, 64))
_NUMBERS = (*_FLOATS, *_INTEGERS, DType.complex64, DType.complex128)
_BYTE_FLOATS = (DType.float8_e5m2, DType.float8_e4m3fn)


def _casts(d: Draw) -> Iterator[Case]:
    if d.dtype is DType.string:
        return
    for to in (*_NUMBERS, DType.bool):
        # A float that the integer type cannot hold has no defined result.
        positive = to.name.startswith("uint") and (d.is_float or d.is_complex)
        for shape in ((3,), (VECTORS_AND_TAIL,)):
            yield case(d.within(0, 100, *shape) if positive else d(*shape), DstT=to)
        if d.is_integer and to in _INTEGERS:
            yield case(d.bits(67), DstT=to)
        if d.is_integer or to in (*_FLOATS, DType.bool):
            for corner, values in special_values(d).items():
                yield case(repeated(d, values), DstT=to).at(corner)
    yield case(d(), DstT=DType.float32)
    yield case(d(0, 3), DstT=DType.float32).at("empty")
    if d.large:
        yield case(d(THREADED_IF_CHEAP), DstT=DType.bfloat16)
    if d.dtype is DType.float32:
        yield from (case(d(67), DstT=to).optional() for to in _BYTE_FLOATS)
        for to in (DType.float16, DType.bfloat16):
            epsilon = float(limits(to).eps)
            yield case(repeated(d, [1 + epsilon * halves / 2 for halves in range(7)]), DstT=to).at("ties")
            yield case(d.within(1, 4, 67), DstT=to, Truncate=True).at("truncation")


# Differences cannot see through rounding, so the gradient has an entry that leaves it to the comparison.
table.add("Cast", lambda d: [case(d(3), DstT=DType.float32)] if d.is_float else [], np.positive, raw=False)


@table.reference("Cast", _casts, elementwise=True, wrt=())
def _cast(x: Array, DstT: DType, Truncate: bool = False) -> Array:
    wide = widen(x)
    if Truncate:
        step = 2 ** np.floor(np.log2(wide)) * float(limits(DstT).eps)
        wide = np.floor(wide / step) * step
    if wide.dtype.kind == "c" and DstT.numpy.kind != "c":
        wide = wide.real
    converted: Array = widen(np.asarray(wide).astype(DstT.numpy))
    return converted


def _bitcasts(d: Draw) -> Iterator[Case]:
    size = d.dtype.numpy.itemsize
    for to in (DType.uint8, DType.int16, DType.int32, DType.uint64):
        ratio = to.numpy.itemsize // size
        yield case(d(3, ratio) if ratio > 1 else d(3), type=to)


@table.reference("Bitcast", _bitcasts)
def _bitcast(x: Array, type: DType) -> Any:
    if type.numpy.itemsize < x.itemsize:
        return x[..., None].view(type.numpy)
    return x.view(type.numpy).reshape(len(x))
