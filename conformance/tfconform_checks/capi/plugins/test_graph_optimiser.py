"""grappler.h: a graph optimiser plug-in, and what it can learn about the graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from tfconform.binding import (
    Api,
    Buffer,
    CData,
    Code,
    DType,
    Graph,
    Owned,
    Session,
    fetch_message,
    ffi,
    protos,
    registry,
    schema,
)
from tfconform.binding.attributes import python_value
from tfconform.binding.objects import read_bytes
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import unary_function
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, same
from tfconform_checks.capi.leaks import assert_no_leak
from tfconform_checks.capi.plugins.authoring import packed_strings
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.capi.plugins.shared_objects import Workshop, implement, lasting_text
from tfconform_checks.expect import refused

schema.define(
    "message TensorProperties { int32 dtype = 1; TensorShapeProto shape = 2; TensorProto value = 3; }"
)

COLUMN = np.arange(10, dtype=np.float32).reshape(10, 1)


@dataclass(frozen=True)
class Item:
    """A TF_GrapplerItem and its graph, valid while the optimiser runs."""

    api: Api
    ptr: CData
    graph: Any

    def names(self, listing: str, room_short_by: int = 0) -> list[bytes]:
        checked, count, size = self.api.checked, ffi.new("int *"), ffi.new("size_t *")
        getattr(checked, f"TF_Get{listing}ListSize")(self, count, size)
        getter = getattr(checked, f"TF_Get{listing}List")
        names = packed_strings(getter, self, count=count[0], size=size[0] - room_short_by)
        assert size[0] == sum(map(len, names))
        return names

    def new_properties(self) -> Owned:
        return Owned(self.api, self.api.TF_NewGraphProperties(self), self.api.TF_DeleteGraphProperties)

    def properties(self, side: str, node: str, *, values: bool = False) -> list[Any]:
        api, count = self.api, ffi.new("int *")
        with self.new_properties() as properties:
            api.checked.TF_InferStatically(properties, True, False, values, values)
            getattr(api.checked, f"TF_Get{side}PropertiesListSize")(properties, node, count)
            buffers = [Buffer(api) for _ in range(count[0])]
            getattr(api.checked, f"TF_Get{side}PropertiesList")(properties, node, buffers, len(buffers))
        return [buffer.parse(schema.message("TensorProperties")) for buffer in buffers]

    def types_and_shapes(self, side: str, node: str) -> list[tuple[int, Any]]:
        return [
            (each.dtype, python_value(protos.AttrValue(shape=each.shape)))
            for each in self.properties(side, node)
        ]


scenario = Scenarios[Item]()


@pytest.mark.isolated
@pytest.mark.upstream(
    "grappler_test.NodesToPreserve",
    "grappler_test.FetchNodes",
    "grappler_test.InputProperties",
    "grappler_test.OutputProperties",
)
def test_rewrites_the_graph(api: Api, graph: Graph, workshop: Workshop, findings: Findings) -> None:
    """An optimiser plug-in can inspect a session's graph, and the session runs what it returns."""
    state, states, rewritten = ffi.new("int *"), [], list[CData]()

    def optimise(given_state: CData, source: CData, item: CData, result: CData, _: CData) -> None:
        states.append(given_state)
        definition = protos.GraphDef.FromString(read_bytes(source.data, source.length))
        if not rewritten:
            scenario.run(findings, Item(api, item, definition))
        for node in definition.node:
            node.op = node.op.replace("Mul", "Sub")
        rewritten.append(ffi.from_buffer(definition.SerializeToString()))
        result.data, result.length = rewritten[-1], len(rewritten[-1])

    def start(parameters: CData, _: CData) -> None:
        parameters.device_type = lasting_text("CPU")
        for switch in ("arithmetic_optimization", "constant_folding", "dependency_optimization", "remapping"):
            setattr(parameters.optimizer_configs, switch, ffi.integer_const("TF_TriState_Off"))
        implement(api, parameters.optimizer, create_func=lambda: state, optimize_func=optimise)

    path = workshop.shared_object(TF_InitGraph=start)
    api.TF_DeletePluggableDeviceLibraryHandle(api.checked.TF_LoadPluggableDeviceLibrary(path))

    fed = graph.placeholder(np.float32, COLUMN.shape, "fed")
    total = graph.op("AddN", [fed], name="total")
    product = graph.op("Mul", total, graph.op("Neg", np.float32(3), name="foldable"), name="product")
    config = protos.ConfigProto(
        device_count={"GPU": 0}, graph_options={"rewrite_options": {"min_graph_nodes": -1}}
    )
    difference, _ = Session(graph, config).run([product, total], {fed: COLUMN})
    assert set(states) == {state}, "the optimiser must be called, and with what its create function returned"
    same(difference, COLUMN + 3)


@pytest.mark.upstream("grappler_test.LookUpOpDef")
def test_function_library(api: Api, graph: Graph) -> None:
    """An optimiser's function library resolves registered ops and its graph's functions, and nothing else."""
    function = unary_function(api, "negate")
    graph.add_function(function)

    def new_library(content: Any) -> Owned:
        made = api.checked.TF_NewFunctionLibraryDefinition(Buffer.of(api, content))
        return Owned(api, made, api.TF_DeleteFunctionLibraryDefinition)

    def look_up(content: Any, name: str) -> Any:
        return fetch_message(api, protos.OpDef, api.checked.TF_LookUpOpDef, new_library(content), name)

    assert look_up(protos.GraphDef(), "Add") == registry.signature(api, "Add").definition
    assert look_up(graph.definition, "negate") == function.definition.signature
    with refused("negate", code=Code.NOT_FOUND):
        look_up(protos.GraphDef(), "negate")
    with refused():
        new_library(MALFORMED_MESSAGE)


@scenario
def fetches_are_listed(item: Item) -> None:
    assert item.names("FetchNodes") == [b"product:0", b"total:0"]
    with refused():
        item.names("FetchNodes", room_short_by=1)


@scenario
def feeds_and_fetches_are_to_be_preserved(item: Item) -> None:
    assert sorted(item.names("NodesToPreserve")) == [b"fed", b"product", b"total"]
    with refused():
        item.names("NodesToPreserve", room_short_by=1)


@scenario
def types_and_shapes_are_inferred(item: Item) -> None:
    column, scalar = (DType.float32, COLUMN.shape), (DType.float32, ())
    assert item.types_and_shapes("Input", "total") == item.types_and_shapes("Output", "total") == [column]
    assert item.types_and_shapes("Input", "product") == [column, scalar]
    assert item.types_and_shapes("Output", "product") == [column]


@scenario
def constant_values_come_only_on_request(item: Item) -> None:
    for wanted in (False, True):
        assert [each.HasField("value") for each in item.properties("Input", "foldable", values=wanted)] == [
            wanted
        ]


@scenario
def properties_are_not_written_over_a_full_buffer(item: Item) -> None:
    api, properties = item.api, item.new_properties()
    api.checked.TF_InferStatically(properties, True, False, False, False)
    for getter in (api.checked.TF_GetInputPropertiesList, api.checked.TF_GetOutputPropertiesList):
        with refused():
            getter(properties, "total", [Buffer.of(api, b"in use")], 1)


@scenario
def properties_are_freed(item: Item) -> None:
    assert_no_leak(item.api, lambda: item.new_properties().close())


@scenario
def built_in_passes_can_be_turned_off(item: Item) -> None:
    ops = {node.name: node.op for node in item.graph.node}
    assert (ops.get("foldable"), ops.get("total")) == ("Neg", "AddN")
