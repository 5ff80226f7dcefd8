"""TF_Tensor to and from NumPy."""

import math
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfconform.binding._ffi import ffi
from tfconform.binding.api import Api, CData
from tfconform.binding.dtypes import DType
from tfconform.binding.objects import Owned, read_bytes

Array: TypeAlias = NDArray[Any]

ALIGNMENT = 64  # of every buffer that TensorFlow allocates
_STRING_BYTES = ffi.sizeof("TF_TString")
_string_storage: dict[CData, Array] = {}  # by address, until the library gives it back


class Tensor(Owned):
    def __init__(self, api: Api, ptr: CData) -> None:
        super().__init__(api, ptr, api.TF_DeleteTensor)

    @classmethod
    def of(cls, api: Api, value: Any, dtype: Any = None) -> "Tensor":
        """A copy of an array, or of anything that NumPy makes one from."""
        array = as_array(value, dtype)
        if array.dtype.hasobject:
            return cls(api, _new_string_tensor(api, array))
        data = array.tobytes()
        tensor = cls(api, api.TF_AllocateTensor(DType.of(array.dtype), array.shape, array.ndim, len(data)))
        if data:
            ffi.memmove(api.TF_TensorData(tensor.ptr), data, len(data))
        return tensor

    @property
    def dtype(self) -> DType:
        return DType(self.api.TF_TensorType(self.ptr))

    @property
    def shape(self) -> tuple[int, ...]:
        api, ptr = self.api, self.ptr
        return tuple([api.TF_Dim(ptr, axis) for axis in range(api.TF_NumDims(ptr))])

    def numpy(self) -> Array:
        """A copy of the values."""
        api, ptr, shape, dtype = self.api, self.ptr, self.shape, self.dtype.numpy
        size = math.prod(shape) * (_STRING_BYTES if dtype.hasobject else dtype.itemsize)
        if (held := api.TF_TensorByteSize(ptr)) < size:
            raise ValueError(f"a {self.dtype} tensor of shape {list(shape)} holds {held} bytes, not {size}")
        array = np.empty(shape, dtype)
        if dtype.hasobject:
            strings = ffi.cast("TF_TString *", api.TF_TensorData(ptr))
            for index in range(array.size):
                string = strings + index
                array.flat[index] = read_bytes(
                    api.TF_StringGetDataPointer(string), api.TF_StringGetSize(string)
                )
        elif size:
            ffi.memmove(array.reshape(-1).view(np.uint8).data, api.TF_TensorData(ptr), size)
        return array


def as_array(value: Any, dtype: Any = None) -> Array:
    """As `np.asarray`, but text becomes `bytes` objects, which keep their trailing zeros."""
    array = np.asarray(value, None if dtype is None else DType.of(dtype).numpy)
    if array.dtype.kind not in "OSU":
        return array
    strings = np.array(value, object)
    for index, item in enumerate(strings.flat):
        strings.flat[index] = item.encode() if isinstance(item, str) else item
    return strings


def aligned_bytes(size: int, offset: int = 0) -> Array:
    """Zeroed memory that starts `offset` bytes past a multiple of TensorFlow's alignment."""
    block = np.zeros(size + offset + ALIGNMENT, np.uint8)
    start = -block.ctypes.data % ALIGNMENT + offset
    return block[start : start + size]


def _new_string_tensor(api: Api, array: Array) -> CData:
    # TF_AllocateTensor would never free the strings, so the tensor gets memory and a deallocator of ours.
    size = array.size * _STRING_BYTES
    storage = aligned_bytes(size + 1)  # an empty array has no address of its own
    strings = ffi.cast("TF_TString *", storage.ctypes.data)
    _string_storage[strings] = storage
    for index, item in enumerate(array.flat):
        api.TF_StringInit(strings + index)
        api.TF_StringCopy(strings + index, item, len(item))
    deallocator = _string_deallocator(api)
    return api.TF_NewTensor(DType.string, array.shape, array.ndim, strings, size, deallocator, ffi.NULL)


@cache
def _string_deallocator(api: Api) -> CData:
    def deallocate(data: CData, size: int, _: CData) -> None:
        strings = ffi.cast("TF_TString *", data)
        for index in range(size // _STRING_BYTES):
            api.TF_StringDealloc(strings + index)
        del _string_storage[strings]

    return api.callback("void(void *, size_t, void *)", deallocate)
