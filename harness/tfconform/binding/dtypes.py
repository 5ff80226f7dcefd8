"""TensorFlow's data types, and the NumPy type that holds each."""

from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np


class DType(IntEnum):
    """TF_DataType, under NumPy's names."""

    float32 = 1
    float64 = 2
    int32 = 3
    uint8 = 4
    int16 = 5
    int8 = 6
    string = 7
    complex64 = 8
    int64 = 9
    bool = 10
    qint8 = 11
    quint8 = 12
    qint32 = 13
    bfloat16 = 14
    qint16 = 15
    quint16 = 16
    uint16 = 17
    complex128 = 18
    float16 = 19
    resource = 20
    variant = 21
    uint32 = 22
    uint64 = 23
    float8_e5m2 = 24
    float8_e4m3fn = 25
    float8_e4m3fnuz = 26
    float8_e4m3b11fnuz = 27
    float8_e5m2fnuz = 28
    int4 = 29
    uint4 = 30
    int2 = 31
    uint2 = 32
    float4_e2m1fn = 33
    float8_e8m0fnu = 34

    @classmethod
    def _missing_(cls, value: object) -> "DType | None":
        """Reference types, and those of a later release, still get a name."""
        if not isinstance(value, int):
            return None
        unlisted = int.__new__(cls, value)
        unlisted._name_, unlisted._value_ = f"dtype_{value}", value
        return unlisted

    def __str__(self) -> str:
        return self.name

    def __format__(self, specification: str) -> str:
        return format(self.name, specification)

    @classmethod
    def of(cls, dtype: Any) -> "DType":
        """From a TF_DataType number, or anything that NumPy takes as a dtype."""
        if isinstance(dtype, int):
            return cls(dtype)
        return _from_numpy(np.dtype(dtype))

    @property
    def numpy(self) -> np.dtype[Any]:
        """Strings are `bytes` in an object array. A quantised type is a record with one integer field."""
        return _to_numpy(self)


# Those whose values an array can hold.
VALUE_DTYPES = tuple(dtype for dtype in DType if dtype not in (DType.resource, DType.variant))


@cache
def _to_numpy(dtype: DType) -> np.dtype[Any]:
    name = dtype.name
    if dtype not in VALUE_DTYPES:
        raise TypeError(f"NumPy has no type for {name}")
    if name.startswith("q"):
        return np.dtype([(name, name[1:])])
    if dtype is DType.string or hasattr(np, name):
        return np.dtype(object if dtype is DType.string else name)
    import ml_dtypes  # slow to load, and most checks do not need it

    scalar_type: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar_type)


@cache
def _from_numpy(dtype: np.dtype[Any]) -> DType:
    if dtype.kind in "OSU":
        return DType.string
    return DType[dtype.names[0] if dtype.names else dtype.name]
