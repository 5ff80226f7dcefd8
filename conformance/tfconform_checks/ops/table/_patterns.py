"""Cases that several families share."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.dtypes import limits

Range = tuple[float, float] | None

# Whole vectors of up to 64 lanes, their unrolled loops, and a tail.
VECTORS_AND_TAIL = 263
_CORNER_LENGTH = 71
# Eigen splits work between threads only when its estimate of the cost is high enough.
THREADED_IF_CHEAP, THREADED_IF_COSTLY = 270_007, 30_011

_BROADCASTS = (
    ((), ()),
    ((3,), (3,)),
    ((), (19,)),
    ((19,), ()),
    ((3, 1), (1, 4)),
    ((3, 17), (17,)),
    ((2, 1, 3), (4, 1)),
    ((2, 1, 2, 1, 3), (3, 1, 2, 1)),
    ((VECTORS_AND_TAIL,), (VECTORS_AND_TAIL,)),
)


def special_values(d: Draw) -> dict[str, Sequence[Any]]:
    """By corner. What complex functions do at such points is left to each C++ library."""
    if d.is_integer:
        held = limits(d.dtype)
        return {"limits": (held.min, held.max, 0, 1, -1 if d.is_signed else held.max - 1)}
    if d.is_float:
        return {"zeros": (0.0, -0.0), "NaN": (np.nan,), "infinities": (np.inf, -np.inf)}
    return {}


def repeated(d: Draw, values: Sequence[Any]) -> Array:
    """Long enough that each value meets both the vector loop and its tail."""
    return d.of((list(values) * _CORNER_LENGTH)[: max(_CORNER_LENGTH, len(values))])


def drawn(d: Draw, domain: Range) -> Callable[..., Array]:
    return (lambda *shape: d.within(*domain, *shape)) if domain else d


def unary(
    domain: Range = None,
    *,
    decades: tuple[int, int] | None = (-4, 4),
    points: Sequence[float] = (-1, 1),
    corners: bool = True,
    large: int = THREADED_IF_COSTLY,
    **attrs: Any,
) -> Cases:
    """Every magnitude between the powers of ten in `decades` is tried, and so are the exact `points`."""

    def cases(d: Draw) -> Iterator[Case]:
        draw = drawn(d, domain)
        for shape in ((3,), (), (2, 3, 5), (VECTORS_AND_TAIL,), *([(large,)] if d.large else [])):
            yield case(draw(*shape), **attrs)
        yield case(draw(0, 3), **attrs).at("empty")
        if d.is_float and decades:
            magnitudes = np.logspace(*decades, _CORNER_LENGTH) * 1.03
            yield case(d.of([magnitudes, -magnitudes]), **attrs).at("wide range")
        if d.is_float and points:
            yield case(repeated(d, points), **attrs).at("exact points")
        for corner, values in special_values(d).items() if corners else ():
            yield case(repeated(d, values), **attrs).at(corner)

    return cases


def binary(
    left: Range = None,
    right: Range = None,
    *,
    corners: bool = True,
    broadcasts: bool = True,
    large: int = THREADED_IF_COSTLY,
    keep: Callable[[Draw, Any, Any], Any] | None = None,
    **attrs: Any,
) -> Cases:
    """`keep` says which pairs of operands have a defined result; in the others the right one becomes 1."""

    def cases(d: Draw) -> Iterator[Case]:
        def pair(x: Array, y: Array) -> Case:
            if keep:
                kept = keep(d, x, y)
                y = np.where(kept if np.shape(kept) == y.shape else keep(d, d.of(1), y), y, d.of(1))
            return case(x, y, **attrs)

        first, second = drawn(d, left), drawn(d, right)
        for x_shape, y_shape in (*_BROADCASTS, *([((large,), (large,))] if d.large else [])):
            if broadcasts or x_shape == y_shape:
                yield pair(first(*x_shape), second(*y_shape))
        yield pair(first(0, 3), second(3) if broadcasts else second(0, 3)).at("empty")
        for corner, values in special_values(d).items() if corners else ():
            others = (*values, 3, *([-3] if d.is_signed else []))
            pairs = [both for both in itertools.product(others, repeat=2) if set(both) & set(values)]
            xs, ys = zip(*pairs, strict=True)
            yield pair(repeated(d, xs), repeated(d, ys)).at(corner)

    return cases


def joined(*patterns: Cases) -> Cases:
    return lambda d: itertools.chain.from_iterable(pattern(d) for pattern in patterns)


def with_attrs(pattern: Cases, *choices: dict[str, Any]) -> Cases:
    """Each case of the pattern, with each choice of attributes."""
    return lambda d: [
        each._replace(attrs={**each.attrs, **attrs}) for each in pattern(d) for attrs in choices
    ]


def tensors(*shapes: tuple[int, ...], **attrs: Any) -> Cases:
    """One case for each shape of an op's only input."""
    return lambda d: [case(d(*shape), **attrs).at("empty" if 0 in shape else "") for shape in shapes]


def flags(*names: str) -> Iterator[dict[str, bool]]:
    """Every setting of some boolean attributes. False is left to the op's default."""
    for values in itertools.product((False, True), repeat=len(names)):
        yield {name: True for name, value in zip(names, values, strict=True) if value}
