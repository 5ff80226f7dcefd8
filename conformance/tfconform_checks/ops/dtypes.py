"""Every dtype as the plain NumPy numbers that references compute with."""

from functools import cache
from typing import Any

import numpy as np

from tfconform.binding import Array, DType


@cache
def wide_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Double precision for floats. Integers keep their width, so that NumPy wraps where TensorFlow does."""
    if dtype.names:
        return dtype[0]
    if "float" in dtype.name or dtype.kind == "c":
        return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)
    if dtype.kind == "V":  # integers of under 8 bits
        return np.dtype(np.uint8 if dtype.name.startswith("u") else np.int8)
    return dtype


def widen(value: Any) -> Any:
    """An array, or a list of arrays, in its wide type."""
    if isinstance(value, list):
        return [widen(item) for item in value]
    return value.astype(wide_type(value.dtype), copy=False)


def is_inexact(value: Any) -> bool:
    """Whether an array, or the first of a list, holds floating-point or complex numbers."""
    if isinstance(value, list):
        return bool(value) and is_inexact(value[0])
    return wide_type(value.dtype).kind in "fc"


@cache
def limits(dtype: DType) -> Any:
    """As `np.finfo` or `np.iinfo`."""
    import ml_dtypes

    native = dtype.numpy
    describe: Any = ml_dtypes.finfo if wide_type(native).kind in "fc" else ml_dtypes.iinfo
    return describe(native[0] if native.names else native)


def zeros(shape: Any, like: Array) -> Array:
    """The zero of a string is the empty one."""
    return np.full(shape, b"" if like.dtype.hasobject else 0, like.dtype)
