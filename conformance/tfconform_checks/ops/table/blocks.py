"""Ops on blocks, bands and diagonals."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.dtypes import zeros
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import tensors
from tfconform_checks.ops.table._windows import ABOUT_THE_FORMAT, channels_last_or_first
from tfconform_checks.ops.table.slicing import pad

table = Table()


def _depth_blocks(*shapes: tuple[int, ...]) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        yield from (case(d(*shape), block_size=size) for size, shape in enumerate(shapes, 2))
        yield (
            case(d(1, 4, 2, 2), block_size=2, data_format="NCHW")
            .at("channels first")
            .optional(ABOUT_THE_FORMAT)
        )

    return cases


@table.reference("SpaceToDepth", _depth_blocks((1, 2, 4, 2), (2, 6, 3, 5)))
@channels_last_or_first(0)
def _space_to_depth(x: Array, block_size: int) -> Array:
    batch, height, width, _ = x.shape
    blocks = x.reshape(batch, height // block_size, block_size, width // block_size, -1).swapaxes(2, 3)
    return blocks.reshape(*blocks.shape[:3], -1)


@table.reference("DepthToSpace", _depth_blocks((1, 1, 2, 8), (2, 2, 3, 18)))
@channels_last_or_first(0)
def _depth_to_space(x: Array, block_size: int) -> Array:
    batch, height, width, _ = x.shape
    rows = x.reshape(batch, height, width, block_size, -1).swapaxes(2, 3)
    return rows.reshape(batch, height * block_size, width * block_size, -1)


def _strided_by(block: Any) -> list[tuple[slice, ...]]:
    """A subscript for each place within a block."""
    return [
        (slice(None), *(slice(at, None, step) for at, step in zip(place, block, strict=True)))
        for place in np.ndindex(*block)
    ]


def _space_to_batch(x: Array, block: Any, widths: Array) -> Array:
    padded = pad(x, [(0, 0), *widths, *[(0, 0)] * (x.ndim - 1 - len(block))])
    return np.concatenate([padded[subscript] for subscript in _strided_by(block)])


def _batch_to_space(x: Array, block: Any, crops: Array) -> Array:
    subscripts, rank = _strided_by(block), len(block)
    whole = zeros(
        (len(x) // len(subscripts), *np.multiply(x.shape[1 : rank + 1], block), *x.shape[rank + 1 :]), x
    )
    for subscript, part in zip(subscripts, np.split(x, len(subscripts)), strict=True):
        whole[subscript] = part
    return whole[(slice(None), *(slice(before, -after or None) for before, after in crops))]


_MARGINS = ((1, 0), (0, 2))
table.add(
    "SpaceToBatchND",
    lambda d: [case(d(2, 3, 4, 2), (2, 3), _MARGINS), case(d(2, 6, 3), (3,), ((0, 0),))],
    _space_to_batch,
)
table.add(
    "BatchToSpaceND",
    lambda d: [case(d(12, 2, 2, 2), (2, 3), _MARGINS), case(d(6, 2, 3), (3,), ((0, 0),))],
    _batch_to_space,
)
table.add(
    "SpaceToBatch",
    lambda d: [case(d(2, 5, 4, 2), _MARGINS, block_size=size) for size in (2, 3)],
    lambda x, widths, block_size: _space_to_batch(x, (block_size, block_size), widths),
)
table.add(
    "BatchToSpace",
    lambda d: [case(d(2 * size * size, 2, 3, 2), _MARGINS, block_size=size) for size in (2, 3)],
    lambda x, crops, block_size: _batch_to_space(x, (block_size, block_size), crops),
)

table.add("Diag", tensors((3,), (2, 3), (19,)), lambda x: np.diag(x.ravel()).reshape(x.shape * 2))
table.add(
    "DiagPart",
    tensors((3, 3), (2, 3, 2, 3), (19, 19)),
    lambda x: x.reshape(round(x.size**0.5), -1).diagonal().reshape(x.shape[: x.ndim // 2]),
)


def _bands(d: Draw) -> Iterator[Case]:
    yield from (case(d(2, 4, 5), lower, upper) for lower, upper in ((1, 2), (0, -1), (-1, 0), (0, 0)))
    yield case(d(19, 17), 3, 5)
    yield case(d(0, 3), 0, 1).at("empty")


@table.reference("MatrixBandPart", _bands)
def _band_part(x: Array, lower: Array, upper: Array) -> Array:
    offsets = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
    return np.where(((lower < 0) | (offsets >= -lower)) & ((upper < 0) | (offsets <= upper)), x, zeros((), x))


class _Band:
    """Where each element of a matrix's diagonals `k` lies in their packed form."""

    def __init__(self, rows: int, columns: int, k: Any, align: str) -> None:
        lowest, highest = np.ravel(k)[[0, -1]].tolist()
        row, column = np.indices((rows, columns)).reshape(2, -1)
        inside = (column - row >= lowest) & (column - row <= highest)
        row, column = row[inside], column[inside]
        offset = column - row
        lengths = np.minimum(rows + np.minimum(offset, 0), columns - np.maximum(offset, 0))
        above, below = align.split("_")
        is_right = np.where(offset >= 0, above == "RIGHT", below == "RIGHT")
        place = np.minimum(row, column) + is_right * (lengths.max() - lengths)
        self.in_matrix = (..., row, column)
        self.packed = (..., place) if lowest == highest else (..., highest - offset, place)
        self.shape = (
            (int(lengths.max()),) if lowest == highest else (highest - lowest + 1, int(lengths.max()))
        )


