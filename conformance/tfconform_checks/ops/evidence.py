"""Calls and values as the text of a finding."""

from functools import cache
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case
from tfconform_checks.ops.dtypes import widen

_ELEMENTS_SHOWN = 36


def outline(case: Case) -> str:
    """The inputs' types and shapes, and the attributes: cheap enough to note before every call."""
    inputs = ", ".join([_type_and_shape(value) for value in case.inputs])
    attrs = ", ".join([f"{name}={value}" for name, value in case.attrs.items()])
    return f"{inputs}; {attrs}" if attrs and inputs else inputs or attrs


def inputs_in_full(case: Case) -> str:
    return "\n".join(f"input {position}: {values(array)}" for position, array in enumerate(case.arrays))


def values(array: Array) -> str:
    if array.size <= _ELEMENTS_SHOWN:
        return _nested(array)
    return f"{_nested(array.ravel()[: _ELEMENTS_SHOWN // 3])[:-1]}, ...] ({array.size} elements)"


def number(value: Any) -> str:
    """With the digits that its own precision needs."""
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    if array.dtype in (np.float32, np.complex64):
        return str(array[()])
    return repr(widen(array).item())


def _nested(array: Any) -> str:
    if not isinstance(array, np.ndarray) or array.ndim == 0:
        return number(array)
    return f"[{', '.join(map(_nested, array))}]"


def _type_and_shape(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_type_and_shape, value))})"
    return _array_outline(value.dtype, value.shape)


@cache
def _array_outline(dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    return f"{DType.of(dtype)}[{','.join(map(str, shape))}]"
