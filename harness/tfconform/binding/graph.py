"""Graphs, their operations, and functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tfconform.binding import protos, registry
from tfconform.binding._ffi import ffi
from tfconform.binding.api import Api, CData, text
from tfconform.binding.attributes import Shape, python_value
from tfconform.binding.dtypes import DType
from tfconform.binding.objects import Buffer, Owned, fetch_message, sized
from tfconform.binding.tensor import as_array


@dataclass(frozen=True)
class Operation:
    """A node, which its graph owns."""

    graph: "Graph"
    ptr: CData

    @property
    def name(self) -> str:
        return text(self.graph.api.TF_OperationName(self.ptr))

    @property
    def type(self) -> str:
        return text(self.graph.api.TF_OperationOpType(self.ptr))

    @property
    def outputs(self) -> "list[Output]":
        return [Output(self, index) for index in range(self.graph.api.TF_OperationNumOutputs(self.ptr))]

    @property
    def definition(self) -> Any:
        api = self.graph.api
        return fetch_message(api, protos.NodeDef, api.checked.TF_OperationToNodeDef, self.ptr)

    def attr(self, name: str) -> Any:
        api = self.graph.api
        getter = api.checked.TF_OperationGetAttrValueProto
        return python_value(fetch_message(api, protos.AttrValue, getter, self.ptr, name))


@dataclass(frozen=True)
class Output:
    operation: Operation
    index: int = 0

    @property
    def ptr(self) -> tuple[CData, int]:
        """What cffi takes for a TF_Output."""
        return self.operation.ptr, self.index

    @property
    def dtype(self) -> DType:
        return DType(self.operation.graph.api.TF_OperationOutputType(self.ptr))

    @property
    def shape(self) -> Shape:
        """As inferred: None is an unknown rank, and -1 an unknown dimension."""
        graph = self.operation.graph
        rank = graph.api.checked.TF_GraphGetTensorNumDims(graph.ptr, self.ptr)
        if rank < 0:
            return None
        dims = ffi.new("int64_t[]", rank)
        graph.api.checked.TF_GraphGetTensorShape(graph.ptr, self.ptr, dims, rank)
        return tuple(dims)

    def set_shape(self, shape: Shape) -> None:
        graph = self.operation.graph
        graph.api.checked.TF_GraphSetTensorShape(
            graph.ptr, self.ptr, shape, -1 if shape is None else len(shape)
        )


class Graph(Owned):
    """A new TF_Graph; or, given `borrowed`, one that the library owns, such as a loop's body."""

    def __init__(self, api: Api, borrowed: CData = None) -> None:
        if borrowed is None:
            super().__init__(api, api.TF_NewGraph(), api.TF_DeleteGraph)
        else:
            super().__init__(api, borrowed, lambda _: None)
        self._functions: dict[str, registry.Signature] = {}
        self._unnamed = 0

    def add(
        self,
        op: str,
        /,
        *inputs: Any,
        name: str = "",
        device: str = "",
        after: Sequence[Operation] = (),
        **attrs: Any,
    ) -> Operation:
        """A new node. An input is an Output, an array (made a constant), or a list where one is due."""
        api, signature = self.api, self._functions.get(op) or registry.signature(self.api, op)
        # Nothing may fail between TF_NewOperation and TF_FinishOperation, which alone frees the description.
        wired = [
            [self._output(item).ptr for item in value] if is_list else self._output(value).ptr
            for value, is_list in signature.inputs(inputs)
        ]
        serialised = {key.encode(): signature.serialised(key, value) for key, value in attrs.items()}
        if not name:
            self._unnamed += 1
            name = f"{op.lstrip('_')}_{self._unnamed}"
        description = api.TF_NewOperation(self.ptr, op.encode(), name.encode())
        if device:
            api.TF_SetDevice(description, device.encode())
        for source in wired:
            if isinstance(source, list):
                api.TF_AddInputList(description, source, len(source))
            else:
                api.TF_AddInput(description, source)
        for control in after:
            api.TF_AddControlInput(description, control.ptr)
        for key, data in serialised.items():
            api.checked.TF_SetAttrValueProto(description, key, data, len(data))
        return self._operation(api.checked.TF_FinishOperation(description))

    def op(self, op: str, /, *inputs: Any, **options: Any) -> Output:
        """As `add`, giving the node's first output."""
        return Output(self.add(op, *inputs, **options))

    def placeholder(self, dtype: Any, shape: Sequence[int | None] | None = None, name: str = "") -> Output:
        return self.op("Placeholder", name=name, dtype=dtype, shape=shape)

    def constant(self, value: Any, dtype: Any = None, name: str = "") -> Output:
        array = as_array(value, dtype)
        return self.op("Const", name=name, dtype=array.dtype, value=array)

    def output(self, native: CData) -> Output:
        """The Output for a TF_Output that the library returned."""
        return Output(self._operation(native.oper), native.index)

    def find(self, name: str) -> Operation | None:
        found = self.api.TF_GraphOperationByName(self.ptr, name.encode())
        return Operation(self, found) if found else None

    @property
    def operations(self) -> list[Operation]:
        position, found = ffi.new("size_t *"), []
        while operation := self.api.TF_GraphNextOperation(self.ptr, position):
            found.append(Operation(self, operation))
        return found

    @property
    def definition(self) -> Any:
        return fetch_message(self.api, protos.GraphDef, self.api.checked.TF_GraphToGraphDef, self.ptr)

    def import_definition(self, graph_def: Any) -> None:
        api = self.api
        with Owned(api, api.TF_NewImportGraphDefOptions(), api.TF_DeleteImportGraphDefOptions) as options:
            api.checked.TF_GraphImportGraphDef(self, Buffer.of(api, graph_def), options)

    def gradients(
        self, ys: Sequence[Output], xs: Sequence[Output], seeds: Sequence[Output] | None = None
    ) -> list[Output]:
        """TF_AddGradients: the derivative of the sum of `ys`, weighted by `seeds`, for each of `xs`."""
        results = ffi.new("TF_Output[]", len(xs))
        self.api.checked.TF_AddGradients(self, list(ys), len(ys), list(xs), len(xs), seeds, results)
        return [self.output(result) for result in results]

    def to_function(self, name: str, inputs: Sequence[Output], outputs: Sequence[Output]) -> "Function":
        """The whole graph as a function."""
        ends = (len(inputs), list(inputs), len(outputs), list(outputs))
        made = self.api.checked.TF_GraphToFunction(self, name, False, -1, None, *ends, None, None, None)
        return Function(self.api, made)

    def add_function(self, function: "Function", gradient: "Function | None" = None) -> None:
        self.api.checked.TF_GraphCopyFunction(self, function, gradient)
        self._functions[function.name] = registry.Signature(function.definition.signature)

    def _output(self, value: Any) -> Output:
        return value if isinstance(value, Output) else self.constant(value)

    def _operation(self, ptr: CData) -> Operation:
        if not ptr:
            raise ValueError("the library returned a null TF_Operation and reported no error")
        return Operation(self, ptr)


class Function(Owned):
    def __init__(self, api: Api, ptr: CData) -> None:
        super().__init__(api, ptr, api.TF_DeleteFunction)

    @classmethod
    def of(cls, api: Api, function_def: Any) -> "Function":
        return cls(api, api.checked.TF_FunctionImportFunctionDef(*sized(function_def)))

    @property
    def name(self) -> str:
        return text(self.api.TF_FunctionName(self.ptr))

    @property
    def definition(self) -> Any:
        return fetch_message(
            self.api, protos.FunctionDef, self.api.checked.TF_FunctionToFunctionDef, self.ptr
        )
