"""Both ends of a DLPack exchange: a producer of our own, and NumPy's capsules."""

import ctypes
import math
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from tfconform.binding import Api, Array, CData, Context, DType, Handle, Owned, ffi
from tfconform.binding.tensor import aligned_bytes

FUNCTIONS = ("TFE_HandleToDLPack", "TFE_HandleFromDLPack", "TFE_CallDLManagedTensorDeleter")


class TypeCode(IntEnum):
    INT = 0
    UINT = 1
    FLOAT = 2
    OPAQUE_HANDLE = 3
    BFLOAT = 4
    COMPLEX = 5
    BOOL = 6
    FLOAT8_E4M3B11FNUZ = 9
    FLOAT8_E4M3FN = 10
    FLOAT8_E4M3FNUZ = 11
    FLOAT8_E5M2 = 12
    FLOAT8_E5M2FNUZ = 13


class DeviceType(IntEnum):
    CPU = 1
    CUDA = 2
    OPENCL = 4
    VULKAN = 7
    METAL = 8
    ROCM = 10
    EXTENSION = 12


TYPE_CODES = {
    **dict.fromkeys((DType.int8, DType.int16, DType.int32, DType.int64), TypeCode.INT),
    **dict.fromkeys((DType.uint8, DType.uint16, DType.uint32, DType.uint64), TypeCode.UINT),
    **dict.fromkeys((DType.float16, DType.float32, DType.float64), TypeCode.FLOAT),
    **dict.fromkeys((DType.complex64, DType.complex128), TypeCode.COMPLEX),
    DType.bfloat16: TypeCode.BFLOAT,
    DType.bool: TypeCode.BOOL,
}
# DLPack has had these only since 1.1, so a build may refuse them.
OPTIONAL_TYPE_CODES = {DType[code.name.lower()]: code for code in TypeCode if code.name.startswith("FLOAT8")}


def sample(shape: Sequence[int], dtype: DType = DType.float32) -> Array:
    """Aligned values that differ from their neighbours, in both parts of a complex number."""
    counting = np.arange(1, math.prod(shape) + 1).reshape(shape)
    array = aligned_bytes(counting.size * dtype.numpy.itemsize).view(dtype.numpy).reshape(shape)
    array[...] = {"b": counting % 3 == 1, "c": counting * (1 - 2j)}.get(dtype.numpy.kind, counting)
    return array


def compact_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def address(pointer: CData) -> int:
    return int(ffi.cast("uintptr_t", pointer))


class Offer:
    """A DLManagedTensor that describes an array, with null strides, and counts the calls of its deleter."""

    def __init__(self, api: Api, array: Array) -> None:
        self.array, self.deletions = array, 0
        managed: CData = ffi.new("DLManagedTensor *", {"deleter": _counting_deleter(api)})
        self.managed, self.tensor = managed, managed.dl_tensor
        self.tensor.data = ffi.cast("void *", array.ctypes.data)
        self.tensor.device = (DeviceType.CPU, 0)
        dtype = DType.of(array.dtype)
        self.tensor.dtype = ({**TYPE_CODES, **OPTIONAL_TYPE_CODES}[dtype], array.itemsize * 8, 1)
        self.set_shape(array.shape)
        _offers[address(self.managed)] = self

    def set_shape(self, shape: Sequence[int]) -> None:
        self.tensor.shape = self._shape = ffi.new("int64_t[]", shape)
        self.tensor.ndim = len(shape)

    def set_strides(self, strides: Sequence[int]) -> None:
        self.tensor.strides = self._strides = ffi.new("int64_t[]", strides)


# Kept for good, so that a second or late call of a deleter is counted and does no harm.
_offers: dict[int, Offer] = {}


@cache
def _counting_deleter(api: Api) -> CData:
    def count(managed: CData) -> None:
        _offers[address(managed)].deletions += 1

    return api.callback("void(DLManagedTensor *)", count)


def import_tensor(context: Context, managed: CData) -> Handle:
    return Handle(context, context.api.checked.TFE_HandleFromDLPack(managed, context))


def export_tensor(handle: Handle) -> Owned:
    """The DLManagedTensor for a handle. Closing it calls its deleter."""
    api = handle.api
    managed = ffi.cast("DLManagedTensor *", api.checked.TFE_HandleToDLPack(handle))
    return Owned(api, managed, api.TFE_CallDLManagedTensorDeleter)


def read(tensor: CData, dtype: np.dtype[Any]) -> Array:
    """The values of a DLTensor in host memory, by its own shape, strides and offset."""
    shape = [tensor.shape[axis] for axis in range(tensor.ndim)]
    if 0 in shape:
        return np.empty(shape, dtype)
    strides = (
        [tensor.strides[axis] for axis in range(tensor.ndim)] if tensor.strides else compact_strides(shape)
    )
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    memory = ffi.buffer(ffi.cast("char *", tensor.data) + tensor.byte_offset, span * dtype.itemsize)
    return np.ndarray(shape, dtype, bytes(memory), strides=[stride * dtype.itemsize for stride in strides])


def _python_function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


# A capsule keeps the pointer to its name, so the names must last.
_UNUSED, _USED = b"dltensor", b"used_dltensor"
_new_capsule = _python_function(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)
_open_capsule = _python_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
_rename_capsule = _python_function("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)


def from_numpy(context: Context, array: Array) -> Handle:
    """Import what NumPy itself produces. If TensorFlow refuses it, the capsule frees it."""
    capsule = array.__dlpack__()
    handle = import_tensor(context, ffi.cast("void *", _open_capsule(capsule, _UNUSED)))
    _rename_capsule(capsule, _USED)
    return handle


def to_numpy(handle: Handle) -> Array:
    """Let NumPy itself consume an export."""

    class Producer:
        def __dlpack__(self, **_: object) -> Any:
            return _new_capsule(address(export_tensor(handle).release()), _UNUSED, None)

        def __dlpack_device__(self) -> tuple[int, int]:
            return DeviceType.CPU, 0

    return np.from_dlpack(Producer())
