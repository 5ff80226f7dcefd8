"""A custom device that holds one tensor on each of its component devices, and runs every op on all of them.

With one component it is a plain forwarding device.
"""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from tfconform.binding import Api, CData, Code, Context, EagerOp, Handle, StatusError, ffi, text
from tfconform_checks.capi.building import owned
from tfconform_checks.capi.executors import executor

TASK = "/job:localhost/replica:0/task:0"
CPU0, CPU1 = f"{TASK}/device:CPU:0", f"{TASK}/device:CPU:1"
VERSION = 4  # TFE_CUSTOM_DEVICE_VERSION

# What the library holds opaque pointers to, until it gives them back.
_devices: "dict[CData, ParallelDevice]" = {}
_tensors: dict[CData, list[Handle]] = {}
_numbers = itertools.count(1)


class ParallelDevice:
    def __init__(self, context: Context, components: Sequence[str] = (CPU0,), name: str = "") -> None:
        self.context, self.api, self.components = context, context.api, components
        self.name = name or f"{TASK}/device:CUSTOM:{next(_numbers)}"
        self.calls: list[str] = []  # the names of ops, and of the other callbacks
        self.needs_explicit_placement = False
        self.asynchronous = False

    def register(self, **optional: Callable[..., Any] | None) -> "ParallelDevice":
        """`optional` replaces the callbacks that may be null."""
        callbacks = ffi.new("TFE_CustomDevice *", {"version": VERSION, **_device_callbacks(self.api)})
        for name, function in optional.items():
            ctype = ffi.typeof(getattr(callbacks, name))
            setattr(callbacks, name, self.api.callback(ctype, function) if function else ffi.NULL)
        self.api.checked.TFE_RegisterCustomDevice(
            self.context, callbacks[0], self.name, _lend(_devices, self)
        )
        return self

    def wrap(self, parts: Sequence[Handle]) -> Handle:
        methods = ffi.new(
            "TFE_CustomDeviceTensorHandle *", {"version": VERSION, **_tensor_callbacks(self.api)}
        )
        data, new = _lend(_tensors, list(parts)), self.api.checked.TFE_NewCustomDeviceTensorHandle
        return Handle(self.context, new(self.context, self.name, parts[0].dtype, data, methods[0]))

    def tensor(self, *values: Any) -> Handle:
        """With one value for each component."""
        placed = zip(values, self.components, strict=True)
        return self.wrap([self.context.handle(value).copy_to(device) for value, device in placed])

    def parts(self, handle: Handle) -> list[Handle]:
        """An ordinary tensor stands for itself on every component."""
        if handle.backing_device != self.name:
            return [handle] * len(self.components)
        return list(_tensors[self.api.checked.TFE_TensorHandleDevicePointer(handle)])

    def _copy_in(self, _: CData, tensor: CData) -> CData:
        self.calls.append("copy in")
        return self.tensor(*self.parts(self._share(tensor))).release()

    def _copy_out(self, _: CData, tensor: CData, device: CData) -> CData:
        self.calls.append(f"copy to {text(device)}")
        part, *others = self.parts(self._share(tensor))
        if others:
            raise StatusError("copy", Code.UNIMPLEMENTED, "a parallel tensor has no single value")
        return part.copy_to(text(device)).release()

    def _pack(self, _: CData, handles: CData, count: int) -> CData:
        self.calls.append("pack")
        if count != len(self.components):
            raise StatusError(
                "pack", Code.INVALID_ARGUMENT, f"{count} tensors are not one for each component"
            )
        return self.wrap([self.parts(self._share(handles[index]))[index] for index in range(count)]).release()

    def _execute(self, op: CData, count: CData, outputs: CData) -> None:
        api, checked = self.api, self.api.checked
        if self.needs_explicit_placement and not text(checked.TFE_OpGetDevice(op)):
            raise StatusError("execute", Code.FAILED_PRECONDITION, "place the op on this device explicitly")
        name = text(checked.TFE_OpGetName(op))
        self.calls.append(name)
        assert checked.TFE_OpGetContext(op) == self.context.ptr
        flat = [checked.TFE_OpGetFlatInput(op, index) for index in range(checked.TFE_OpGetFlatInputCount(op))]
        inputs = [self.parts(self._share(handle)) for handle in flat]
        failures: list[StatusError] = []

        def run(component: int) -> list[Handle]:
            with executor(self.context, asynchronous=self.asynchronous), EagerOp(self.context, name) as part:
                try:
                    checked.TFE_OpSetDevice(part, self.components[component])
                    api.TFE_OpAddAttrs(part, api.TFE_OpGetAttrs(op))
                    checked.TFE_OpSetCancellationManager(part, cancellation)
                    for parts in inputs:
                        part.add_input(parts[component])
                    results = part.execute(count[0])
                    self.context.wait()
                except StatusError as error:
                    failures.append(error)
                    api.TFE_CancellationManagerStartCancel(cancellation)
                    return []
            return results

        # A thread for each component, as a collective waits for all of them.
        cancellation = owned(api, "TFE_CancellationManager")
        with cancellation, ThreadPoolExecutor(len(self.components)) as threads:
            results = list(threads.map(run, range(len(self.components))))
        if failures:
            raise min(failures, key=lambda error: error.code is Code.CANCELLED)  # the cause, not its effects
        count[0] = len(results[0])
        for index, parts in enumerate(zip(*results, strict=True)):
            outputs[index] = self.wrap(parts).release()

    def _share(self, borrowed: CData) -> Handle:
        return Handle(self.context, self.api.checked.TFE_TensorHandleCopySharingTensor(borrowed))


