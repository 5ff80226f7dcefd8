"""A library's registries as compact JSON, for results.json and for comparing two builds."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from tfconform.binding.attributes import python_value
from tfconform.binding.dtypes import DType

# By op, then by device type: kernels, each the dtypes that it allows for every attribute that it constrains.
Kernels: TypeAlias = dict[str, dict[str, list[dict[str, list[str]]]]]


def describe_ops(op_defs: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By op: `inputs`, `outputs` and `attrs`, and where they apply `stateful` and `deprecated`.

    An argument has a `name`, and those of `type`, `type_attr`, `number_attr`, `type_list_attr` and `is_ref`
    that are set. `attrs` maps a name to its `type` and any `default`, `allowed` and `minimum`.
    """
    return {name: _describe_op(op_defs[name]) for name in sorted(op_defs)}


def describe_kernels(kernel_defs: Iterable[Any]) -> Kernels:
    """A labelled kernel is listed under `DEVICE:label`.

    Kernels that differ only in their first attribute become one entry, which loses nothing.
    """
    merged: dict[tuple[str, str, str, tuple[Any, ...]], set[int]] = {}
    for kernel in kernel_defs:
        constraints = sorted([(each.name, *each.allowed_values.list.type) for each in kernel.constraint])
        first, *dtypes = constraints[0] if constraints else ("",)
        device = f"{kernel.device_type}:{kernel.label}" if kernel.label else kernel.device_type
        merged.setdefault((kernel.op, device, first, tuple(constraints[1:])), set()).update(dtypes)

    described: Kernels = {}
    for (op, device, first, others), first_dtypes in sorted(merged.items()):
        constraints = [(first, *sorted(first_dtypes)), *others] if first else []
        entry = {attr: [DType(dtype).name for dtype in dtypes] for attr, *dtypes in constraints}
        described.setdefault(op, {}).setdefault(device, []).append(entry)
    return described


def _describe_op(op: Any) -> dict[str, Any]:
    described: dict[str, Any] = {
        "inputs": [_describe_argument(argument) for argument in op.input_arg],
        "outputs": [_describe_argument(argument) for argument in op.output_arg],
        "attrs": {attr.name: _describe_attr(attr) for attr in op.attr},
    }
    if op.is_stateful:
        described["stateful"] = True
    if op.HasField("deprecation"):
        described["deprecated"] = op.deprecation.version
    return described


def _describe_argument(argument: Any) -> dict[str, Any]:
    fields = {field.name: value for field, value in argument.ListFields() if field.name != "description"}
    return {**fields, "type": DType(argument.type).name} if argument.type else fields


def _describe_attr(attr: Any) -> dict[str, Any]:
    described = {"type": attr.type}
    if attr.HasField("default_value"):
        described["default"] = _as_json(python_value(attr.default_value))
    if attr.HasField("allowed_values"):
        described["allowed"] = _as_json(python_value(attr.allowed_values))
    if attr.has_minimum:
        described["minimum"] = attr.minimum
    return described


def _as_json(value: Any) -> Any:
    if isinstance(value, DType):
        return value.name
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return " ".join(str(value).split())
