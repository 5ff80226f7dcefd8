"""Special functions. This is the only family that needs SciPy, which is slow to import."""

import math
from collections.abc import Callable, Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.table._patterns import binary, unary
from tfconform_checks.ops.tolerances import CANCELLING, ELEMENTARY, SPECIAL

table = Table(elementwise=True)
_THREADED = 3001


def scipy(name: str) -> Reference:
    def call(*arguments: Array) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*arguments)

    return call


def _within(low: float, high: float) -> Cases:
    """Outside its domain, and at its poles, each library has a convention of its own."""
    return unary((low, high), decades=None, points=(), corners=False, large=_THREADED)


def _pairs(first: tuple[float, float], second: tuple[float, float]) -> Cases:
    return binary(first, second, corners=False, large=_THREADED)


def _polygamma(d: Draw) -> Iterator[Case]:
    for shape in ((3,), (), (67,)):
        yield case(d.choice((0, 1, 2, 3), *shape), d.within(0.3, 9, *shape))


def _betainc(d: Draw) -> Iterator[Case]:
    for a, b, x in (((3,), (3,), (3,)), ((), (), ()), ((), (2, 3), ()), ((67,), (67,), (67,))):
        yield case(d.within(0.3, 6, *a), d.within(0.3, 6, *b), d.within(0, 1, *x))


def _from_math(function: Callable[[float], float]) -> Reference:
    """For the ops that have gradients, so that their check does not wait for SciPy."""
    return np.vectorize(function, [float])


def _log_gamma(x: float) -> float:
    return math.inf if x <= 0 and x % 1 == 0 else math.lgamma(x)


_normal_quantile = _from_math(NormalDist().inv_cdf)


def _igamma_by_a(a: Array, x: Array) -> Any:
    """The series P(a, x) = sum of exp(-x) x^(a+k) / gamma(a+k+1), differentiated term by term."""
    power, x = a[..., None] + np.arange(60), x[..., None]
    terms = np.exp(power * np.log(x) - x - scipy("gammaln")(power + 1))
    return (terms * (np.log(x) - scipy("digamma")(power + 1))).sum(-1)


def _gamma_sample_by_a(a: Array, x: Array) -> Any:
    return -_igamma_by_a(a, x) / np.exp((a - 1) * np.log(x) - x - scipy("gammaln")(a))


table.add("Erf", unary(large=_THREADED), _from_math(math.erf), ELEMENTARY)
table.add("Erfc", unary(large=_THREADED), _from_math(math.erfc), CANCELLING)
table.add("Erfinv", _within(-0.95, 0.95), lambda x: _normal_quantile((x + 1) / 2) / math.sqrt(2), SPECIAL)
table.add("Ndtri", _within(0.001, 0.999), _normal_quantile, SPECIAL)
table.add("Lgamma", unary((0.05, 30), decades=None, large=_THREADED), _from_math(_log_gamma), SPECIAL)
table.add("Digamma", _within(0.05, 30), scipy("digamma"), SPECIAL)
table.add("Dawsn", _within(-9, 9), scipy("dawsn"), SPECIAL)
table.add("Expint", _within(0.05, 20), scipy("expi"), SPECIAL)
table.add("Spence", _within(0, 9), scipy("spence"), SPECIAL)
table.add("FresnelSin", _within(-4, 4), lambda x: scipy("fresnel")(x)[0], SPECIAL)
table.add("FresnelCos", _within(-4, 4), lambda x: scipy("fresnel")(x)[1], SPECIAL)
for kind in ("I0", "I0e", "I1", "I1e", "J0", "J1"):
    table.add(f"Bessel{kind}", _within(-10, 10), scipy(kind.lower()), SPECIAL)
for kind in ("K0", "K0e", "K1", "K1e", "Y0", "Y1"):
    table.add(f"Bessel{kind}", _within(0.05, 10), scipy(kind.lower()), SPECIAL)

table.add("Igamma", _pairs((0.3, 6), (0.05, 9)), scipy("gammainc"), SPECIAL)
table.add("Igammac", _pairs((0.3, 6), (0.05, 9)), scipy("gammaincc"), SPECIAL)
table.add("Zeta", _pairs((1.3, 6), (0.3, 6)), scipy("zeta"), SPECIAL)
table.add("Polygamma", _polygamma, lambda n, x: scipy("polygamma")(n.astype(int), x), SPECIAL)
table.add("Betainc", _betainc, scipy("betainc"), SPECIAL)
_SERIES = binary((0.5, 5), (0.1, 5), corners=False, large=301)
table.add("IgammaGradA", _SERIES, _igamma_by_a, SPECIAL)
table.add("RandomGammaGrad", _SERIES, _gamma_sample_by_a, SPECIAL)
