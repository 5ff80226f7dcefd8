"""Memory that a check lends to the library, with a record of how it comes back."""

from typing import Any

import numpy as np

from tfconform.binding import Api, CData, Context, DType, Handle, Tensor, ffi
from tfconform.binding.tensor import aligned_bytes

_TOKEN = 0x5EED  # the deallocator's own argument


class Loan:
    """A copy of `values` that starts `offset` bytes past an aligned address."""

    def __init__(self, api: Api, values: Any, offset: int = 0) -> None:
        self._api, values = api, np.asarray(values)
        self.array = aligned_bytes(values.nbytes, offset).view(values.dtype).reshape(values.shape)
        self.array[...] = values
        self.pointer: CData = ffi.cast("void *", self.array.ctypes.data)
        self._returns: list[tuple[CData, int, CData]] = []
        deallocator = api.callback("void(void *, size_t, void *)", self._take_back)
        self.memory = (self.pointer, self.array.nbytes, deallocator, ffi.cast("void *", _TOKEN))
        self._layout = (DType.of(values.dtype), values.shape, values.ndim)

    def tensor(self) -> Tensor:
        return Tensor(self._api, self._api.TF_NewTensor(*self._layout, *self.memory))

    def handle(self, context: Context, device: str) -> Handle:
        wrap = self._api.checked.TFE_NewTensorHandleFromDeviceMemory
        return Handle(context, wrap(context, device, *self._layout, *self.memory))

    def assert_outstanding(self) -> None:
        assert not self._returns, "the deallocator ran while the memory was still in use"

    def assert_returned(self) -> None:
        assert len(self._returns) == 1, f"the deallocator ran {len(self._returns)} times; it must run once"
        pointer, size, _, token = self.memory
        assert self._returns[0] == (pointer, size, token), (
            f"the deallocator got {self._returns[0]}; required: {(pointer, size, token)}"
        )

    def _take_back(self, pointer: CData, size: int, token: CData) -> None:
        self._returns.append((pointer, size, token))