def _diagonals(x: Array, k: Any = 0, padding: Any = None, align: str = "RIGHT_LEFT") -> Array:
    band = _Band(x.shape[-2], x.shape[-1], k, align)
    packed = zeros(x.shape[:-2] + band.shape, x)
    if padding is not None:
        packed[...] = padding
    packed[band.packed] = x[band.in_matrix]
    return packed


def _set_diagonals(x: Array, packed: Array, k: Any = 0, align: str = "RIGHT_LEFT") -> Array:
    band, result = _Band(x.shape[-2], x.shape[-1], k, align), x.copy()
    result[band.in_matrix] = packed[band.packed]
    return result


def _from_diagonals(
    packed: Array, k: Array, rows: Array, columns: Array, padding: Array, **attrs: str
) -> Array:
    return _set_diagonals(
        np.broadcast_to(padding, (len(packed), int(rows), int(columns))), packed, k, **attrs
    )


def _band_cases(inputs: Any, *, aligns: bool) -> Cases:
    """`inputs` takes a Draw, `k` and the packed shape, for a batch of two 3 by 4 matrices."""
    choices: list[tuple[Any, tuple[int, ...], dict[str, str]]] = [
        (1, (3,), {}),
        (-1, (2,), {}),
        ((-1, 2), (4, 3), {}),
    ]
    if aligns:
        choices += [
            ((-2, 2), (5, 3), {"align": align}) for align in ("LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")
        ]
    return lambda d: [case(*inputs(d, k, shape), **attrs) for k, shape, attrs in choices]


table.add(
    "MatrixDiag",
    tensors((3,), (2, 19)),
    lambda x: _set_diagonals(zeros((*x.shape, x.shape[-1]), x), x),
)
table.add("MatrixDiagPart", tensors((3, 3), (2, 3, 4), (19, 17)), _diagonals)
table.add("MatrixSetDiag", lambda d: [case(d(3, 3), d(3)), case(d(2, 4, 3), d(2, 3))], _set_diagonals)
for name, inputs, reference in (
    ("MatrixDiagPart", lambda d, k, _: (d(2, 3, 4), k, d()), _diagonals),
    ("MatrixSetDiag", lambda d, k, shape: (d(2, 3, 4), d(2, *shape), k), _set_diagonals),
    ("MatrixDiag", lambda d, k, shape: (d(2, *shape), k, 3, 4, d()), _from_diagonals),
):
    table.add(f"{name}V2", _band_cases(inputs, aligns=False), partial(reference, align="LEFT_LEFT"))
    table.add(f"{name}V3", _band_cases(inputs, aligns=True), reference)
