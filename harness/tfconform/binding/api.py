"""A loaded library: traced calls of its C functions, statuses as exceptions, and callbacks."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable
from enum import IntEnum
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn, TypeAlias, cast

from tfconform.binding import declarations
from tfconform.binding._ffi import ffi
from tfconform.targets.model import Library
from tfconform.trace import Trace

CData: TypeAlias = Any  # a cffi pointer, array or struct
CFunction: TypeAlias = Callable[..., Any]


class Code(IntEnum):
    """TF_Code."""

    OK = 0
    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16


class StatusError(Exception):
    """A C function left a status other than OK."""

    def __init__(self, function: str, code: Code, message: str, returned: Any = None) -> None:
        super().__init__(f"{function} gave {code.name}: {message}")
        self.function, self.code, self.message, self.returned = function, code, message, returned


class MissingFunctionError(Exception):
    """The library does not export a function that was called."""


def text(pointer: CData) -> str:
    """A C string as Python text."""
    return cast(bytes, ffi.string(pointer)).decode(errors="backslashreplace")


class Api:
    """Every declared function is an attribute: `api.TF_Dim(tensor, 0)`.

    Beside what cffi takes, an argument may be text, None, an object of this package, or a list of those.
    """

    def __init__(self, addresses: dict[str, int], exported: Iterable[str], trace: Trace) -> None:
        self._addresses, self._trace = addresses, trace
        self._callbacks: list[CData] = []
        self._deferred: list[BaseException] = []
        self._callback_state = threading.local()
        self._declarations = declarations.functions()
        self.on_missing: Callable[[str], NoReturn] = _raise_missing
        # Is given the message of each failed `checked` call, and may raise in place of its StatusError.
        self.on_error: Callable[[str], None] = lambda message: None
        self.exported = {*exported, *addresses}
        self.checked = _Checked(self)
        version = self.TF_Version() if "TF_Version" in addresses else None
        self.version = text(version) if version else ""
        self._declarations = declarations.functions(self.version)

    def __getattr__(self, name: str) -> CFunction:
        if name.startswith("_") or name not in self._declarations:
            raise AttributeError(f"{name} is not a declared function of the C API")
        function = self._bind(name) if name in self._addresses else lambda *_: self.on_missing(name)
        setattr(self, name, function)
        return function

    def require(self, *names: str) -> None:
        """Stop now, not inside a callback or a clean-up, if one of these functions is absent."""
        for name in names:
            if name not in self._addresses:
                self.on_missing(name)

    def function_type(self, name: str) -> Any:
        """The cffi type of a function, as this release declares it."""
        return ffi.typeof(self._declarations[name].pointer_type)

    def callback(self, ctype: Any, function: CFunction) -> CData:
        """A C function pointer that lasts as long as the process.

        If `function` raises, C gets zero, and the exception is raised by the next call outside a callback.
        """
        state = self._callback_state

        def enter(*arguments: Any) -> Any:
            outer, state.inside = getattr(state, "inside", False), True
            try:
                return function(*arguments)
            finally:
                state.inside = outer

        pointer = ffi.callback(ctype, enter, onerror=self._on_callback_error)
        self._callbacks.append(pointer)
        return pointer

    def defer(self, error: BaseException) -> None:
        """Keep an exception that cannot be raised where it happened."""
        self._deferred.append(error)

    def raise_deferred(self) -> None:
        if self._deferred and not getattr(self._callback_state, "inside", False):
            first = self._deferred[0]
            self._deferred.clear()
            raise first

    def _on_callback_error(self, kind: object, error: BaseException, traceback: TracebackType) -> None:
        self.defer(error.with_traceback(traceback))

    def _bind(self, name: str) -> CFunction:
        function = ffi.cast(self.function_type(name), self._addresses[name])
        record, deferred = self._trace.call_recorder(name), self._deferred

        def call(*arguments: Any) -> Any:
            __tracebackhide__ = True
            record()
            try:
                result = function(*arguments)
            except TypeError:
                # cffi refused an argument before making the call. Converting only now keeps plain calls fast.
                result = function(*map(_to_c, arguments))
            if deferred:
                self.raise_deferred()
            return result

        return call


class _Checked:
    """The same functions without their status argument; a status other than OK raises StatusError."""

    def __init__(self, api: Api) -> None:
        self._api = api
        # Statuses that still hold OK. Each call takes its own, as threads and callbacks may overlap.
        self._spare: list[CData] = []

    def __getattr__(self, name: str) -> CFunction:
        api, spare, function = self._api, self._spare, getattr(self._api, name)
        parameters = api.function_type(name).args
        if ffi.typeof("TF_Status *") not in parameters:
            raise AttributeError(f"{name} takes no status; call api.{name}")
        position, get_code = parameters.index(ffi.typeof("TF_Status *")), api.TF_GetCode

        def call(*arguments: Any) -> Any:
            __tracebackhide__ = True
            try:
                status = spare.pop()
            except IndexError:
                status = api.TF_NewStatus()
            result = function(*arguments[:position], status, *arguments[position:])
            if code := get_code(status):
                message = text(api.TF_Message(status))
                api.TF_DeleteStatus(status)
                api.on_error(message)
                raise StatusError(name, Code(code), message, result)
            spare.append(status)
            return result

        setattr(self, name, call)
        return call


def load(library: Library, trace: Trace) -> Api:
    """Load the library, starting no thread. Raises OSError if the system refuses."""
    if sys.platform == "win32":
        for folder in {Path(file).parent for file in (library.path, *library.files)}:
            os.add_dll_directory(str(folder))
    modules = [ctypes.CDLL(library.path)]
    if sys.platform == "win32":  # elsewhere a look-up in a library searches its dependencies too
        modules += map(ctypes.CDLL, library.files[1:])
    found = {name: _address(modules, library.symbols.get(name, name)) for name in declarations.forms()}
    return Api({name: address for name, address in found.items() if address}, library.symbols, trace)


def _address(modules: list[ctypes.CDLL], symbol: str) -> int:
    for module in modules:
        try:
            return ctypes.addressof(ctypes.c_char.in_dll(module, symbol))
        except ValueError:
            continue
    return 0


def _raise_missing(name: str) -> NoReturn:
    raise MissingFunctionError(f"the library does not export {name}")


def _to_c(value: Any) -> Any:
    if value is None:
        return ffi.NULL
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, list | tuple):
        items = map(_to_c, value)
        return [ffi.new("char[]", item) if isinstance(item, bytes) else item for item in items]
    return value if isinstance(value, ffi.CData) else getattr(value, "ptr", value)
