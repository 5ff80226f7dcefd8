"""Ownership of C objects, and the two that every part of the API uses: statuses and buffers."""

from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from tfconform.binding._ffi import ffi
from tfconform.binding.api import Api, CData, CFunction, Code, StatusError, text

if TYPE_CHECKING:
    from typing_extensions import Self


class Owned:
    """A C object that is deleted once: by `close`, at the end of a `with`, or when nothing refers to it.

    An object with a parent keeps that parent alive, and is closed before it.
    """

    _ptr: CData = None
    _children: "WeakSet[Owned] | None" = None

    def __init__(self, api: Api, ptr: CData, delete: CFunction, parent: "Owned | None" = None) -> None:
        if not ptr:
            raise ValueError(f"the library returned a null {ffi.typeof(ptr).cname} and reported no error")
        self.api, self._ptr, self._delete, self._parent = api, ptr, delete, parent
        if parent is not None:
            if parent._children is None:
                parent._children = WeakSet()
            parent._children.add(self)

    @property
    def ptr(self) -> CData:
        if self._ptr is None:
            raise ValueError(f"this {type(self).__name__} is closed")
        return self._ptr

    def release(self) -> CData:
        """Give up the pointer, to a function that takes it over."""
        ptr, self._ptr = self.ptr, None
        return ptr

    def close(self) -> None:
        if self._ptr is not None:
            if self._children:
                for child in list(self._children):
                    child.close()
            ptr, self._ptr = self._ptr, None
            self._delete(ptr)

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        try:
            self.close()
        except BaseException as error:  # Python would only print it
            self.api.defer(error)


class Status(Owned):
    """For a test that looks at a status itself; `api.checked` needs none."""

    def __init__(self, api: Api) -> None:
        super().__init__(api, api.TF_NewStatus(), api.TF_DeleteStatus)

    @property
    def code(self) -> Code:
        return Code(self.api.TF_GetCode(self.ptr))

    @property
    def message(self) -> str:
        return text(self.api.TF_Message(self.ptr))

    def check(self, function: str = "the call") -> None:
        if self.code is not Code.OK:
            raise StatusError(function, self.code, self.message)


class Buffer(Owned):
    """A TF_Buffer: an empty one for the library to fill, or the owner of one that it returned."""

    def __init__(self, api: Api, ptr: CData = None) -> None:
        super().__init__(api, api.TF_NewBuffer() if ptr is None else ptr, api.TF_DeleteBuffer)

    @classmethod
    def of(cls, api: Api, content: Any) -> "Buffer":
        """A copy of bytes, or of a serialised message."""
        return cls(api, api.TF_NewBufferFromString(*sized(content)))

    def read(self) -> bytes:
        return read_bytes(self.ptr.data, self.ptr.length)

    def parse(self, message_type: Any) -> Any:
        return message_type.FromString(self.read())


def sized(content: Any) -> tuple[bytes, int]:
    """Bytes or a message as a pointer and a length: `api.checked.TF_SetConfig(options, *sized(config))`."""
    data = content if isinstance(content, bytes) else content.SerializeToString()
    return data, len(data)


def read_bytes(pointer: CData, length: int) -> bytes:
    return bytes(ffi.buffer(pointer, length)) if length else b""


def fetch_message(api: Api, message_type: Any, function: CFunction, *arguments: Any) -> Any:
    """The message that a function writes to the buffer that follows these arguments."""
    with Buffer(api) as buffer:
        function(*arguments, buffer.ptr)
        return buffer.parse(message_type)


def device_names(api: Api, device_list: CData) -> list[str]:
    """The names in a TF_DeviceList, which this deletes."""
    with Owned(api, device_list, api.TF_DeleteDeviceList):
        count = api.TF_DeviceListCount(device_list)
        return [text(api.checked.TF_DeviceListName(device_list, index)) for index in range(count)]
