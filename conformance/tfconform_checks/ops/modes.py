"""The ways to execute one op."""

from collections.abc import Callable
from typing import Any, TypeAlias

from tfconform.binding import Api, Array, Context, Graph, Operation, Output, Session, StatusError, protos
from tfconform_checks.devices import Device
from tfconform_checks.ops import evidence
from tfconform_checks.ops.cases import Case

Execute: TypeAlias = Callable[[str, Case], list[Array]]


def eager(context: Context, device: Device) -> Execute:
    name = device.name

    def execute(op: str, case: Case) -> list[Array]:
        held = [context.handle(array) for array in case.arrays] if case.holds_inputs else []
        inputs = case.with_arrays(held).inputs if held else case.inputs
        outputs = [output.numpy() for output in context.execute(op, *inputs, device=name, **case.attrs)]
        for position, (handle, before) in enumerate(zip(held, case.arrays, strict=False)):
            after = handle.numpy()
            if after.tobytes() != before.tobytes() and after.tolist() != before.tolist():
                change = f"from {evidence.values(before)} to {evidence.values(after)}"
                raise AssertionError(f"it changed input {position}, which the caller still holds, {change}")
        return outputs

    return execute


def asynchronous(context: Context, device: Device) -> Execute:
    def execute(op: str, case: Case) -> list[Array]:
        try:
            outputs = context.execute(op, *case.inputs, device=device.name, **case.attrs)
            context.wait()  # an output can report an error before the executor has it to clear
        except StatusError:
            context.clear_error()  # or every later op would fail with it
            raise
        return [output.numpy() for output in outputs]

    return execute


def session(api: Api, device: Device) -> Execute:
    def execute(op: str, case: Case) -> list[Array]:
        with Graph(api) as graph:
            node, fed = fed_node(graph, op, case, device.name)
            return Session(graph).run(node.outputs, dict(zip(fed, case.arrays, strict=True)), [node])

    return execute


def function(context: Context, device: Device, *, compiled: bool = False) -> Execute:
    api = context.api
    attrs: dict[str, Any] = {"_XlaMustCompile": protos.AttrValue(b=True)} if compiled else {}

    def execute(op: str, case: Case) -> list[Array]:
        name = f"call_{len(context.functions)}"
        with Graph(api) as graph:
            node, fed = fed_node(graph, op, case)
            context.add_function(graph.to_function(name, fed, node.outputs))
        try:
            return [each.numpy() for each in context.execute(name, *case.arrays, device=device.name, **attrs)]
        finally:
            api.checked.TFE_ContextRemoveFunction(context, name)

    return execute


def fed_node(graph: Graph, op: str, case: Case, device: str = "") -> tuple[Operation, list[Output]]:
    """The op on placeholders, so that an optimiser cannot fold it into a constant."""
    fed = [graph.placeholder(array.dtype, array.shape) for array in case.arrays]
    return graph.add(op, *case.with_arrays(fed).inputs, device=device, **case.attrs), fed
