"""Changing nodes that are already in a graph, as Python's graph mode does."""

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, Code, DType, Graph, ffi, protos, sized, text
from tfconform.binding.attributes import attr_value, shape_proto
from tfconform_checks.capi import messages
from tfconform_checks.capi.building import cpu_session, evaluate, unary_function
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, same
from tfconform_checks.expect import refused


@pytest.mark.upstream("c_api_test.UpdateEdge")
def test_update_edge(api: Api, graph: Graph) -> None:
    """TF_UpdateEdge moves one input to another source, in the NodeDef and in what runs."""
    one, ten = graph.constant(1, name="one"), graph.constant(10, name="ten")
    difference = graph.op("Sub", ten, ten)
    api.checked.TF_UpdateEdge(graph, one, (difference.operation.ptr, 1))
    assert difference.operation.definition.input == ["ten", "one:0"]
    same(evaluate(difference)[0], 9)


def test_update_edge_refuses(api: Api, graph: Graph) -> None:
    """TF_UpdateEdge refuses an index that is out of range, and a source of another shape."""
    pair = graph.constant([1, 2], name="pair")
    negated = graph.add("Neg", pair)
    with refused(code=Code.OUT_OF_RANGE):
        api.checked.TF_UpdateEdge(graph, (pair.operation.ptr, 1), (negated.ptr, 0))
    with refused(code=Code.OUT_OF_RANGE):
        api.checked.TF_UpdateEdge(graph, pair, (negated.ptr, 1))
    with refused("shape"):
        api.checked.TF_UpdateEdge(graph, graph.constant([1, 2, 3]), (negated.ptr, 0))
    assert negated.definition.input == ["pair"]


def test_control_inputs(api: Api, graph: Graph) -> None:
    """Control inputs can be added to a node and all removed, which leaves its data inputs."""
    gate, negated = graph.add("NoOp", name="gate"), graph.add("Neg", graph.constant(1, name="one"))
    api.TF_AddOperationControlInput(graph, negated, gate)
    assert negated.definition.input == ["one", "^gate"]
    api.TF_RemoveAllControlInputs(graph, negated)
    assert (negated.definition.input, api.TF_OperationNumControlInputs(negated)) == (["one"], 0)


def test_attributes(api: Api, graph: Graph) -> None:
    """An attribute can be set on a node and cleared, and a malformed value is refused."""
    operation = graph.add("NoOp")
    api.checked.TF_SetAttr(graph, operation, "_mark", Buffer.of(api, attr_value(7)))
    with refused():
        api.checked.TF_SetAttr(graph, operation, "_mark", Buffer.of(api, MALFORMED_MESSAGE))
    assert operation.attr("_mark") == 7
    api.checked.TF_ClearAttr(graph, operation, "_mark")
    assert "_mark" not in operation.definition.attr


def test_device(api: Api, graph: Graph) -> None:
    """TF_SetRequestedDevice replaces a node's device."""
    operation = graph.add("NoOp", device="/device:CPU:0")
    api.TF_SetRequestedDevice(graph, operation, "/device:CPU:1")
    assert text(api.TF_OperationDevice(operation)) == "/device:CPU:1"


def test_full_type(api: Api, graph: Graph) -> None:
    """TF_SetFullType puts the type in the NodeDef."""
    operation, product_of_a_tensor = graph.constant(1).operation, {"type_id": 3, "args": [{"type_id": 1000}]}
    full_type = messages.NodeType(**product_of_a_tensor)
    api.TF_SetFullType(graph, operation, Buffer.of(api, full_type))
    assert messages.TypedNode.FromString(operation.definition.SerializeToString()).full_type == full_type


def test_resource_shapes(api: Api, graph: Graph) -> None:
    """The shape and type behind a resource can be read, and once set they inform shape inference."""
    variable = graph.op("VarHandleOp", dtype=np.float32, shape=(2, 3))
    with Buffer(api, api.TF_GetHandleShapeAndType(graph, variable)) as buffer:
        data = buffer.parse(messages.ResourceShapes)
    assert [(each.dtype, each.shape) for each in data.items] == [(DType.float32, shape_proto((2, 3)))]
    opaque = graph.placeholder(DType.resource)
    assert api.TF_GetHandleShapeAndType(graph, opaque) == ffi.NULL
    api.checked.TF_SetHandleShapeAndType(graph, opaque, *sized(data))
    assert graph.op("ReadVariableOp", opaque, dtype=np.float32).shape == (2, 3)
    with refused():
        api.checked.TF_SetHandleShapeAndType(graph, opaque, *sized(MALFORMED_MESSAGE))


def test_add_while_input(api: Api, graph: Graph) -> None:
    """TF_AddWhileInputHack gives a While node one more input, and refuses any other node."""
    graph.add_function(unary_function(api, "step"))
    first, second = graph.constant(1, np.float32, "first"), graph.constant(2, np.float32, "second")
    step = protos.NameAttrList(name="step")
    loop = graph.add("While", [first], cond=step, body=step, output_shapes=[()])
    api.checked.TF_SetAttr(graph, loop, "T", Buffer.of(api, attr_value([np.float32] * 2, "list(type)")))
    api.checked.TF_AddWhileInputHack(graph, second, loop)
    assert loop.definition.input == ["first", "second:0"]
    with refused("While", code=None):
        api.checked.TF_AddWhileInputHack(graph, second, graph.add("Neg", first))


def test_extend_session_by_hand(api: Api, graph: Graph) -> None:
    """After TF_ExtendSession, a session sees new nodes only when it is called again, until it is closed."""
    with cpu_session(graph) as session:
        one = graph.constant(1)
        api.checked.TF_ExtendSession(session)
        negated = graph.op("Neg", one)
        with refused(negated.operation.name, code=None):
            session.run([negated])
        api.checked.TF_ExtendSession(session)
        same(session.run([negated])[0], -1)
        api.checked.TF_CloseSession(session)
        graph.constant(2)
        with refused("closed", code=Code.CANCELLED):
            api.checked.TF_ExtendSession(session)
