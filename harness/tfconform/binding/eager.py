"""Eager contexts, tensor handles and op execution."""

from collections.abc import Sequence
from typing import Any

from tfconform.binding import protos, registry
from tfconform.binding._ffi import ffi
from tfconform.binding.api import Api, CData, text
from tfconform.binding.attributes import Shape
from tfconform.binding.dtypes import DType
from tfconform.binding.graph import Function
from tfconform.binding.objects import Owned, device_names, sized
from tfconform.binding.tensor import Array, Tensor


class Context(Owned):
    """A TFE_Context. With no `config` it has two CPU devices. Closing it closes its handles and ops."""

    def __init__(
        self, api: Api, *, asynchronous: bool = False, config: Any = None, placement_policy: int | None = None
    ) -> None:
        config = protos.ConfigProto(device_count={"CPU": 2}) if config is None else config
        with Owned(api, api.TFE_NewContextOptions(), api.TFE_DeleteContextOptions) as options:
            api.checked.TFE_ContextOptionsSetConfig(options.ptr, *sized(config))
            api.TFE_ContextOptionsSetAsync(options.ptr, asynchronous)
            if placement_policy is not None:
                api.TFE_ContextOptionsSetDevicePlacementPolicy(options.ptr, placement_policy)
            super().__init__(api, api.checked.TFE_NewContext(options.ptr), api.TFE_DeleteContext)
        self.functions: dict[str, registry.Signature] = {}

    @property
    def devices(self) -> list[str]:
        return device_names(self.api, self.api.checked.TFE_ContextListDevices(self.ptr))

    def handle(self, value: Any, dtype: Any = None) -> "Handle":
        """A copy of an array, on the host. A handle is returned as it is."""
        if isinstance(value, Handle):
            return value
        with Tensor.of(self.api, value, dtype) as tensor:
            return Handle(self, self.api.checked.TFE_NewTensorHandle(tensor.ptr))

    def op(self, op: str, /, *inputs: Any, device: str = "", **attrs: Any) -> "EagerOp":
        """An op or function, ready to execute. An input is a handle, an array, or a list of those."""
        prepared = EagerOp(self, op)
        if device:
            self.api.checked.TFE_OpSetDevice(prepared.ptr, device.encode())
        for name, value in attrs.items():
            prepared.set_attr(name, value)
        for value, is_list in prepared.signature.inputs(inputs):
            if is_list:
                prepared.add_input_list(value)
            else:
                prepared.add_input(value)
        return prepared

    def execute(self, op: str, /, *inputs: Any, device: str = "", **attrs: Any) -> "list[Handle]":
        """All the outputs of an op."""
        with self.op(op, *inputs, device=device, **attrs) as prepared:
            return prepared.execute()

    def run(self, op: str, /, *inputs: Any, device: str = "", **attrs: Any) -> "Handle":
        """The only output of an op."""
        (output,) = self.execute(op, *inputs, device=device, **attrs)
        return output

    def add_function(self, function: Function) -> None:
        self.api.checked.TFE_ContextAddFunction(self.ptr, function.ptr)
        self.functions[function.name] = registry.Signature(function.definition.signature)

    def wait(self) -> None:
        """Wait for this thread's pending ops, and raise the error of one that failed."""
        with self._executor() as executor:
            self.api.checked.TFE_ExecutorWaitForAllPendingNodes(executor.ptr)

    def clear_error(self) -> None:
        with self._executor() as executor:
            self.api.TFE_ExecutorClearError(executor.ptr)

    def _executor(self) -> Owned:
        return Owned(
            self.api, self.api.TFE_ContextGetExecutorForThread(self.ptr), self.api.TFE_DeleteExecutor
        )


