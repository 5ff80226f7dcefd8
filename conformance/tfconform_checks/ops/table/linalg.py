"""Solvers and decompositions. Every matrix has a condition number of about 3 or less."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Attrs, Case, Cases, Draw, case
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import flags, with_attrs
from tfconform_checks.ops.tolerances import FACTORED, SUM

table = Table()
Evidence = Iterator[tuple[str, Any, Any]]
Matrices = Callable[..., Array]  # takes a Draw, then a shape
_SQUARE = ((2, 2), (1, 1), (2, 3, 3), (19, 19))
_BLOCKED = (67, 67)
_OBLONG = ((3, 2), (2, 3), (2, 4, 4), (19, 17))


def _adjoint(a: Array) -> Array:
    return a.mT.conj()


def _dominant(d: Draw, *shape: int) -> Any:
    """Twice the identity, plus noise whose norm is about 1."""
    wide = d.other(DType.complex128 if d.is_complex else DType.float64)
    return 2 * np.eye(shape[-2], shape[-1]) + wide(*shape) / (5 * max(shape[-2:]) ** 0.5)


def _general(d: Draw, *shape: int) -> Array:
    """Its rows are out of order, so that a solver must pivot."""
    return d.of(np.roll(_dominant(d, *shape), 1, -2))


def _near_identity(d: Draw, *shape: int) -> Array:
    return d.of(_dominant(d, *shape) / 2)


def _positive_definite(d: Draw, *shape: int) -> Array:
    a = _dominant(d, *shape)
    return d.of((a + _adjoint(a)) / 2)


def _matrices(matrices: Matrices, shapes: tuple[tuple[int, ...], ...] = _SQUARE, columns: int = 0) -> Cases:
    """With `columns`, each case has a right-hand side too."""

    def cases(d: Draw) -> Iterator[Case]:
        for shape in (*shapes, *([_BLOCKED] if d.large and not d.is_narrow else []), (0, 2, 2)):
            sides = [d(*shape[:-1], columns)] if columns else []
            yield case(matrices(d, *shape), *sides).at("empty" if 0 in shape else "")

    return cases


def _identity_like(a: Array) -> Array:
    return np.broadcast_to(np.eye(a.shape[-1]), (*a.shape[:-2], a.shape[-1], a.shape[-1]))


def _solve(a: Array, b: Array, adjoint: bool = False) -> Array:
    return np.linalg.solve(_adjoint(a) if adjoint else a, b)


def _solve_triangular(a: Array, b: Array, lower: bool = True, adjoint: bool = False) -> Array:
    return _solve(np.tril(a) if lower else np.triu(a), b, adjoint)


_TRIANGLES: tuple[Attrs, ...] = ({}, {"lower": False}, {"adjoint": True}, {"lower": False, "adjoint": True})
table.add("MatrixDeterminant", _matrices(_near_identity), np.linalg.det, FACTORED)
table.add("LogMatrixDeterminant", _matrices(_general), lambda a: tuple(np.linalg.slogdet(a)), FACTORED)
table.add("Cholesky", _matrices(_positive_definite), np.linalg.cholesky, FACTORED)
table.add(
    "MatrixInverse",
    with_attrs(_matrices(_general), *flags("adjoint")),
    lambda a, **attrs: _solve(a, _identity_like(a), **attrs),
    FACTORED,
)
table.add("MatrixSolve", with_attrs(_matrices(_general, columns=2), *flags("adjoint")), _solve, FACTORED)
table.add(
    "MatrixTriangularSolve",
    with_attrs(_matrices(_near_identity, columns=2), *_TRIANGLES),
    _solve_triangular,
    FACTORED,
)


def _least_squares_cases(d: Draw) -> Iterator[Case]:
    for shape in _OBLONG:
        for penalty, attrs in ((0.0, {}), (0.5, {}), (0.5, {"fast": False})):
            yield case(d.of(_dominant(d, *shape)), d(*shape[:-1], 2), np.float64(penalty), **attrs)


@table.reference("MatrixSolveLs", _least_squares_cases, FACTORED)
def _least_squares(a: Array, b: Array, penalty: Array, fast: bool = True) -> Any:
    """The slow method ignores the penalty."""
    if fast and penalty:
        return np.linalg.solve(_adjoint(a) @ a + penalty * _identity_like(a), _adjoint(a) @ b)
    return np.linalg.pinv(a) @ b


def _banded_cases(d: Draw) -> Iterator[Case]:
    for attrs in _TRIANGLES:
        bands = d.within(-0.3, 0.3, 2, 3, 5)
        bands[:, 0 if attrs.get("lower", True) else -1] = d.within(3, 4, 2, 5)
        yield case(bands, d(2, 5, 2), **attrs)


@table.reference("BandedTriangularSolve", _banded_cases, FACTORED)
def _solve_banded(bands: Array, b: Array, lower: bool = True, adjoint: bool = False) -> Array:
    """Each band holds the element of row i at place i."""
    count, size = bands.shape[-2:]
    highest = 0 if lower else count - 1
    a = sum(bands[..., band, :, None] * np.eye(size, k=highest - band) for band in range(count))
    return _solve(np.asarray(a), b, adjoint)


def _tridiagonal(diagonals: Array) -> Any:
    return sum(diagonals[..., band, :, None] * np.eye(diagonals.shape[-1], k=1 - band) for band in range(3))


def _tridiagonal_systems(d: Draw) -> Iterator[Case]:
    for shape in ((4,), (1,), (2, 19)):
        diagonals = np.stack([d.within(*ends, *shape) for ends in ((-1, 1), (7, 9), (-1, 1))], -2)
        yield from (case(diagonals, d(*shape, 2), **attrs) for attrs in ({}, {"partial_pivoting": False}))
    yield case(d.of([[2, 0], [0, 1], [0, 3]]), d(2, 2))  # the first pivot is zero


table.add("TridiagonalSolve", _tridiagonal_systems, lambda a, b, **_: _solve(_tridiagonal(a), b), FACTORED)
table.add(
    "TridiagonalMatMul",
    lambda d: [case(d(2, 1, size), d(2, 1, size), d(2, 1, size), d(2, size, 3)) for size in (4, 19)],
    lambda *xs: _tridiagonal(np.concatenate(xs[:3], -2)) @ xs[3],
    SUM,
)


def _cholesky_gradient_cases(d: Draw) -> Iterator[Case]:
    for shape in ((3, 3), (2, 19, 19)):
        yield case(np.tril(_near_identity(d, *shape)), np.tril(d(*shape)))


@table.reference("CholeskyGrad", _cholesky_gradient_cases, FACTORED)
def _cholesky_gradient(factor: Array, dy: Array) -> Any:
    inverse, middle = np.linalg.inv(factor), np.tril(factor.mT @ dy)
    gradient = inverse.mT @ (middle - middle * _identity_like(middle) / 2) @ inverse
    return (gradient + gradient.mT) / 2


def _orthonormal(name: str, q: Array) -> tuple[str, Any, Any]:
    return f"adjoint({name}) @ {name}", _adjoint(q) @ q, _identity_like(q)


def _left_out(vectors: Array) -> tuple[str, Any, Any]:
    return "whether the vectors were left out", vectors.ndim < 2, True


def _qr(outputs: list[Array], a: Array, full_matrices: bool = False) -> Evidence:
    q, r = outputs
    yield "the shape of q", q.shape[-2:], (a.shape[-2], a.shape[-2] if full_matrices else min(a.shape[-2:]))
    yield "q @ r", q @ r, a
    yield "r", r, np.triu(r)
    yield _orthonormal("q", q)


def _svd(outputs: list[Array], a: Array, compute_uv: bool = True, full_matrices: bool = False) -> Evidence:
    s, u, v = outputs
    yield "s", s, np.linalg.svd(a, compute_uv=False)
    if compute_uv:
        rank = s.shape[-1]
        yield (
            "the widths of u and v",
            (u.shape[-1], v.shape[-1]),
            a.shape[-2:] if full_matrices else (rank, rank),
        )
        yield "u @ diag(s) @ adjoint(v)", u[..., :rank] * s[..., None, :] @ _adjoint(v[..., :rank]), a
        yield _orthonormal("u", u)
        yield _orthonormal("v", v)
    else:
        yield _left_out(u)


def _lu(outputs: list[Array], a: Array) -> Evidence:
    packed, order = outputs
    lower = np.tril(packed, -1) + _identity_like(a)
    yield "the sorted permutation", np.sort(order), np.broadcast_to(np.arange(a.shape[-1]), a.shape[:-1])
    yield "l @ u", lower @ np.triu(packed), np.take_along_axis(a, order[..., None], -2)


def _hermitian_eigen(outputs: list[Array], a: Array, compute_v: bool = True) -> Evidence:
    values, v = outputs
    yield "the eigenvalues", values, np.linalg.eigvalsh(a)
    if compute_v:
        yield "a @ v", a @ v, v * values[..., None, :]
        yield _orthonormal("v", v)
    else:
        yield _left_out(v)


def _eigen(outputs: list[Array], a: Array, compute_v: bool = True) -> Evidence:
    values, v = outputs
    yield "the mean eigenvalue", values.mean(-1), np.trace(a, axis1=-2, axis2=-1) / a.shape[-1]
    yield (
        "the mean squared eigenvalue",
        (values**2).mean(-1),
        np.trace(a @ a, axis1=-2, axis2=-1) / a.shape[-1],
    )
    if compute_v:
        yield "a @ v", a @ v, v * values[..., None, :]
        yield "the norms of the eigenvectors", np.linalg.norm(v, axis=-2), np.ones(values.shape)
    else:
        yield _left_out(v)


def _eigen_cases(d: Draw) -> Any:
    result = DType.complex64 if d.dtype in (DType.float32, DType.complex64) else DType.complex128
    return with_attrs(_matrices(_general), {"Tout": result}, {"Tout": result, "compute_v": False})(d)


def _square_root(outputs: list[Array], a: Array) -> Evidence:
    yield "the square of the root", outputs[0] @ outputs[0], a
    yield "the root is the principal one", (np.linalg.eigvals(outputs[0]).real > 0).all(), True


def _logarithm(outputs: list[Array], a: Array) -> Evidence:
    exponential = term = _identity_like(a)
    for power in range(1, 30):
        term = term @ outputs[0] / power
        exponential = exponential + term
    yield "the exponential of the logarithm", exponential, a


for name, cases, properties in (
    ("Qr", with_attrs(_matrices(_general, _OBLONG), *flags("full_matrices")), _qr),
    ("Svd", with_attrs(_matrices(_general, _OBLONG), *flags("full_matrices"), {"compute_uv": False}), _svd),
    ("Lu", _matrices(_general), _lu),
    (
        "SelfAdjointEigV2",
        with_attrs(_matrices(_positive_definite), {}, {"compute_v": False}),
        _hermitian_eigen,
    ),
    ("Eig", _eigen_cases, _eigen),
    ("MatrixSquareRoot", _matrices(_near_identity), _square_root),
    ("MatrixLogarithm", _matrices(_near_identity), _logarithm),
):
    table.add(name, cases, None, FACTORED, properties=properties)
