"""Small computations over several devices."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from tfconform.binding import Context, DType, Graph, Handle, ffi
from tfconform_checks.capi.building import MATRIX
from tfconform_checks.capi.expect import same

T = TypeVar("T")


def all_reduce(add_op: Callable[..., T], value: Any, merge: str = "Add", **options: Any) -> T:
    """One of the two parts of a collective. `add_op` is a context's `run` or a graph's `op`."""
    size, group = np.int32(2), np.int32(1)
    attrs = {"merge_op": merge, "final_op": "Id", "Nordering_token": 0, **options}
    return add_op("CollectiveReduceV2", value, size, group, np.int32(1), [], **attrs)


def pack(context: Context, handles: Sequence[Handle]) -> Handle:
    count = ffi.new("int *", len(handles))
    return Handle(context, context.api.checked.TFE_CreatePackedTensorHandle(context, list(handles), count))


def assert_multiplies(context: Context, device: str) -> None:
    """The device takes a copy of a matrix, and gives back its square."""
    copy = context.handle(MATRIX).copy_to(device)
    product = context.run("MatMul", copy, copy, device=device)
    assert product.backing_device == device
    same(product, MATRIX @ MATRIX)


def add_packed_sum(context: Context, devices: Sequence[str]) -> str:
    """The name of a new function that reads a packed variable on each device, and adds the values."""
    body = Graph(context.api)
    variable = body.placeholder(DType.resource)
    values = [body.op("ReadVariableOp", variable, dtype=np.float32, device=device) for device in devices]
    context.add_function(body.to_function("packed_sum", [variable], [body.op("AddN", values)]))
    return "packed_sum"
