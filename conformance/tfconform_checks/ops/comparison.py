"""Whether the outputs of one call are right."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops import evidence
from tfconform_checks.ops.cases import Case
from tfconform_checks.ops.dtypes import is_inexact, widen
from tfconform_checks.ops.entries import Op


def fault_in(op: Op, case: Case, outputs: Sequence[Array]) -> str:
    """What is wrong with them, or nothing."""
    if op.reference:
        required = op.required(case)
        if len(outputs) != len(required):
            return f"there are {len(outputs)} outputs; {len(required)} are required"
        for index, (seen, wanted) in enumerate(zip(outputs, required, strict=True)):
            if wanted is not None and (fault := _output_fault(op, case, index, seen, wanted)):
                return f"output {index}{fault}"
    if op.properties:
        inputs, attrs = op.arguments(case)
        precision = next((DType.of(output.dtype) for output in outputs if is_inexact(output)), DType.float64)
        for what, seen, wanted in op.properties(widen(list(outputs)), *inputs, **attrs):
            seen, wanted = np.asarray(seen), np.asarray(wanted)
            allowed = partial(op.tolerance.allowed, precision, wanted, partial(_terms, op, case, 0))
            if fault := difference(seen, wanted, allowed):
                return f"{what}{fault}"
    return ""


def _output_fault(op: Op, case: Case, index: int, seen: Array, required: Array) -> str:
    def allowed() -> Any:
        return op.tolerance.allowed(DType.of(seen.dtype), required, partial(_terms, op, case, index))

    return difference(seen, required, allowed, list(case.arrays) if op.elementwise else ())


def difference(
    seen: Array, required: Array, allowed: Callable[[], Any], operands: Sequence[Array] = ()
) -> str:
    """The first element that is too far off, as the rest of a sentence. `operands` broadcast to `seen`."""
    if seen.shape != required.shape:
        return f" has shape {list(seen.shape)}; {list(required.shape)} is required"
    rounded = required.astype(seen.dtype, copy=False)
    if not seen.dtype.hasobject and seen.tobytes() == rounded.tobytes():
        return ""
    wide, wide_rounded = widen(seen), widen(rounded)
    right, margin = wide == wide_rounded, None
    if is_inexact(seen):
        margin = allowed()
        right |= (np.abs(wide - required) <= margin) & np.isfinite(wide_rounded)
        if not right.all():
            right |= np.isnan(wide) & np.isnan(required)
    if np.all(right):
        return ""
    wrong = np.argwhere(~np.asarray(right))
    place = tuple(wrong[0].tolist())
    found, wanted = evidence.number(seen[place]), evidence.number(rounded[place])
    text = f"{list(place) or ''} is {found}; {wanted} is required"
    if margin is not None and 1e-37 < (width := np.broadcast_to(margin, seen.shape)[place]) < np.inf:
        text += f", within {width:.2g}"
    if operands:
        text += f", for {', '.join(evidence.number(np.broadcast_to(x, seen.shape)[place]) for x in operands)}"
    return f"{text} ({len(wrong)} of {seen.size} elements are wrong)"


def _terms(op: Op, case: Case, index: int) -> tuple[Array, bool]:
    arrays = widen(list(case.arrays))
    magnitudes = case.with_arrays([np.asarray(np.abs(x)) if is_inexact(x) else x for x in arrays])
    total = op.required(magnitudes)[index]
    return np.abs(total), all((x == np.rint(x)).all() for x in arrays if is_inexact(x))
