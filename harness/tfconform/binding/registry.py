"""The ops and kernels that a library has registered."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from tfconform.binding import protos
from tfconform.binding.api import Api
from tfconform.binding.attributes import attr_value
from tfconform.binding.dtypes import DType
from tfconform.binding.objects import Buffer, Owned, fetch_message


class Signature:
    """What calling an op or a function needs from its OpDef, read once."""

    def __init__(self, definition: Any) -> None:
        self.definition = definition
        self.attr_kinds: dict[str, str] = {attr.name: attr.type for attr in definition.attr}
        self.input_is_list = [_is_list(arg) for arg in definition.input_arg]
        self.list_outputs: list[str] = [arg.name for arg in definition.output_arg if _is_list(arg)]
        self.single_outputs = len(definition.output_arg) - len(self.list_outputs)

    def inputs(self, values: Sequence[Any]) -> Iterator[tuple[Any, bool]]:
        """Each value, and whether the op takes a list there. A wrong count is the library's to refuse."""
        return zip(values, self.input_is_list + [False] * len(values), strict=False)

    def allows(self, attr: str, dtype: int) -> bool:
        """Some kernels are registered for dtypes that their op does not allow, and can never run."""
        allowed = [each.allowed_values.list.type for each in self.definition.attr if each.name == attr]
        return not any(allowed) or dtype in allowed[0]

    def serialised(self, name: str, value: Any) -> bytes:
        data: bytes = attr_value(value, self.attr_kinds.get(name, "")).SerializeToString()
        return data


@cache
def signature(api: Api, op: str) -> Signature:
    """Raises StatusError if there is no such op."""
    with Owned(api, api.TF_NewGraph(), api.TF_DeleteGraph) as graph:
        return Signature(
            fetch_message(api, protos.OpDef, api.checked.TF_GraphGetOpDef, graph.ptr, op.encode())
        )


def op_defs(api: Api) -> dict[str, Any]:
    """Every registered OpDef, by name."""
    with Buffer(api, api.TF_GetAllOpList()) as buffer:
        return {op.name: op for op in buffer.parse(protos.OpList).op}


def all_kernels(api: Api) -> Sequence[Any]:
    """Every registered KernelDef."""
    with Buffer(api, api.checked.TF_GetAllRegisteredKernels()) as buffer:
        return list(buffer.parse(protos.KernelList).kernel)


def kernels_for(api: Api, op: str) -> Sequence[Any]:
    with Buffer(api, api.checked.TF_GetRegisteredKernelsForOp(op.encode())) as buffer:
        return list(buffer.parse(protos.KernelList).kernel)


def kernel_dtypes(api: Api, op: str, device_type: str = "CPU", attr: str = "T") -> list[DType]:
    """The values of a type attribute that the op's ordinary (unlabelled) kernels name, and it allows."""
    found = {
        dtype
        for kernel in kernels_for(api, op)
        if kernel.device_type == device_type and not kernel.label
        for constraint in kernel.constraint
        if constraint.name == attr
        for dtype in constraint.allowed_values.list.type
    }
    return [DType(dtype) for dtype in sorted(found) if signature(api, op).allows(attr, dtype)]


def _is_list(arg: Any) -> bool:
    return bool(arg.number_attr or arg.type_list_attr)
