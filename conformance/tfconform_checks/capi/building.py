"""Small graphs, functions and C objects that several modules of checks start from."""

import ctypes
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tfconform.binding import Api, Array, CData, Function, Graph, Operation, Output, Owned, Session, ffi, text
from tfconform.binding.session import unoptimised_config

MATRIX = np.array([[1, 2], [3, 4]], np.float32)


def owned(api: Api, kind: str, *arguments: Any) -> Owned:
    """A new object from a regular pair of functions: `TF_Graph` for TF_NewGraph and TF_DeleteGraph."""
    new, delete = kind.replace("_", "_New", 1), kind.replace("_", "_Delete", 1)
    api.require(new, delete)
    return Owned(api, getattr(api, new)(*arguments), getattr(api, delete))


def node(graph: Graph, op: str, name: str, describe: Callable[[CData], object]) -> Operation:
    """A node whose inputs and attributes are what `describe` does to its TF_OperationDescription."""
    description = graph.api.TF_NewOperation(graph, op, name)
    describe(description)
    return Operation(graph, graph.api.checked.TF_FinishOperation(description))


def named(graph: Graph, name: str) -> Operation:
    found = graph.find(name)
    assert found, f"the graph has no node {name}; it has {[each.name for each in graph.operations]}"
    return found


def inputs_by_node(definitions: Sequence[Any]) -> dict[str, list[str]]:
    return {each.name: list(each.input) for each in definitions}


def cpu_config() -> Any:
    """Two CPU devices, no GPU and no optimiser, so that a graph runs as it was written."""
    config = unoptimised_config()
    config.device_count["GPU"] = 0
    return config


def cpu_session(graph: Graph) -> Session:
    return Session(graph, cpu_config())


def evaluate(*fetches: Output, feeds: Mapping[Output, Any] | None = None) -> list[Array]:
    with cpu_session(fetches[0].operation.graph) as session:
        return session.run(fetches, feeds)


def unary_function(api: Api, name: str, op: str = "Neg", dtype: Any = np.float32) -> Function:
    with Graph(api) as body:
        x = body.placeholder(dtype, name="x")
        return body.to_function(name, [x], [body.op(op, x, name="y")])


def byte_arrays(items: Sequence[bytes]) -> tuple[list[bytes], list[int], int]:
    """Pointers, lengths and a count, as the setters of lists take them."""
    return list(items), [len(item) for item in items], len(items)


def shape_arrays(shapes: Sequence[Sequence[int] | None]) -> tuple[list[CData], list[int], int]:
    """Dimensions, ranks and a count, as the setters of shape lists take them."""
    dims = [ffi.new("int64_t[]", list(shape or ())) for shape in shapes]
    return dims, [-1 if shape is None else len(shape) for shape in shapes], len(shapes)


def debug_string(function: Callable[[Owned, CData], CData], subject: Owned) -> str:
    """The text from TF_GraphDebugString or TF_FunctionDebugString, which the caller has to free."""
    length = ffi.new("size_t *")
    pointer = function(subject, length)
    content = text(pointer)
    runtime = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    runtime.free(ctypes.c_void_p(int(ffi.cast("uintptr_t", pointer))))
    size = len(content.encode())
    assert length[0] == size, f"the text has {size} bytes; its stated length is {length[0]}"
    return content
