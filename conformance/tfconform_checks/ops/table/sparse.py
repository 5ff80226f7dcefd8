"""Sparse and ragged tensors, and sets. A sparse tensor is three inputs: indices, values and shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Draw, case, int64
from tfconform_checks.ops.dtypes import zeros
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.table._patterns import flags
from tfconform_checks.ops.tolerances import AMPLIFIED, ARITHMETIC, FEW_STEPS, SUM

table = Table(open_shapes=".*")
Sparse = tuple[Array, Array, Array]

_SHAPE = int64((4, 5))
# Row 2 is empty in the first, and the two share some places.
_PLACES = int64(((0, 0), (0, 3), (1, 1), (3, 0), (3, 3), (3, 4))), int64(((0, 3), (1, 2), (2, 2), (3, 4)))


def _sparse(d: Draw, which: int = 0) -> Sparse:
    return _PLACES[which], d(len(_PLACES[which])), _SHAPE


def _dense(places: Array, values: Array, shape: Array, default: Any = None) -> Array:
    dense = zeros(shape, values)
    if default is not None:
        dense[...] = default
    dense[tuple(places.T)] = values
    return dense


def _occupied(places: Array, shape: Array) -> Any:
    return _dense(places, np.ones(len(places), bool), shape)


def _from_dense(dense: Array, occupied: Array) -> Sparse:
    return np.argwhere(occupied), dense[occupied], int64(dense.shape)


def _rearranged(function: Any, *tensors: Sparse) -> list[Sparse]:
    """`function` takes dense tensors, and gives a list of them."""
    values = function(*(_dense(*each) for each in tensors))
    occupied = function(*(_occupied(places, shape) for places, _, shape in tensors))
    return list(map(_from_dense, values, occupied))


def _union(operation: Any) -> Reference:
    def combine(*inputs: Array) -> Sparse:
        a, b = inputs[:3], inputs[3:6]
        return _from_dense(operation(_dense(*a), _dense(*b)), _occupied(*a[::2]) | _occupied(*b[::2]))

    return combine


def _pair(d: Draw) -> list[Case]:
    return [case(*_sparse(d), *_sparse(d, 1))]


def _with_threshold(d: Draw) -> list[Case]:
    real = {DType.complex64: DType.float32, DType.complex128: DType.float64}.get(d.dtype, d.dtype)
    halves = [(places, d.eighths(len(places)), _SHAPE) for places in _PLACES]
    return [case(*halves[0], *halves[1], d.other(real).of(0))]


def _with_dense(operation: Any) -> Reference:
    return lambda places, values, shape, dense: operation(
        values, np.broadcast_to(dense, shape)[tuple(places.T)]
    )


def _beside_dense(d: Draw) -> list[Case]:
    return [case(*_sparse(d), d.choice((1, 2, 4), *shape)) for shape in ((4, 5), (5,))]


table.add(
    "SparseToDense",
    lambda d: [
        *(case(_PLACES[0], _SHAPE, d(*shape), d()) for shape in ((6,), ())),
        case(_PLACES[0][::-1], _SHAPE, d(6), d(), validate_indices=False),
    ],
    lambda places, shape, values, default, **_: _dense(places, values, shape, default),
)
table.add("SparseAdd", _with_threshold, _union(np.add))
table.add("SparseSparseMaximum", _pair, lambda *inputs: _union(np.maximum)(*inputs)[:2])
table.add("SparseSparseMinimum", _pair, lambda *inputs: _union(np.minimum)(*inputs)[:2])
table.add("SparseDenseCwiseAdd", _beside_dense, _with_dense(np.add))
table.add("SparseDenseCwiseMul", _beside_dense, _with_dense(np.multiply), ARITHMETIC)
table.add("SparseDenseCwiseDiv", _beside_dense, _with_dense(np.divide), FEW_STEPS)
table.add("SparseTensorDenseAdd", lambda d: [case(*_sparse(d), d(4, 5))], lambda *xs: _dense(*xs[:3]) + xs[3])
table.add(
    "SparseAddGrad",
    lambda d: [case(d(6), _PLACES[0][:4], _PLACES[0][2:], _PLACES[0])],
    lambda dy, *_: (dy[:4], dy[2:]),
)


def _products(d: Draw) -> Iterator[Case]:
    for attrs in flags("adjoint_a", "adjoint_b"):
        for columns in (2, 35):
            b = d(4 if "adjoint_a" in attrs else 5, columns)
            yield case(*_sparse(d), b.T if "adjoint_b" in attrs else b, **attrs)


@table.reference("SparseTensorDenseMatMul", _products, SUM)
def _product(*inputs: Array, adjoint_a: bool = False, adjoint_b: bool = False) -> Any:
    a, b = _dense(*inputs[:3]), inputs[3]
    return (a.T.conj() if adjoint_a else a) @ (b.T.conj() if adjoint_b else b)


@table.reference("SparseSoftmax", lambda d: [case(*_sparse(d))], AMPLIFIED)
def _softmax(places: Array, values: Array, shape: Array) -> Any:
    return np.exp(values) / _dense(places, np.exp(values), shape).sum(1)[places[:, 0]]


def _reductions(d: Draw) -> list[Case]:
    sparse = _PLACES[0], d.eighths(6), _SHAPE
    return [case(*sparse, axes, **attrs) for axes in ((0,), (-1,)) for attrs in flags("keep_dims")]


def _reduce(operation: Any, start: Any, *, to_sparse: bool) -> Reference:
    """Only the values that are present take part."""

    def reduce(places: Array, values: Array, shape: Array, axes: Array, keep_dims: bool = False) -> Any:
        occupied = _occupied(places, shape).any(tuple(axes), keepdims=keep_dims)
        reduced = operation(_dense(places, values, shape, start(values)), tuple(axes), keepdims=keep_dims)
        return _from_dense(reduced, occupied) if to_sparse else reduced * occupied

    return reduce


for suffix in ("", "Sparse"):
    table.add(f"SparseReduceSum{suffix}", _reductions, _reduce(np.sum, lambda _: 0, to_sparse=bool(suffix)))
    table.add(f"SparseReduceMax{suffix}", _reductions, _reduce(np.max, np.min, to_sparse=bool(suffix)))

table.add(
    "SparseReorder",
    lambda d: [case(_PLACES[0][[3, 0, 5, 1, 4, 2]], d(6), _SHAPE)],
    lambda *sparse: _rearranged(lambda x: [x], sparse)[0][:2],
)
table.add(
    "SparseReshape",
    lambda d: [case(_PLACES[0], _SHAPE, int64(shape)) for shape in ((2, -1), (5, 2, 2))],
    lambda places, shape, new: _rearranged(lambda x: [x.reshape(new)], (places, places[:, 0], shape))[0][::2],
)
table.add(
    "SparseSlice",
    lambda d: [case(*_sparse(d), int64((1, 1)), int64((3, 3)))],
    lambda *xs: _rearranged(lambda x: [x[tuple(map(slice, xs[3], xs[3] + xs[4]))]], xs[:3])[0],
)
table.add(
    "SparseSliceGrad",
    lambda d: [case(d(2), _PLACES[0], int64((1, 1)), int64(((0, 0), (2, 2))))],
    lambda dy, places, start, sliced: _dense(sliced + start, dy, _SHAPE)[tuple(places.T)],
)
table.add(
    "SparseConcat",
    lambda d: [
        case(list(_PLACES), [d(6), d(4)], [_SHAPE, _SHAPE], concat_dim=axis, T=d.dtype) for axis in (0, -1)
    ],
    lambda *lists, concat_dim: _rearranged(
        lambda *xs: [np.concatenate(xs, concat_dim)], *zip(*lists, strict=True)
    )[0],
)


@table.reference("SparseSplit", lambda d: [case(int64(axis), *_sparse(d), num_split=2) for axis in (0, 1)])
def _split(axis: Array, places: Array, values: Array, shape: Array, num_split: int) -> list[Array]:
    parts = _rearranged(lambda x: np.array_split(x, num_split, int(axis)), (places, values, shape))
    return [part[field] for field in range(3) for part in parts]


@table.reference("SparseFillEmptyRows", lambda d: [case(*_sparse(d), d())])
def _fill_empty_rows(places: Array, values: Array, shape: Array, default: Array) -> tuple[Array, ...]:
    occupied = _occupied(places, shape)
    empty = ~occupied.any(1)
    occupied[empty, 0] = True
    new_places, new_values, _ = _from_dense(_dense(places, values, shape, default), occupied)
    return new_places, new_values, empty, np.flatnonzero(~empty[new_places[:, 0]])


@table.reference("RaggedFillEmptyRows", lambda d: [case(_PLACES[0][:, 0], d(6), int64(4), d())])
def _fill_empty_ragged_rows(rows: Array, values: Array, count: Array, default: Array) -> tuple[Array, ...]:
    places = np.stack([rows, np.arange(len(rows))], 1)
    new_places, *rest = _fill_empty_rows(places, values, int64((count, len(rows))), default)
    return new_places[:, 0], *rest


table.add(
    "SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad",
    lambda d: [case(int64((0, 1, 4)), d.eighths(5))],
    lambda origins, dy: (dy[origins], np.delete(dy, origins).sum()),
)

_SPLITS = int64((0, 2, 2, 5))


def _ragged(values: Array, splits: Array) -> Sparse:
    lengths = np.diff(splits)
    occupied = np.arange(lengths.max()) < lengths[:, None]
    return np.argwhere(occupied), values, int64(occupied.shape)


def _from_rows(rows: list[Array]) -> tuple[Array, Array]:
    return np.cumsum([0, *map(len, rows)]), np.concatenate(rows)


table.add("RaggedTensorToSparse", lambda d: [case([_SPLITS], d(5))], lambda splits, x: _ragged(x, splits[0]))
table.add(
    "RaggedTensorToTensor",
    lambda d: [
        # A graph takes -1, "any shape", only as a constant.
        case(int64(-1), d(5), d(), [_SPLITS], row_partition_types=["ROW_SPLITS"]).optional("unknown static"),
        case(int64((3, 3)), d(5), d(), [_SPLITS], row_partition_types=["ROW_SPLITS"]),
    ],
    lambda _, x, default, splits, row_partition_types: _dense(*_ragged(x, splits[0]), default),
)
table.add(
    "RaggedGather",
    lambda d: [case([_SPLITS], d(5), (2, 1, 0, 2), OUTPUT_RAGGED_RANK=1)],
    lambda splits, x, rows, **_: _from_rows([x[splits[0][row] : splits[0][row + 1]] for row in rows]),
    over="Tvalues",
)
table.add(
    "RaggedRange",
    lambda d: [case(d.of((0, 5, 9)), d.of((3, 5, 2)), d.of((1, 1, -3)))],
    lambda *bounds: _from_rows(list(map(np.arange, *bounds))),
)


def _set_operation(a: Any, b: Any, set_operation: str) -> Sparse:
    combine = getattr(set, "difference" if set_operation == "a-b" else set_operation)
    rows = [np.array(sorted(combine(set(x), set(y))), x.dtype) for x, y in zip(a, b, strict=True)]
    return _ragged(*_from_rows(rows)[::-1])


def _sets(places: Array, values: Array, shape: Array) -> list[Array]:
    return [values[places[:, 0] == row] for row in range(shape[0])]


def _set_cases(*are_sparse: bool) -> Any:
    def cases(d: Draw) -> Iterator[Case]:
        members = d.of([b"a", b"b", b"c"] if d.dtype is DType.string else [1, 2, 3])
        sets = [
            (_PLACES[which], members[np.arange(len(_PLACES[which])) % 3], _SHAPE)
            if is_sparse
            else (members[(np.arange(8).reshape(4, 2) + which) % 3],)
            for which, is_sparse in enumerate(are_sparse)
        ]
        return (case(*sets[0], *sets[1], set_operation=name) for name in ("a-b", "intersection", "union"))

    return cases


table.add("DenseToDenseSetOperation", _set_cases(False, False), _set_operation)
table.add(
    "DenseToSparseSetOperation",
    _set_cases(False, True),
    lambda a, *b, **attrs: _set_operation(a, _sets(*b), **attrs),
)
table.add(
    "SparseToSparseSetOperation",
    _set_cases(True, True),
    lambda *xs, **attrs: _set_operation(_sets(*xs[:3]), _sets(*xs[3:]), **attrs),
)
table.add(
    "SetSize", lambda d: [case(*_sparse(d))], lambda *xs: np.array([len(set(row)) for row in _sets(*xs)])
)


def _levenshtein(a: Array, b: Array) -> int:
    costs = list(range(len(b) + 1))
    for row, x in enumerate(a, 1):
        above, costs = costs, [row]
        for column, y in enumerate(b):
            costs.append(min(above[column] + int(x != y), above[column + 1] + 1, costs[-1] + 1))
    return costs[-1]


def _sequences(d: Draw) -> Iterator[Case]:
    splits = int64((0, 3, 7)), int64((0, 4, 6))
    first, second = (_ragged(d(3)[d.indices(3, ends[-1])], ends) for ends in splits)
    return (case(*first, *second, normalize=normalize) for normalize in (False, True))


@table.reference("EditDistance", _sequences, wrt=())
def _edit_distance(*inputs: Array, normalize: bool) -> Array:
    pairs = zip(_sets(*inputs[:3]), _sets(*inputs[3:]), strict=True)
    return np.array([_levenshtein(a, b) / (len(b) if normalize else 1) for a, b in pairs])


def _counted(d: Draw) -> tuple[Array, Array]:
    return d.within(0, 3, 6), int64(())


table.add("DenseCountSparseOutput", lambda d: [case(*_counted(d), binary_output=False)])
table.add("RaggedCountSparseOutput", lambda d: [case(int64((0, 2, 6)), *_counted(d), binary_output=False)])
table.add(
    "SparseCountSparseOutput",
    lambda d: [case(_PLACES[0], d.within(0, 3, 6), _SHAPE, int64(()), binary_output=False)],
)
table.add("SerializeSparse SerializeManySparse", lambda d: [case(*_sparse(d))])
