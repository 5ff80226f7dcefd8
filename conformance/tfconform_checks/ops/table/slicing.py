"""Ops that cut, join, pad and reverse tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.dtypes import zeros
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.tolerances import SUM

table = Table()


def _slices(d: Draw) -> Iterator[Case]:
    yield case(d(5), (1,), (3,))
    yield case(d(4, 5), (1, 2), (2, -1))
    yield case(d(4, 16), (1, 0), (2, 16))
    yield case(d(3, 4, 5), (0, 1, 2), (-1, 2, 2))
    yield case(d(7, 67), (1, 3), (5, 61))
    yield case(d(4, 5), (4, 1), (0, 2)).at("empty")
    yield case(d(4), (2,), (3,)).refused("out of range")


@table.reference("Slice", _slices)
def _slice(x: Array, begin: Array, size: Array) -> Array:
    return x[
        tuple(slice(at, None if count < 0 else at + count) for at, count in zip(begin, size, strict=True))
    ]


_STRIDED_SHAPE = (4, 5, 6)
_SUBSCRIPTS = (
    np.s_[1:3, 0:5:2, 2:6],
    np.s_[3:0:-1, -1:-9:-2, 1:99],
    np.s_[:2, 1:, ::-1],
    np.s_[2, ..., -2],
    np.s_[None, 1:3, None, 4],
    np.s_[..., 1:4],
    np.s_[2:2, :],
)
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def _encode(subscript: tuple[Any, ...]) -> tuple[Any, dict[str, int]]:
    """A NumPy subscript as (begin, end, strides) and the masks."""
    bounds, masks = [], dict.fromkeys(_MASKS, 0)
    for position, item in enumerate(subscript):
        if isinstance(item, slice):
            bounds.append((item.start or 0, item.stop or 0, item.step or 1))
            chosen = [name for name, end in zip(_MASKS, (item.start, item.stop), strict=False) if end is None]
        else:
            bounds.append((item, item + 1, 1) if isinstance(item, int) else (0, 0, 1))
            chosen = [{None: "new_axis_mask", ...: "ellipsis_mask"}.get(item, "shrink_axis_mask")]
        for name in chosen:
            masks[name] |= 1 << position
    return tuple(zip(*bounds, strict=True)), {name: mask for name, mask in masks.items() if mask}


def _decode(begin: Array, end: Array, strides: Array, masks: dict[str, int]) -> tuple[Any, ...]:
    def item(position: int) -> Any:
        no_begin, no_end, ellipsis, new_axis, shrink = (masks.get(name, 0) >> position & 1 for name in _MASKS)
        if ellipsis or new_axis:
            return ... if ellipsis else None
        if shrink:
            return begin[position]
        return slice(
            None if no_begin else begin[position], None if no_end else end[position], strides[position]
        )

    return tuple(map(item, range(len(begin))))


def _strided(first: Any, *, takes_values: bool) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for subscript in _SUBSCRIPTS:
            bounds, masks = _encode(subscript)
            shape = np.empty(_STRIDED_SHAPE, bool)[subscript].shape
            values = [d(*shape)] if takes_values else []
            yield case(first(d), *bounds, *values, **masks).at("empty" if 0 in shape else "")

    return cases


@table.reference("StridedSlice", _strided(lambda d: d(*_STRIDED_SHAPE), takes_values=False))
def _strided_slice(x: Array, begin: Array, end: Array, strides: Array, **masks: int) -> Any:
    return x[_decode(begin, end, strides, masks)]


@table.reference("TensorStridedSliceUpdate", _strided(lambda d: d(*_STRIDED_SHAPE), takes_values=True))
def _strided_update(x: Array, begin: Array, end: Array, strides: Array, values: Array, **masks: int) -> Array:
    updated = x.copy()
    updated[_decode(begin, end, strides, masks)] = values
    return updated


table.add(
    "StridedSliceGrad",
    _strided(lambda _: _STRIDED_SHAPE, takes_values=True),
    lambda shape, *rest, **masks: _strided_update(zeros(shape, rest[-1]), *rest, **masks),
)


def _concatenations(d: Draw) -> Iterator[Case]:
    yield case([d(2), d(3)], 0)
    yield case([d(2, 3), d(1, 3), d(3, 3)], 0)
    yield case([d(2, 1, 3), d(2, 2, 3)], -2)
    yield case([d(5, 17), d(5, 1), d(5, 35)], 1)
    if d.large:
        yield case([d(263, 67), d(263, 131)], 1)
    yield case([d(2, 0), d(2, 3)], 1).at("empty")
    yield case([d(2), d(3)], (0,)).optional()


table.add("ConcatV2", _concatenations, lambda parts, axis: np.concatenate(parts, axis.item()))
table.add(
    "Concat",
    lambda d: [each._replace(inputs=each.inputs[::-1]) for each in _concatenations(d)],
    lambda axis, parts: np.concatenate(parts, axis.item()),
)
table.add(
    "ConcatOffset",
    lambda d: [case(1, [d.of((2, size, 7)) for size in (2, 3, 5)])],
    lambda axis, shapes: list((np.cumsum(shapes, 0) - shapes) * (np.arange(3) == axis)),
)
table.add(
    "Pack",
    lambda d: [
        case([d(), d()]),
        *(case([d(2, 3) for _ in range(4)], axis=axis) for axis in (0, 1, -1)),
        case([d(67)], axis=1),
        case([d(0), d(0)]).at("empty"),
    ],
    np.stack,
)
table.add(
    "Unpack",
    lambda d: [
        case(d(2, 16), num=2),
        *(case(d(3, 3, 3), num=3, axis=axis) for axis in (0, 1, -1)),
        case(d(2, 0), num=2).at("empty"),
    ],
    lambda x, num, axis=0: [np.take(x, [index], axis).squeeze(axis) for index in range(num)],
)
table.add(
    "Split",
    lambda d: [
        case(0, d(6), num_split=3),
        case(0, d(4, 16), num_split=2),
        case(-1, d(2, 3, 4), num_split=2),
        case(1, d(5, 68), num_split=4),
        *([case(1, d(67, 8 * 67), num_split=8)] if d.large else []),
        case(1, d(0, 4), num_split=2).at("empty"),
    ],
    lambda axis, x, num_split: np.split(x, num_split, int(axis)),
)


def _uneven_splits(d: Draw) -> Iterator[Case]:
    yield case(d(6), (1, 3, 2), 0, num_split=3)
    yield case(d(2, 5, 3), (2, -1), -2, num_split=2)
    yield case(d(5, 67), (-1, 17, 31), 1, num_split=3)
    yield case(d(3, 2), (0, 3), 0, num_split=2).at("empty")


@table.reference("SplitV", _uneven_splits)
def _split_unevenly(x: Array, sizes: Array, axis: Array, num_split: int) -> list[Array]:
    sizes = np.where(sizes < 0, x.shape[axis] - sizes[sizes > 0].sum(), sizes)
    return np.split(x, np.cumsum(sizes)[:-1], int(axis))


def _paddings(d: Draw) -> Iterator[Case]:
    yield case(d(3), ((1, 2),))
    yield case(d(3, 4), ((0, 2), (2, 1)))
    yield case(d(2, 3, 2, 3), ((0, 0), (1, 1), (0, 0), (0, 2)))
    yield case(d(3, 67), ((2, 1), (17, 5)))
    yield case(d(2, 3), ((0, 0), (0, 0)))


def _constant_paddings(d: Draw) -> Iterator[Case]:
    yield from _paddings(d)
    yield case(d(0, 2), ((1, 1), (0, 1))).at("empty")


@table.reference("Pad", _constant_paddings)
@table.reference(
    "PadV2", lambda d: [each._replace(inputs=(*each.inputs, d())) for each in _constant_paddings(d)], wrt=(0,)
)
def pad(x: Array, widths: Any, value: Any = None) -> Array:
    shape = [size + before + after for size, (before, after) in zip(x.shape, widths, strict=True)]
    padded = zeros(shape, x)
    if value is not None:
        padded[...] = value
    padded[tuple(slice(before, before + size) for size, (before, _) in zip(x.shape, widths, strict=True))] = x
    return padded


def _mirrored(d: Draw) -> Iterator[Case]:
    return (each._replace(attrs={"mode": mode}) for each in _paddings(d) for mode in ("REFLECT", "SYMMETRIC"))


def _mirrored_back(d: Draw) -> Iterator[Case]:
    for each in _mirrored(d):
        x, widths = each.inputs
        yield each.with_arrays([d.addends(*(x.shape + widths.sum(1)).tolist()), widths])


def _mirror_sources(shape: Any, widths: Array, mode: str) -> tuple[Array, ...]:
    def source(size: int, before: int, after: int) -> Array:
        places, repeats_edge = np.arange(-before, size + after), int(mode == "SYMMETRIC")
        places = np.where(places < 0, -places - repeats_edge, places)
        return np.where(places >= size, 2 * size - 2 + repeats_edge - places, places)

    return np.ix_(*(source(size, *width) for size, width in zip(shape, widths, strict=True)))


table.add("MirrorPad", _mirrored, lambda x, widths, mode: x[_mirror_sources(x.shape, widths, mode)])


@table.reference("MirrorPadGrad", _mirrored_back, SUM)
def _fold_mirrored(dy: Array, widths: Array, mode: str) -> Array:
    folded = zeros(dy.shape - widths.sum(1), dy)
    np.add.at(folded, _mirror_sources(folded.shape, widths, mode), dy)
    return folded


def _reversals(d: Draw) -> Iterator[Case]:
    for shape, axes in (((5,), (0,)), ((2, 3, 4), (0, -1)), ((2, 4, 3), (1,)), ((2, 3), ()), ((3, 67), (1,))):
        yield case(d(*shape), axes)
    yield case(d(0, 3), (1,)).at("empty")


table.add("ReverseV2", _reversals, lambda x, axes: np.flip(x, tuple(axes)))
table.add(
    "Reverse",
    lambda d: [case(d(2, 3, 4), np.array(flips)) for flips in ((True, False, True), (False, True, False))],
    lambda x, flips: np.flip(x, tuple(np.flatnonzero(flips))),
)
table.add(
    "Roll",
    lambda d: [
        case(d(5), 2, 0),
        case(d(3, 4), (1, -6), (0, 1)),
        case(d(2, 3, 4), (1, 1, 2), (-1, 1, 2)),
        case(d(5, 67), (31,), (1,)),
        case(d(0, 3), 1, 1).at("empty"),
    ],
    lambda x, shifts, axes: np.roll(x, shifts.tolist(), axes.tolist()),
)


def _sequences(d: Draw) -> Iterator[Case]:
    yield case(d(3, 4), (2, 0, 4), seq_dim=1)
    yield case(d(5, 2, 3), d.other(DType.int64).of((5, 1, 3)), seq_dim=0, batch_dim=2)


@table.reference("ReverseSequence", _sequences)
def _reverse_sequences(x: Array, lengths: Array, seq_dim: int, batch_dim: int = 0) -> Array:
    result = x.copy()
    for row, length in zip(np.moveaxis(result, (batch_dim, seq_dim), (0, 1)), lengths, strict=True):
        row[:length] = row[:length][::-1].copy()
    return result
