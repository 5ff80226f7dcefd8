"""Products of matrices and tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import flags, joined, with_attrs
from tfconform_checks.ops.tolerances import SUM

table = Table()
Shapes = tuple[tuple[int, ...], tuple[int, ...]]

# Vectors on either side have their own code, and the rest cross the edges of the packed blocks.
_SIZES = ((1, 1, 1), (1, 19, 5), (5, 19, 1), (7, 1, 9), (17, 35, 19), (33, 67, 49))
_THREADED = (131, 263, 67)
_BOTH_BROADCAST = "both broadcast"


def _products(first_flag: str, second_flag: str, *batches: Shapes) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        def product(batch: Shapes, rows: int, inner: int, columns: int, **attrs: bool) -> Case:
            a, b = d.addends(*batch[0], rows, inner), d.addends(*batch[1], inner, columns)
            return case(a.mT if first_flag in attrs else a, b.mT if second_flag in attrs else b, **attrs)

        for attrs in flags(first_flag, second_flag):
            yield product(batches[0], 2, 3, 4, **attrs)
        yield from (product(batch, 3, 2, 3) for batch in batches[1:])
        yield from (product(batches[0], *sizes) for sizes in _SIZES)
        yield product(batches[0], *_SIZES[-2], **{first_flag: True, second_flag: True})
        if d.large:
            yield product(batches[0], *_THREADED)
        yield from (product(batches[0], *sizes).at("empty") for sizes in ((0, 3, 2), (2, 0, 3)))
        for corner, value in (("NaN", np.nan), ("infinities", np.inf)) if d.is_float else ():
            a = d.within(1, 2, *batches[0][0], 3, 2)
            a[..., 1, 0] = value
            yield case(a, d.within(1, 2, *batches[0][1], 2, 3)).at(corner)

    return cases


def matrix_product(
    a: Array, b: Array, transpose_a: bool = False, transpose_b: bool = False, **_: bool
) -> Any:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def _batch_product(a: Array, b: Array, adj_x: bool = False, adj_y: bool = False) -> Any:
    return (a.mT.conj() if adj_x else a) @ (b.mT.conj() if adj_y else b)


_PLAIN = _products("transpose_a", "transpose_b", ((), ()))
_BROADCAST = joined(
    _products("adj_x", "adj_y", ((2,), (2,)), ((), ()), ((3,), ())),
    lambda d: [case(d.addends(2, 1, 3, 2), d.addends(3, 2, 3)).at(_BOTH_BROADCAST)],
)
table.add("MatMul", _PLAIN, matrix_product, SUM)
table.add("BatchMatMul", _products("adj_x", "adj_y", ((2,), (2,)), ((2, 3), (2, 3))), _batch_product, SUM)
table.add("BatchMatMulV2", _BROADCAST, _batch_product, SUM)
table.add("BatchMatMulV3", lambda d: with_attrs(_BROADCAST, {"Tout": d.dtype})(d), _batch_product, SUM)
table.add(
    "SparseMatMul",
    with_attrs(
        lambda d: [each for each in _PLAIN(d) if not each.corner and each.size < 2000],
        {},
        {"a_is_sparse": True},
        {"b_is_sparse": True},
    ),
    matrix_product,
    SUM,
)

_EQUATIONS: dict[str, tuple[tuple[int, ...], ...]] = {
    "ij,jk->ik": ((2, 3), (3, 4)),
    "ij,kj->ki": ((2, 3), (4, 3)),
    "bij,bjk->bik": ((2, 3, 19), (2, 19, 5)),
    "...ij,...j->...i": ((2, 3, 3, 4), (3, 4)),
    "i,i->": ((5,), (5,)),
    "i,j->ij": ((2,), (3,)),
    "abc,cd->da": ((2, 3, 4), (4, 2)),
    "ijk->kij": ((2, 3, 4),),
    "ii->i": ((3, 3),),
    "iji->": ((3, 2, 3),),
}
table.add(
    "Einsum",
    lambda d: [
        *(
            case([d.addends(*shape) for shape in shapes], equation=text)
            for text, shapes in _EQUATIONS.items()
        ),
        case([d.addends(2, 1, 3, 4), d.addends(3, 4)], equation="...ij,...j->...i").at(_BOTH_BROADCAST),
    ],
    lambda operands, equation: np.einsum(equation, *operands),
    SUM,
)
table.add(
    "Cross", lambda d: [case(d.eighths(*shape), d.eighths(*shape)) for shape in ((3,), (2, 19, 3))], np.cross
)
