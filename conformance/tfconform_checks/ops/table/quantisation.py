"""Quantisation. Steps are powers of two and inputs are coarse, so that every result is exact."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Attrs, Case, Cases, Draw, case
from tfconform_checks.ops.dtypes import limits, widen
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import flags, with_attrs
from tfconform_checks.ops.table.convolution import convolve
from tfconform_checks.ops.table.products import matrix_product

# The gradients of these ops pretend that there is no rounding.
table = Table(wrt=())
_STEP = 0.125
_BY_CHANNEL = np.array([1, 2, 0.5])  # for the last axis


def _off_the_grid(d: Draw, rows: int = 7) -> Array:
    """Never halfway between two steps, nor at one."""
    return d.of((d.indices(40, rows, 3) - 20 + d.random.choice((0.125, 0.875), (rows, 3))) * _STEP)


def _halfway(d: Draw) -> Array:
    return d.of((np.arange(-6, 6).reshape(4, 3) + 0.5) * _STEP)


def _fake_quantisations(form: str, *, backward: bool) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for attrs in ({"num_bits": bits, **narrow} for bits in (8, 3) for narrow in flags("narrow_range")):
            # Zero falls between two steps, so the op must move the range; and inputs crowd its ends.
            low = -(2 + 3 / 8) * _STEP
            high = low + ((1 << attrs["num_bits"]) - 1 - ("narrow_range" in attrs)) * _STEP
            near_ends = np.add.outer((low, high), (np.arange(-9, 9) + 0.5) * _STEP / 8).reshape(-1, 1)
            x = d.of(np.vstack([_off_the_grid(d), near_ends.repeat(3, 1)]))
            data = [d.eighths(*x.shape), x] if backward else [x]
            if form == "Args":
                yield case(*data, min=low, max=high, **attrs)
            else:
                shift = np.array((0, _STEP, -_STEP)) if form == "VarsPerChannel" else 0
                yield case(*data, d.of(low + shift), d.of(high + shift), **attrs)

    return cases


def _nudged(*ends: Array, num_bits: int, narrow_range: bool = False, **named_ends: float) -> tuple[Any, ...]:
    """The ends of the range, moved so that zero is one of its steps; and the step."""
    low, high = ends or (named_ends["min"], named_ends["max"])
    step = (high - low) / (2**num_bits - 1 - narrow_range)
    shift = np.rint(low / step) * step - low
    return low + shift, high + shift, step


def _fake_quantise(x: Array, *ends: Array, **attrs: Any) -> Any:
    low, high, step = _nudged(*ends, **attrs)
    return np.rint(np.clip(x, low, high) / step) * step


def _fake_quantise_gradient(dy: Array, x: Array, *ends: Array, **attrs: Any) -> Any:
    low, high, _ = _nudged(*ends, **attrs)
    through, axis = dy * ((x >= low) & (x <= high)), 0 if np.ndim(low) else None
    return (through, (dy * (x < low)).sum(axis), (dy * (x > high)).sum(axis)) if ends else through


for form in ("Args", "Vars", "VarsPerChannel"):
    name = f"FakeQuantWithMinMax{form}"
    table.add(name, _fake_quantisations(form, backward=False), _fake_quantise)
    table.add(f"{name}Gradient", _fake_quantisations(form, backward=True), _fake_quantise_gradient)


def _levels(
    num_bits: int, signed_input: bool = True, narrow_range: bool = False, **_: Any
) -> tuple[int, int]:
    half = 1 << (num_bits - 1)
    return (narrow_range - half, half - 1) if signed_input else (0, 2 * half - 1)


def _round_trips(d: Draw) -> Iterator[Case]:
    choices: tuple[Attrs, ...] = (
        {"num_bits": 8},
        {},
        {"signed_input": False},
        {"narrow_range": True},
        {"axis": 1},
    )
    for choice in choices:
        attrs = {"num_bits": 4, "range_given": True, **choice}
        ends = (d.of(level * _STEP * (_BY_CHANNEL if "axis" in attrs else 1)) for level in _levels(**attrs))
        yield case(_off_the_grid(d), *ends, **attrs).at("per channel" if "axis" in attrs else "")
    yield case(d.of([-1, 0.3, 0.875]), d.of(-9), d.of(9), num_bits=4, range_given=False)


def _rounding_ties(d: Draw) -> Iterator[Case]:
    yield from _round_trips(d)
    for mode in ("HALF_TO_EVEN", "HALF_UP"):
        yield case(_halfway(d), d.of(-1), d.of(0.875), num_bits=4, range_given=True, round_mode=mode)


def _bits_as_input(d: Draw) -> Iterator[Case]:
    for each in _round_trips(d):
        yield case(*each.inputs, each.attrs.pop("num_bits"), **each.attrs)


@table.reference("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", _rounding_ties)
def _round_trip(x: Array, low: Any, high: Any, range_given: bool, round_mode: str = "", **attrs: Any) -> Any:
    least, most = _levels(**attrs)
    step = (high if range_given else x.max()) / most
    levels = np.clip(x / step, least, most)
    return (np.floor(levels + 0.5) if round_mode == "HALF_UP" else np.rint(levels)) * step


table.add(
    "QuantizeAndDequantizeV3",
    _bits_as_input,
    lambda x, low, high, bits, **attrs: _round_trip(x, low, high, num_bits=int(bits), **attrs),
)
table.add(
    "QuantizeAndDequantizeV4Grad",
    lambda d: [
        case(d(7, 3), _off_the_grid(d), d.of(-1), d.of(1)),
        case(d(7, 3), _off_the_grid(d), d.of(-_BY_CHANNEL), d.of(_BY_CHANNEL), axis=1),
    ],
    lambda dy, x, low, high, **_: (dy * ((x >= low) & (x <= high)), None, None),
)


def _ranges(d: Draw) -> Iterator[tuple[Array, Array, Attrs]]:
    """The ends of ranges whose step is a power of two. float32 cannot hold those of 32-bit integers."""
    held, real = limits(d.dtype), d.other(DType.float32)
    if held.bits <= 16:
        low, high = held.min * _STEP, held.max * _STEP
        yield real.of(low), real.of(high), {}
        yield real.of(-2), real.of(high - low - 2), {"mode": "MIN_FIRST"}
        yield real.of(-2), real.of(high - low - 2), {"mode": "MIN_COMBINED"}
        yield real.of(low * _BY_CHANNEL), real.of(high * _BY_CHANNEL), {"axis": 1}
        if d.is_signed:
            yield real.of(low), real.of(high / 2), {"mode": "SCALED"}
            yield real.of(low + _STEP), real.of(high / 2), {"mode": "SCALED", "narrow_range": True}


def _grid(dtype: DType, low: Array, high: Array, mode: str = "", narrow_range: bool = False, **_: Any) -> Any:
    """The step, and the level that stands for zero."""
    held = limits(dtype)
    if mode == "SCALED":
        return low / (held.min + narrow_range), 0
    step = (high - low) / (held.max - held.min)
    return step, held.min - low / step


def _quantisations(d: Draw) -> Iterator[Case]:
    real = d.other(DType.float32)
    for low, high, attrs in _ranges(d):
        yield case(_off_the_grid(real), low, high, T=d.dtype, **attrs)
        if attrs == {"mode": "SCALED"}:
            for mode in ("HALF_TO_EVEN", "HALF_AWAY_FROM_ZERO"):
                yield case(_halfway(real), low, high, T=d.dtype, round_mode=mode, **attrs)


@table.reference("QuantizeV2", _quantisations, raw=True)
def _quantise(x: Array, low: Array, high: Array, T: DType, round_mode: str = "", **attrs: Any) -> Any:
    step, zero = _grid(T, low, high, **attrs)
    levels = np.maximum(x, low) / step + zero
    rounded = np.rint(levels) if round_mode == "HALF_TO_EVEN" else np.trunc(levels + np.sign(levels) / 2)
    return rounded, low, limits(T).max * step if attrs.get("mode") == "SCALED" else high


@table.reference(
    "Dequantize", lambda d: [case(d(7, 3), low, high, **attrs) for low, high, attrs in _ranges(d)], raw=True
)
def _dequantise(x: Array, low: Array, high: Array, **attrs: Any) -> Any:
    step, zero = _grid(DType.of(x.dtype), low, high, **attrs)
    return (widen(x) * 1.0 - zero) * step


def _held(prefix: str = "", bits: int = 8) -> Attrs:
    return {
        f"{prefix}quantization_min_val": -(1 << bits - 1),
        f"{prefix}quantization_max_val": (1 << bits - 1) - 1,
    }


def _affine(step: float, prefix: str = "") -> list[tuple[tuple[Any, Any], Attrs]]:
    """A scale and a zero point for the whole tensor, and one of each for every channel."""
    by_channel = (step * _BY_CHANNEL).astype(np.float32), (3, 0, -2)
    return [((step, 3), _held(prefix)), (by_channel, {**_held(prefix), f"{prefix}quantization_axis": 1})]


table.add(
    "UniformQuantize",
    lambda d: [case(_off_the_grid(d), *grid, Tout=DType.qint8, **attrs) for grid, attrs in _affine(_STEP)],
    lambda x, scale, zero, **_: np.rint(x / scale) + zero,
)
table.add(
    "UniformDequantize",
    lambda d: [case(d(7, 3), *grid, Tout=DType.float32, **attrs) for grid, attrs in _affine(_STEP)],
    lambda x, scale, zero, **_: (x * 1.0 - zero) * scale,
)
table.add(
    "UniformRequantize",
    lambda d: [
        case(d.within(0, 7, 7, 3), *old, *new, Tout=DType.qint8, **old_attrs, **new_attrs)
        for old, old_attrs in _affine(4 * _STEP, "input_")
        for new, new_attrs in _affine(_STEP, "output_")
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
            d(2, 19),
            d(19, 3),
            1.0,
            1,
            *grid,
            _STEP / 2,
            0,
            Tout=DType.qint32,
            **_held("lhs_"),
            **attrs,
            **_held("output_", 32),
        )
        for grid, attrs in _affine(_STEP, "rhs_")
    ],
    lambda a, b, _, a_zero, scale, b_zero, *out, **__: (
        (a * 1.0 - a_zero) @ (b * 1.0 - b_zero) * scale / out[0]
    ),
)

# The older quantised ops carry a range beside each tensor. In this one, a byte stands for itself.
_BYTE = (0.0, 255.0)


def _on_bytes(*inputs: Any, **attrs: Any) -> Cases:
    """A tuple of integers among the inputs is the shape of a tensor of bytes."""

    def cases(d: Draw) -> Iterator[Case]:
        if d.dtype is DType.quint8:
            yield case(*(d(*x) if isinstance(x, tuple) else x for x in inputs), **attrs)

    return cases


table.add(
    "QuantizedMatMul",
    with_attrs(_on_bytes((19, 19), (19, 19), *_BYTE, *_BYTE), *flags("transpose_a", "transpose_b")),
    lambda a, b, *_, **attrs: (matrix_product(a.astype(int), b, **attrs), None, None),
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
table.add(
    "QuantizedAvgPool QuantizedMaxPool",
    _on_bytes((1, 4, 5, 2), *_BYTE, ksize=[1, 2, 2, 1], strides=[1, 1, 2, 1], padding="VALID"),
)
table.add("QuantizedInstanceNorm", _on_bytes((1, 2, 3, 16), *_BYTE))
table.add("RequantizationRange", lambda d: [case(d(5), *_BYTE)])
table.add("QuantizeDownAndShrinkRange", lambda d: [case(d(5), *_BYTE, out_type=DType.quint8)])
table.add("Requantize", lambda d: [case(d(5), *_BYTE, *_BYTE, out_type=DType.quint8)])