class Handle(Owned):
    def __init__(self, context: Context, ptr: CData) -> None:
        super().__init__(context.api, ptr, context.api.TFE_DeleteTensorHandle, context)
        self.context = context

    @property
    def dtype(self) -> DType:
        return DType(self.api.TFE_TensorHandleDataType(self.ptr))

    @property
    def shape(self) -> tuple[int, ...]:
        checked, ptr = self.api.checked, self.ptr
        rank = checked.TFE_TensorHandleNumDims(ptr)
        return tuple([checked.TFE_TensorHandleDim(ptr, axis) for axis in range(rank)])

    @property
    def device(self) -> str:
        """The full name of the device whose op made it."""
        return text(self.api.checked.TFE_TensorHandleDeviceName(self.ptr))

    @property
    def backing_device(self) -> str:
        """The full name of the device whose memory holds it."""
        return text(self.api.checked.TFE_TensorHandleBackingDeviceName(self.ptr))

    def resolve(self) -> Tensor:
        return Tensor(self.api, self.api.checked.TFE_TensorHandleResolve(self.ptr))

    def numpy(self) -> Array:
        with self.resolve() as tensor:
            return tensor.numpy()

    def copy_to(self, device: str) -> "Handle":
        copy = self.api.checked.TFE_TensorHandleCopyToDevice(self.ptr, self.context.ptr, device.encode())
        return Handle(self.context, copy)


class EagerOp(Owned):
    def __init__(self, context: Context, name: str) -> None:
        api = context.api
        super().__init__(api, api.checked.TFE_NewOp(context.ptr, name.encode()), api.TFE_DeleteOp, context)
        self.context, self.name = context, name

    @property
    def signature(self) -> registry.Signature:
        return self.context.functions.get(self.name) or registry.signature(self.api, self.name)

    def set_attr(self, name: str, value: Any) -> None:
        data = self.signature.serialised(name, value)
        self.api.checked.TFE_OpSetAttrValueProto(self.ptr, name.encode(), data, len(data))

    def add_input(self, value: Any) -> None:
        handle = self.context.handle(value)
        self.api.checked.TFE_OpAddInput(self.ptr, handle.ptr)

    def add_input_list(self, values: Sequence[Any]) -> None:
        handles = [self.context.handle(value) for value in values]
        self.api.checked.TFE_OpAddInputList(self.ptr, [handle.ptr for handle in handles], len(handles))

    def execute(self, capacity: int | None = None) -> list[Handle]:
        """`capacity` is the room for outputs; by default, what the signature calls for."""
        checked = self.api.checked
        if capacity is None:
            signature = self.signature
            capacity = signature.single_outputs
            for name in signature.list_outputs:
                capacity += checked.TFE_OpGetOutputLength(self.ptr, name.encode())
        outputs, count = ffi.new("TFE_TensorHandle *[]", capacity), ffi.new("int *", capacity)
        checked.TFE_Execute(self.ptr, outputs, count)
        return [Handle(self.context, outputs[index]) for index in range(count[0])]

    def infer_shapes(self, shapes: Sequence[Shape], values: Sequence[Any] = ()) -> list[Shape]:
        """TFE_InferShapes. `values` has an array for each constant input, and None for the others."""
        api = self.api
        tensors = [None if value is None else Tensor.of(api, value) for value in values]
        inferred = ffi.new("TF_ShapeAndTypeList **")
        api.checked.TFE_InferShapes(
            self, shape_list(api, shapes), tensors or None, None, None, inferred, None
        )
        with Owned(api, inferred[0], api.TF_DeleteShapeAndTypeList) as result:
            return [shape_of(result.ptr.items[index]) for index in range(result.ptr.num_items)]


def shape_list(api: Api, shapes: Sequence[Shape]) -> Owned:
    """A TF_ShapeAndTypeList."""
    native = Owned(api, api.TF_NewShapeAndTypeList(len(shapes)), api.TF_DeleteShapeAndTypeList)
    for index, shape in enumerate(shapes):
        if shape is None:
            api.TF_ShapeAndTypeListSetUnknownShape(native.ptr, index)
        else:
            api.TF_ShapeAndTypeListSetShape(native.ptr, index, shape, len(shape))
    return native


def shape_of(item: CData) -> Shape:
    """Of a TF_ShapeAndType."""
    return None if item.num_dims < 0 else tuple(item.dims[axis] for axis in range(item.num_dims))
