"""What a build's own registries say about one op: the dtypes to run, and the types of its outputs."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from tfconform.binding import Api, DType, StatusError, registry
from tfconform.binding.dtypes import VALUE_DTYPES
from tfconform_checks.ops.cases import Case
from tfconform_checks.ops.entries import Op

# The first that an op supports is its main dtype. A kernel that names no dtype is run on these.
_USUAL = tuple(
    DType[name]
    for name in (
        *("float32", "float64", "int32", "int64", "complex64", "complex128", "float16", "bfloat16"),
        *("uint8", "int8", "int16", "uint16", "uint32", "uint64", "bool", "string"),
    )
)
_IN_ORDER = (*_USUAL, *(dtype for dtype in VALUE_DTYPES if dtype not in _USUAL))


@cache
def kernel_defs(api: Api) -> dict[str, list[Any]]:
    """By op. Asking for one op's kernels makes the library walk them all, so they are read once."""
    by_op: dict[str, list[Any]] = {}
    for kernel in registry.all_kernels(api):
        by_op.setdefault(kernel.op, []).append(kernel)
    return by_op


class Kernels:
    def __init__(self, api: Api, op: Op, device_type: str) -> None:
        """Raises StatusError if the op is not registered."""
        self.definition = registry.signature(api, op.name).definition
        attrs = self.definition.attr
        self._default_types = {
            attr.name: DType(attr.default_value.type) for attr in attrs if attr.default_value.HasField("type")
        }
        self._attr_names = {attr.name for attr in attrs}
        self._allowed = {
            attr.name: set(attr.allowed_values.list.type) for attr in attrs if attr.type == "type"
        }
        self._input_attrs = [arg.type_attr for arg in self.definition.input_arg]
        self._outputs = [(arg.type and DType(arg.type), arg.type_attr) for arg in self.definition.output_arg]
        self._has_list_output = bool(registry.signature(api, op.name).list_outputs)
        self._swept = op.over or ("T" if "T" in self._allowed else next(iter(self._allowed), ""))
        self._index_attrs = {
            name
            for name, allowed in self._allowed.items()
            if name != self._swept and {DType.int32, DType.int64} <= allowed and DType.float32 not in allowed
        }
        self._constraints = [
            {each.name: set(each.allowed_values.list.type) for each in kernel.constraint}
            for kernel in kernel_defs(api).get(op.name, ())
            if kernel.device_type == device_type and not kernel.label
        ]
        self._resolved: dict[tuple[Any, ...], dict[str, DType] | None] = {}

    @classmethod
    def find(cls, api: Api, op: Op, device_type: str) -> "Kernels | None":
        """None if there is nothing to run. Another check says whether the build ought to have the op."""
        if op.name not in kernel_defs(api):
            return None
        try:
            kernels = cls(api, op, device_type)
        except StatusError:
            return None
        return kernels if kernels.dtypes else None

    @property
    def dtypes(self) -> list[DType]:
        if not self._constraints:
            return []
        if not self._swept:
            arguments = (*self.definition.input_arg, *self.definition.output_arg)
            return [next((DType(arg.type) for arg in arguments if arg.type), DType.float32)]
        allowed = self._allowed[self._swept]
        named = set().union(*(each.get(self._swept, allowed or _USUAL) for each in self._constraints))
        return [dtype for dtype in _IN_ORDER if dtype in named and (dtype in allowed or not allowed)]

    def runnable(self, cases: Iterable[Case]) -> list[Case]:
        """Those that this build has a kernel and attributes for."""
        return [
            case for case in cases if self._attr_names.issuperset(case.attrs) and self.types(case) is not None
        ]

    def with_wide_indices(self, case: Case) -> Case:
        """The same call with int64 axes, sizes and indices, or `case` itself if no kernel takes those."""
        if not self._index_attrs:
            return case

        def wide(value: Any) -> Any:
            return list(map(wide, value)) if isinstance(value, list) else value.astype(np.int64)

        pairs = zip(self._input_attrs, case.inputs, strict=True)
        changed = case._replace(
            inputs=tuple([wide(x) if name in self._index_attrs else x for name, x in pairs])
        )
        return changed if self.types(changed) not in (None, self.types(case)) else case

    def types(self, case: Case) -> dict[str, DType] | None:
        """The value of each type attribute, or None if no kernel takes them."""
        given = [
            (name, (value[0] if isinstance(value, list) else value).dtype)
            for name, value in zip(self._input_attrs, case.inputs, strict=False)
            if name and (not isinstance(value, list) or value)
        ]
        key = (*given, *[item for item in case.attrs.items() if item[0] in self._allowed])
        if key not in self._resolved:
            types = self._default_types | {name: DType.of(dtype) for name, dtype in key}
            self._resolved[key] = types if self._has_kernel(types) else None
        return self._resolved[key]

    def output_dtypes(self, case: Case, count: int) -> list[DType | None]:
        """As the op's definition states them. None where lists of outputs leave that open."""
        types = self.types(case) or {}
        stated = [fixed or types.get(attr) for fixed, attr in self._outputs]
        if len(stated) == 1:
            return stated * count
        return [None] * count if self._has_list_output else stated

    def _has_kernel(self, types: dict[str, DType]) -> bool:
        def fits(constraints: dict[str, set[int]]) -> bool:
            return all(
                types[name] in dtypes for name, dtypes in constraints.items() if dtypes and name in types
            )

        return fits(self._allowed) and any(map(fits, self._constraints))
