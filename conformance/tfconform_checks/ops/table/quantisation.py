"""Quantisation. Steps are powers of two and no input lies halfway between two, so results are exact."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.dtypes import limits
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import flags
from tfconform_checks.ops.table.convolution import convolve

# The gradients of these ops pretend that there is no rounding.
table = Table(wrt=())
_STEP, _LOW = 0.125, -1.0
_WIDTHS = tuple({"num_bits": bits, **narrow} for bits in (8, 4) for narrow in flags("narrow_range"))


def _off_the_grid(d: Draw, *shape: int) -> Array:
    return d.of((d.indices(40, *shape) - 20 + d.random.choice((0.25, 0.75), shape)) * _STEP)


def _high(num_bits: int, narrow_range: int = False) -> float:
    return _LOW + ((1 << num_bits) - 1 - narrow_range) * _STEP


def _fake_quantisations(form: str, *, backward: bool) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for attrs in _WIDTHS:
            data, high = [*[d.eighths(7, 3)] * backward, _off_the_grid(d, 7, 3)], _high(**attrs)
            if form == "Args":
                yield case(*data, min=_LOW, max=high, **attrs)
            else:
                shift = d.of((0, 0.5, -0.25) if form == "VarsPerChannel" else 0)
                yield case(*data, d.of(_LOW + shift), d.of(high + shift), **attrs)

    return cases


def _ends(ends: tuple[Array, ...], attrs: dict[str, Any]) -> Any:
    return ends or (attrs["min"], attrs["max"])


def _fake_quantise(x: Array, *ends: Array, **attrs: Any) -> Any:
    return np.rint(np.clip(x, *_ends(ends, attrs)) / _STEP) * _STEP


def _fake_quantise_gradient(dy: Array, x: Array, *ends: Array, **attrs: Any) -> Any:
    low, high = _ends(ends, attrs)
    through, axis = dy * ((x >= low) & (x <= high)), 0 if np.ndim(low) else None
    return (through, (dy * (x < low)).sum(axis), (dy * (x > high)).sum(axis)) if ends else through


for form in ("Args", "Vars", "VarsPerChannel"):
    name = f"FakeQuantWithMinMax{form}"
    table.add(name, _fake_quantisations(form, backward=False), _fake_quantise)
    table.add(f"{name}Gradient", _fake_quantisations(form, backward=True), _fake_quantise_gradient)


def _round_trips(*, bits_as_input: bool) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for bits in (8, 4):
            ends = d.of(-(2 ** (bits - 1)) * _STEP), d.of((2 ** (bits - 1) - 1) * _STEP)
            width: tuple[Any, Any] = ([bits], {}) if bits_as_input else ([], {"num_bits": bits})
            yield case(_off_the_grid(d, 7, 3), *ends, *width[0], range_given=True, **width[1])

    return cases


for versions, bits_as_input in (
    ("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", False),
    ("QuantizeAndDequantizeV3", True),
):
    table.add(versions, _round_trips(bits_as_input=bits_as_input), lambda *xs, **_: _fake_quantise(*xs[:3]))
table.add(
    "QuantizeAndDequantizeV4Grad",
    lambda d: [case(d(7, 3), _off_the_grid(d, 7, 3), d.of(-1), d.of(1))],
    lambda dy, x, low, high: (dy * ((x >= low) & (x <= high)), None, None),
)


def _whole_range(d: Draw) -> tuple[float, float]:
    """The range in which each step of the dtype is `_STEP`."""
    held = limits(d.dtype)
    return held.min * _STEP, held.max * _STEP


def _modes(d: Draw) -> list[str]:
    """float32 cannot hold the ends of a 32-bit range."""
    return ["MIN_COMBINED", "MIN_FIRST", "SCALED"] if limits(d.dtype).bits <= 16 else []


def _quantise(x: Array, low: Array, high: Array, mode: str) -> tuple[Any, Array, Array]:
    return np.rint(np.clip(x, low, high) / _STEP), low, high


table.add(
    "QuantizeV2",
    lambda d: [
        case(_off_the_grid(d.other(DType.float32), 67), *_whole_range(d), T=d.dtype, mode=m)
        for m in _modes(d)
    ],
    _quantise,
)
table.add(
    "Dequantize",
    lambda d: [case(d(67), *_whole_range(d), mode=mode) for mode in _modes(d)],
    lambda x, *_, mode: x * _STEP,
)


def _held(prefix: str = "") -> dict[str, int]:
    return {f"{prefix}quantization_min_val": -128, f"{prefix}quantization_max_val": 127}


table.add(
    "UniformQuantize",
    lambda d: [case(_off_the_grid(d, 7, 3), _STEP, 3, Tout=DType.qint8, **_held())],
    lambda x, scale, zero, **_: np.rint(x / scale) + zero,
)
table.add(
    "UniformDequantize",
    lambda d: [case(d(7, 3), _STEP, 3, Tout=DType.float32, **_held())],
    lambda x, scale, zero, **_: (x * 1.0 - zero) * scale,
)
table.add(
    "UniformRequantize",
    lambda d: [
        case(
            d.within(0, 30, 7, 3), 0.5, 3, _STEP, -2, Tout=DType.qint8, **_held("input_"), **_held("output_")
        )
    ],
    lambda x, scale, zero, new_scale, new_zero, **_: (x * 1.0 - zero) * scale / new_scale + new_zero,
)
table.add(
    "UniformQuantizedClipByValue",
    lambda d: [case(d(7, 3), d.of(-20), d.of(30), _STEP, 3, **_held())],
    lambda x, low, high, *_, **__: np.clip(x, low, high),
)
table.add(
    "UniformQuantizedDot",
    lambda d: [
        case(
            *(d(3, 19), d(19, 2), 0.5, 1, 0.25, -2, _STEP, 0),
            Tout=DType.qint32,
            **_held("lhs_"),
            **_held("rhs_"),
            output_quantization_min_val=-(2**31),
            output_quantization_max_val=2**31 - 1,
        )
    ],
    lambda a, b, *scales_and_zeros, **_: (a * 1.0 - scales_and_zeros[1]) @ (b * 1.0 - scales_and_zeros[3]),
)

# The older quantised ops carry a range beside each tensor. In this one, a byte stands for itself.
_BYTE = (0.0, 255.0)
_POOL: dict[str, Any] = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 2, 1], "padding": "VALID"}


def _on_bytes(*inputs: Any, **attrs: Any) -> Cases:
    """A tuple of integers among the inputs is the shape of a tensor of bytes."""

    def cases(d: Draw) -> Iterator[Case]:
        if d.dtype is DType.quint8:
            yield case(*(d(*x) if isinstance(x, tuple) else x for x in inputs), **attrs)

    return cases


table.add(
    "QuantizedMatMul",
    _on_bytes((5, 19), (19, 3), *_BYTE, *_BYTE),
    lambda a, b, *_: (a.astype(int) @ b, None, None),
)
table.add(
    "QuantizedConv2D",
    _on_bytes((1, 4, 5, 2), (2, 2, 2, 3), *_BYTE, *_BYTE, strides=[1, 1, 1, 1], padding="VALID"),
    lambda x, weights, *_, **attrs: (convolve(x.astype(int), weights, **attrs), None, None),
)
table.add(
    "QuantizedMul", _on_bytes((2, 3), (3,), *_BYTE, *_BYTE), lambda a, b, *_: (a.astype(int) * b, None, None)
)
table.add("QuantizedRelu", _on_bytes((67,), -50.0, 205.0), lambda x, *ends: (np.maximum(x, 50), *ends))
table.add("QuantizedRelu6", _on_bytes((67,), -50.0, 205.0), lambda x, *ends: (np.clip(x, 50, 56), *ends))
table.add(
    "QuantizedReshape",
    _on_bytes((2, 3), np.array([3, 2], np.int32), *_BYTE),
    lambda x, shape, *ends: (x.reshape(shape), *ends),
)
table.add("QuantizedAdd", _on_bytes((2, 3), (3,), *_BYTE, *_BYTE))
table.add("QuantizedBiasAdd", _on_bytes((2, 3), (3,), *_BYTE, *_BYTE, out_type=DType.qint32))
table.add("QuantizedAvgPool QuantizedMaxPool", _on_bytes((1, 4, 5, 2), *_BYTE, **_POOL))
table.add("QuantizedInstanceNorm", _on_bytes((1, 2, 3, 16), *_BYTE))
table.add("RequantizationRange", lambda d: [case(d(5), *_BYTE)])
table.add("QuantizeDownAndShrinkRange", lambda d: [case(d(5), *_BYTE, out_type=DType.quint8)])
table.add("Requantize", lambda d: [case(d(5), *_BYTE, *_BYTE, out_type=DType.quint8)])
