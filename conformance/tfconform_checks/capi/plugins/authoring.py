"""Ops and kernels written in Python and registered through the C API."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tfconform.binding import Api, Array, CData, Code, Status, Tensor, ffi
from tfconform.binding.objects import read_bytes

SHAPE_FUNCTION = "void(TF_ShapeInferenceContext *, TF_Status *)"
CREATE = "void *(TF_OpKernelConstruction *)"
COMPUTE = "void(void *, TF_OpKernelContext *)"
DELETE = "void(void *)"
MOMENT = 0.05  # seconds in which something that must not happen is given its chance

_numbers = itertools.count()


def new_op_name() -> str:
    return f"PluginOp{next(_numbers)}"


def op_builder(
    api: Api, name: str, inputs: Sequence[str] = (), outputs: Sequence[str] = (), attrs: Sequence[str] = ()
) -> CData:
    builder = api.TF_NewOpDefinitionBuilder(name)
    for spec in inputs:
        api.TF_OpDefinitionBuilderAddInput(builder, spec)
    for spec in outputs:
        api.TF_OpDefinitionBuilderAddOutput(builder, spec)
    for spec in attrs:
        api.TF_OpDefinitionBuilderAddAttr(builder, spec)
    return builder


def define_op(
    api: Api,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    attrs: Sequence[str] = (),
    shape_function: Callable[[CData, CData], None] | None = None,
) -> str:
    """The name of a new op. It is stateful, so that no optimiser folds or merges it."""
    name = new_op_name()
    builder = op_builder(api, name, inputs, outputs, attrs)
    infer = api.callback(SHAPE_FUNCTION, shape_function or api.TF_ShapeInferenceContextSetUnknownShape)
    api.TF_OpDefinitionBuilderSetShapeInferenceFunction(builder, infer)
    api.TF_OpDefinitionBuilderSetIsStateful(builder, True)
    api.checked.TF_RegisterOpDefinition(builder)
    return name


@dataclass(frozen=True)
class Kernel:
    """A TF_OpKernelContext, valid while its compute function runs."""

    api: Api
    ptr: CData

    def input(self, index: int) -> Tensor:
        return returned_tensor(self.api, self.api.checked.TF_GetInput, self, index)

    def set_output(self, index: int, value: Any) -> None:
        self.api.checked.TF_SetOutput(self, index, Tensor.of(self.api, value))

    def fail(self, code: Code, message: str) -> None:
        report_failure(self.api, self.api.TF_OpKernelContext_Failure, self, code, message)


Compute = Callable[[Kernel], None]


def compute_function(api: Api, compute: Compute) -> CData:
    def call(_: CData, context: CData) -> None:
        kernel = Kernel(api, context)
        try:
            compute(kernel)
        except BaseException:
            kernel.fail(Code.INTERNAL, "the kernel raised an exception")  # or its missing outputs are read
            raise

    return api.callback(COMPUTE, call)


def kernel_builder(api: Api, op: str, compute: Compute, device_type: str = "CPU") -> CData:
    return api.TF_NewKernelBuilder(op, device_type, None, compute_function(api, compute), None)


def define_kernel(
    api: Api,
    compute: Compute,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    attrs: Sequence[str] = (),
    device_type: str = "CPU",
) -> str:
    """The name of a new op that has this kernel."""
    op = define_op(api, inputs, outputs, attrs)
    api.checked.TF_RegisterKernelBuilder(op, kernel_builder(api, op, compute, device_type))
    return op


def failure(api: Api, code: Code, message: str) -> Status:
    status = Status(api)
    api.TF_SetStatus(status, code, message)
    return status


def report_failure(api: Api, function: Callable[..., None], subject: Any, code: Code, message: str) -> None:
    """Call a function whose status is its input."""
    status = failure(api, code, message)
    function(subject, status)
    assert (status.code, status.message) == (code, message), (
        "the function changed the status that it was given"
    )


def returned_tensor(api: Api, function: Callable[..., None], *arguments: Any) -> Tensor:
    """The tensor that a function writes to the pointer that follows these arguments."""
    result = ffi.new("TF_Tensor **")
    function(*arguments, result)
    return Tensor(api, result[0])


def fill(tensor: Tensor, values: Array) -> None:
    """Overwrite a tensor's memory."""
    assert (tensor.dtype.numpy, tensor.shape) == (values.dtype, values.shape)
    if values.size:
        ffi.memmove(tensor.api.TF_TensorData(tensor), values.tobytes(), values.nbytes)


def viewed(view: CData) -> str:
    """A TF_StringView as text."""
    return read_bytes(view.data, view.len).decode()


def packed_strings(function: Callable[..., None], *arguments: Any, count: int, size: int) -> list[bytes]:
    """The strings that a function packs into `size` bytes of the caller's storage."""
    values, lengths, storage = ffi.new("char *[]", count), ffi.new("size_t[]", count), ffi.new("char[]", size)
    function(*arguments, values, lengths, count, storage, size)
    return [read_bytes(value, length) for value, length in zip(values, lengths, strict=True)]
