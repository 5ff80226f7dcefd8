"""How far a result may lie from its reference. docs/ops.md gives the analysis behind each figure."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.dtypes import limits


class Scale(Enum):
    """What an error is measured against."""

    VALUE = "the value"
    VALUE_OR_ONE = "the value, or 1 if that is more"
    TERMS = "the sum of the terms' magnitudes"
    LARGEST = "the largest value, or 1 if that is more"


@dataclass(frozen=True)
class Tolerance:
    """Multiples of the dtype's machine epsilon. Integers, booleans and strings are always exact."""

    epsilons: float
    narrow: float  # for floats of 16 bits or fewer, which kernels widen to float32 for each step
    scale: Scale = Scale.VALUE
    complex: float = 0  # if more than `epsilons`; the error is measured against the modulus
    complex_scale: Scale | None = None  # if not `scale`
    single: bool = False  # the op is defined to compute in float32, whatever its dtype
    whole_sums_are_exact: bool = False

    def allowed(self, dtype: DType, required: Array, terms: Callable[[], tuple[Array, bool]]) -> Any:
        """`terms` gives the reference of the inputs' magnitudes, and whether they are all whole numbers."""
        held = limits(dtype)
        epsilon = max(float(held.eps), _SINGLE_EPSILON if self.single else 0)
        count = self.narrow if held.bits < 32 else self.epsilons
        basis = self.scale
        if required.dtype.kind == "c":
            count, basis = max(count, self.complex), self.complex_scale or basis
        scale: Any = np.abs(required)
        if basis is Scale.VALUE_OR_ONE:
            scale = np.maximum(scale, 1)
        elif basis is Scale.LARGEST:
            scale = scale.max(initial=1, where=np.isfinite(scale))
        elif basis is Scale.TERMS:
            scale, whole = terms()
            if whole and self.whole_sums_are_exact and held.bits < 32:
                scale = np.where(scale * epsilon <= 2, scale * _SINGLE_EPSILON / epsilon, scale)
        # Kernels run with subnormal results flushed to zero.
        return count * epsilon * scale + min(float(held.tiny), _SINGLE_TINY if count == 0 else 1)


_SINGLE_EPSILON, _SINGLE_TINY = 2.0**-23, 2.0**-126

EXACT = Tolerance(0, 0)
ARITHMETIC = Tolerance(0, 0, complex=4)
FEW_STEPS = Tolerance(4, 3, complex=8)
ELEMENTARY = Tolerance(8, 2, complex=32, complex_scale=Scale.VALUE_OR_ONE)
CANCELLING = Tolerance(16, 4, Scale.VALUE_OR_ONE, complex=32)
AMPLIFIED = Tolerance(64, 8, complex=128)
SPECIAL = Tolerance(256, 2, Scale.VALUE_OR_ONE)
SUM = Tolerance(8, 4, Scale.TERMS, whole_sums_are_exact=True)
WEIGHTED_SUM = Tolerance(8, 4, Scale.TERMS)
NORMWISE = Tolerance(64, 8, Scale.LARGEST)
FACTORED = Tolerance(256, 16, Scale.LARGEST)
IN_SINGLE = Tolerance(128, 4, Scale.LARGEST, single=True)