def live_tensors() -> int:
    """How many of the devices' tensors the library has yet to deallocate."""
    return len(_tensors)


def _lend(table: dict[CData, Any], value: Any) -> CData:
    pointer = ffi.cast("void *", next(_numbers))
    table[pointer] = value
    return pointer


def _reporting(api: Api, status: CData, failed: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """What the function returns; or `failed`, with its error in the status."""
    try:
        return function(*arguments)
    except StatusError as error:
        api.TF_SetStatus(status, error.code, error.message)
        return failed
    except BaseException:
        api.TF_SetStatus(status, Code.INTERNAL, "the device raised an exception")
        raise


def _callbacks(api: Api, struct: str, **functions: Callable[..., Any]) -> dict[str, CData]:
    fields = dict(ffi.typeof(struct).fields or ())
    return {name: api.callback(fields[name].type, function) for name, function in functions.items()}


@cache
def _device_callbacks(api: Api) -> dict[str, CData]:
    def method(function: Callable[..., Any], failed: Any = ffi.NULL) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            *others, status, device = arguments
            return _reporting(api, status, failed, function, _devices[device], *others)

        return call

    return _callbacks(
        api,
        "TFE_CustomDevice",
        copy_tensor_to_device=method(ParallelDevice._copy_in),
        copy_tensor_from_device=method(ParallelDevice._copy_out),
        pack=method(ParallelDevice._pack),
        execute=method(ParallelDevice._execute, None),
        delete_device=lambda device: _devices.pop(device).calls.append("delete"),
    )


@cache
def _tensor_callbacks(api: Api) -> dict[str, CData]:
    def agreed(data: CData, measure: Callable[[tuple[int, ...]], int]) -> int:
        size, *others = {measure(part.shape) for part in _tensors[data]}
        if others:
            raise StatusError("shape", Code.UNIMPLEMENTED, "the components differ in shape")
        return size

    return _callbacks(
        api,
        "TFE_CustomDeviceTensorHandle",
        num_dims=lambda data, status: _reporting(api, status, -1, agreed, data, len),
        dim=lambda data, axis, status: _reporting(api, status, -1, agreed, data, lambda shape: shape[axis]),
        deallocator=lambda data: _tensors.pop(data).clear(),
    )
