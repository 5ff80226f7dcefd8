"""Elementwise functions of one tensor, and activations."""

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import THREADED_IF_CHEAP, binary, joined, unary
from tfconform_checks.ops.tolerances import ARITHMETIC, CANCELLING, ELEMENTARY, FEW_STEPS

table = Table(elementwise=True)
ANY, POSITIVE, UNIT = unary(), unary((0.05, 9)), unary((-0.95, 0.95))
HALVES = unary(points=(-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.499))
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805
DEFAULT_LEAK = float(np.float32(0.2))


def sigmoid(x: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-x))
    return result


def _part_of_complex(d: Draw) -> Cases:
    return unary(Tout=DType.float32 if d.dtype is DType.complex64 else DType.float64)


def _small_results(zero: float) -> Cases:
    """Where only a relative limit sees an error: near 0, and where reducing the argument cancels digits."""
    offsets = np.logspace(-3, -0.5, 67)
    return lambda d: [case(d.of(offsets)), case(d.of(zero - offsets)).at("near a zero")] if d.is_float else []


def _across_poles(d: Draw) -> list[Case]:
    return [each.at("across poles") for each in ANY(d) if not each.corner]


def _population_count(x: Array) -> Array:
    count: Array = np.bitwise_count(x.view(f"u{x.itemsize}"))
    return count


table.add("Abs", ANY, np.abs)
table.add("Neg", unary(large=THREADED_IF_CHEAP), np.negative)
table.add("Sign", ANY, np.sign, ARITHMETIC)
table.add("Square", ANY, np.square, ARITHMETIC)
table.add("Floor", HALVES, np.floor)
table.add("Ceil", HALVES, np.ceil)
table.add("Rint Round", HALVES, lambda x: np.rint(x) if x.dtype.kind == "f" else x)
table.add("IsNan", ANY, np.isnan)
table.add("IsInf", ANY, np.isinf)
table.add("IsFinite", ANY, np.isfinite)
table.add("LogicalNot", ANY, np.logical_not)
table.add("Invert", ANY, np.invert)
table.add("PopulationCount", joined(ANY, lambda d: [case(d.bits(67))]), _population_count)
table.add("Conj", ANY, np.conj)
table.add("Real", lambda d: _part_of_complex(d)(d), np.real)
table.add("Imag", lambda d: _part_of_complex(d)(d), np.imag)
table.add("Angle", lambda d: _part_of_complex(d)(d), np.angle, ELEMENTARY)
table.add("ComplexAbs", lambda d: _part_of_complex(d)(d), np.abs, FEW_STEPS)

table.add("Reciprocal Inv", ANY, lambda x: 1 / x, FEW_STEPS)
table.add("Sqrt", POSITIVE, np.sqrt, FEW_STEPS)
table.add("Rsqrt", POSITIVE, lambda x: 1 / np.sqrt(x), ELEMENTARY)
table.add("Exp", ANY, np.exp, ELEMENTARY)
table.add("Expm1", ANY, np.expm1, ELEMENTARY)
table.add("Log", POSITIVE, np.log, ELEMENTARY)
table.add("Log1p", unary((-0.9, 9)), np.log1p, ELEMENTARY)
for name, wave, zero in (("Sin", np.sin, np.pi), ("Cos", np.cos, np.pi / 2)):
    table.add(name, ANY, wave, CANCELLING)
    table.add(name, _small_results(zero), wave, ELEMENTARY)
table.add("Tan", joined(unary((-1.2, 1.2)), _across_poles), np.tan, ELEMENTARY)
table.add("Asin", UNIT, np.arcsin, ELEMENTARY)
table.add("Acos", UNIT, np.arccos, ELEMENTARY)
table.add("Atan", ANY, np.arctan, ELEMENTARY)
table.add("Sinh", ANY, np.sinh, ELEMENTARY)
table.add("Cosh", ANY, np.cosh, ELEMENTARY)
table.add("Tanh", ANY, np.tanh, ELEMENTARY)
table.add("Asinh", ANY, np.arcsinh, ELEMENTARY)
table.add("Acosh", unary((1.05, 9)), np.arccosh, ELEMENTARY)
table.add("Atanh", UNIT, np.arctanh, ELEMENTARY)

table.add("Sigmoid", ANY, sigmoid, CANCELLING)
table.add("Softplus", ANY, lambda x: np.logaddexp(x, 0), CANCELLING)
table.add("Softsign", unary(corners=False), lambda x: x / (1 + np.abs(x)), FEW_STEPS)
table.add("Relu", ANY, lambda x: np.maximum(x, 0))
table.add("Relu6", unary((-3, 9)), lambda x: np.clip(x, 0, 6))
table.add("Elu", ANY, lambda x: np.where(x < 0, np.expm1(x), x), CANCELLING)
table.add("Selu", ANY, lambda x: SELU_SCALE * np.where(x < 0, SELU_ALPHA * np.expm1(x), x), CANCELLING)
table.add(
    "LeakyRelu",
    joined(ANY, lambda d: [case(d(19), alpha=alpha) for alpha in (0.125, 1.5, -0.5)]),
    lambda x, alpha=DEFAULT_LEAK: np.where(x > 0, x, alpha * x),
    FEW_STEPS,
)


def _backward(first: tuple[float, float] | None = None, second: tuple[float, float] | None = None) -> Cases:
    return binary(first, second, corners=False, broadcasts=False)


table.add("ReciprocalGrad InvGrad", _backward(), lambda y, dy: -dy * np.conj(y) ** 2, FEW_STEPS)
table.add("SqrtGrad", _backward((0.1, 4)), lambda y, dy: dy / (2 * np.conj(y)), FEW_STEPS)
table.add("RsqrtGrad", _backward((0.1, 4)), lambda y, dy: -dy * np.conj(y) ** 3 / 2, FEW_STEPS)
table.add("SigmoidGrad", _backward((0, 1)), lambda y, dy: dy * y * (1 - y), CANCELLING)
table.add("TanhGrad", _backward((-1, 1)), lambda y, dy: dy * (1 - y * y), CANCELLING)
table.add("SoftplusGrad", _backward(), lambda dy, x: dy * sigmoid(x), CANCELLING)
table.add("SoftsignGrad", _backward(), lambda dy, x: dy / (1 + np.abs(x)) ** 2, FEW_STEPS)
table.add("ReluGrad", _backward(), lambda dy, x: dy * (x > 0))
table.add("Relu6Grad", _backward(None, (-3, 9)), lambda dy, x: dy * ((x > 0) & (x < 6)))
table.add("EluGrad", _backward(None, (-1, 2)), lambda dy, y: dy * np.where(y < 0, y + 1, 1), FEW_STEPS)
table.add(
    "SeluGrad",
    _backward(None, (-1.7, 2)),
    lambda dy, y: dy * np.where(y < 0, y + SELU_SCALE * SELU_ALPHA, SELU_SCALE),
    CANCELLING,
)
table.add(
    "LeakyReluGrad",
    joined(_backward(), lambda d: [case(d(19), d(19), alpha=0.125)]),
    lambda dy, x, alpha=DEFAULT_LEAK: np.where(x > 0, dy, alpha * dy),
    FEW_STEPS,
)
