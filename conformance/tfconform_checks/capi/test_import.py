"""Importing a GraphDef, with each option."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, Code, Graph, Output, Owned, ffi, protos, text
from tfconform.binding.attributes import attr_value
from tfconform_checks.capi.building import evaluate, inputs_by_node, named, owned
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, case, same
from tfconform_checks.expect import refused

UNKNOWN_OP = protos.GraphDef(node=[{"name": "y", "op": "NoSuchOp"}])


@pytest.fixture
def source(api: Api) -> Any:
    """The GraphDef of y = x - 3, where y also waits for a node named gate."""
    with Graph(api) as graph:
        x, three = graph.placeholder(np.int32, name="x"), graph.constant(3, np.int32, "three")
        graph.op("Sub", x, three, name="y", after=[graph.add("NoOp", name="gate", device="/device:CPU:0")])
        return graph.definition


@pytest.fixture
def settings(api: Api) -> Iterator[Owned]:
    with owned(api, "TF_ImportGraphDefOptions") as made:
        yield made


def load(graph: Graph, source: Any, settings: Owned) -> dict[str, list[str]]:
    """Import, and give every node's inputs."""
    graph.api.checked.TF_GraphImportGraphDef(graph, Buffer.of(graph.api, source), settings)
    return inputs_by_node(graph.definition.node)


def load_with_results(graph: Graph, source: Any, settings: Owned) -> Owned:
    api = graph.api
    results = api.checked.TF_GraphImportGraphDefWithResults(graph, Buffer.of(api, source), settings)
    return Owned(api, results, api.TF_DeleteImportGraphDefResults)


def test_round_trip(graph: Graph, source: Any, settings: Owned) -> None:
    """An imported graph exports as the same nodes, and computes the same."""
    load(graph, source, settings)
    assert {each.name: each for each in graph.definition.node} == {each.name: each for each in source.node}
    same(evaluate(Output(named(graph, "y")), feeds={Output(named(graph, "x")): np.int32(10)})[0], 7)


@pytest.mark.upstream("c_api_test.ImportGraphDef")
def test_prefix(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """A prefix renames nodes and edges alike, adds no control edge, and the graph can grow afterwards."""
    api.TF_ImportGraphDefOptionsSetPrefix(settings, "p")
    assert load(graph, source, settings) == {
        "p/x": [],
        "p/three": [],
        "p/gate": [],
        "p/y": ["p/x", "p/three", "^p/gate"],
    }
    x, y = named(graph, "p/x"), named(graph, "p/y")
    assert (api.TF_OperationNumControlInputs(x), api.TF_OperationNumControlOutputs(y)) == (0, 0)
    assert graph.add("Neg", Output(y)).definition.input == ["p/y"]


def test_uniquify_names(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """Names that are taken are refused, unless the import may make them unique."""
    load(graph, source, settings)
    with refused("already exists"):
        load(graph, source, settings)
    api.TF_ImportGraphDefOptionsSetUniquifyNames(settings, True)
    assert load(graph, source, settings)["y_1"] == ["x_1", "three_1", "^gate_1"]


def test_uniquify_prefix(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """A prefix that is taken gets a suffix, if the import may make it unique."""
    api.TF_ImportGraphDefOptionsSetPrefix(settings, "p")
    api.TF_ImportGraphDefOptionsSetUniquifyPrefix(settings, True)
    load(graph, source, settings)
    assert {"p/y", "p_1/y"} <= load(graph, source, settings).keys()


def test_taken_prefix(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """A second import under the same prefix is refused, as c_api.h states.

    Why: the graph would have two nodes of each name.
    """
    api.TF_ImportGraphDefOptionsSetPrefix(settings, "p")
    load(graph, source, settings)
    with refused():
        load(graph, source, settings)


def test_default_device(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """The default device goes to the nodes that have none."""
    api.TF_ImportGraphDefOptionsSetDefaultDevice(settings, "/device:CPU:1")
    load(graph, source, settings)
    devices = [text(api.TF_OperationDevice(named(graph, name))) for name in ("y", "gate")]
    assert devices == ["/device:CPU:1", "/device:CPU:0"]


@pytest.mark.upstream("c_api_test.ImportGraphDef")
def test_input_mapping(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """A mapped input replaces the imported one in edges and returned outputs, but not in returned nodes."""
    outside = graph.add("IdentityN", [np.int32(0), np.int32(5)], name="outside").outputs[1]
    api.TF_ImportGraphDefOptionsAddInputMapping(settings, "three", 0, outside)
    for name in ("x", "three"):
        api.TF_ImportGraphDefOptionsAddReturnOutput(settings, name, 0)
    api.TF_ImportGraphDefOptionsAddReturnOperation(settings, "three")
    assert api.TF_ImportGraphDefOptionsNumReturnOutputs(settings) == 2
    assert api.TF_ImportGraphDefOptionsNumReturnOperations(settings) == 1
    count, outputs, operations = ffi.new("int *"), ffi.new("TF_Output **"), ffi.new("TF_Operation ***")
    with load_with_results(graph, source, settings) as results:
        api.TF_ImportGraphDefResultsReturnOutputs(results, count, outputs)
        assert [graph.output(outputs[0][i]) for i in range(count[0])] == [Output(named(graph, "x")), outside]
        api.TF_ImportGraphDefResultsReturnOperations(results, count, operations)
        assert [operations[0][i] for i in range(count[0])] == [named(graph, "three").ptr]
    assert named(graph, "y").definition.input == ["x", "outside:1", "^gate"]


def unused_mappings(graph: Graph, source: Any, settings: Owned) -> list[tuple[str, int]]:
    count, names, indexes = ffi.new("int *"), ffi.new("char ***"), ffi.new("int **")
    with load_with_results(graph, source, settings) as results:
        graph.api.TF_ImportGraphDefResultsMissingUnusedInputMappings(results, count, names, indexes)
        return sorted((text(names[0][i]), indexes[0][i]) for i in range(count[0]))


@pytest.mark.upstream("c_api_test.ImportGraphDef_MissingUnusedInputMappings")
def test_unused_mapping(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """A mapping that matches nothing does not stop the import, and is listed in the results."""
    api.TF_ImportGraphDefOptionsAddInputMapping(settings, "absent", 2, graph.constant(5, np.int32))
    assert unused_mappings(graph, source, settings) == [("absent", 2)]


@pytest.mark.isolated
@pytest.mark.upstream("c_api_test.ImportGraphDefOptionsAddInputMappingReallocation")
def test_many_mappings(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """The options keep their own, lasting copy of each mapping's name."""
    outside, name = graph.constant(5, np.int32), ffi.new("char[]", 16)
    unused = sorted((f"absent{number}", number % 3) for number in range(100))
    for source_name, index in [("three", 0), *unused]:
        ffi.memmove(name, source_name.encode() + b"\0", len(source_name) + 1)
        api.TF_ImportGraphDefOptionsAddInputMapping(settings, name, index, outside)
    assert unused_mappings(graph, source, settings) == unused


@pytest.mark.upstream("c_api_test.ImportGraphDef")
def test_control_dependencies(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """Added control dependencies go, in order, to the imported nodes that have no inputs."""
    for name in ("first", "second"):
        api.TF_ImportGraphDefOptionsAddControlDependency(settings, graph.add("NoOp", name=name))
    load(graph, source, settings)
    assert named(graph, "three").definition.input == ["^first", "^second"]
    assert named(graph, "y").definition.input == ["x", "three", "^gate"]


@pytest.mark.upstream("c_api_test.ImportGraphDef")
def test_remapped_control_dependency(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """A remapped control dependency points at the node that was already there."""
    api.TF_ImportGraphDefOptionsRemapControlDependency(settings, "gate", graph.add("NoOp", name="outside"))
    assert load(graph, source, settings)["y"] == ["x", "three", "^outside"]


def test_colocation_validation(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """Colocation with a node that does not exist is refused, unless validation is off."""
    source.node[0].attr["_class"].CopyFrom(attr_value(["loc:@absent"], "list(string)"))
    with refused("absent"):
        load(graph, source, settings)
    api.TF_ImportGraphDefOptionsSetValidateColocationConstraints(settings, False)
    assert "y" in load(graph, source, settings)


@pytest.mark.upstream("c_api_test.ImportGraphDef_WithReturnOutputs")
def test_return_outputs(api: Api, graph: Graph, source: Any, settings: Owned) -> None:
    """Requested outputs come back in the order of request, and room for another number is refused."""
    for name in ("y", "x"):
        api.TF_ImportGraphDefOptionsAddReturnOutput(settings, name, 0)
    outputs, content = ffi.new("TF_Output[2]"), Buffer.of(api, source)
    with refused():
        api.checked.TF_GraphImportGraphDefWithReturnOutputs(graph, content, settings, outputs, 1)
    api.checked.TF_GraphImportGraphDefWithReturnOutputs(graph, content, settings, outputs, 2)
    assert list(map(graph.output, outputs)) == [Output(named(graph, name)) for name in ("y", "x")]


@pytest.mark.upstream("c_api_test.ImportGraphDefWithReturnOutputs_Fail")
def test_return_outputs_of_a_bad_graph(api: Api, graph: Graph, settings: Owned) -> None:
    """An import that fails gives a status, also when outputs were requested.

    Why: a program that loads a model with an op that the build lacks must be able to say so.
    """
    api.TF_ImportGraphDefOptionsAddReturnOutput(settings, "y", 0)
    outputs = ffi.new("TF_Output[1]")
    with refused("NoSuchOp", code=Code.NOT_FOUND):
        api.checked.TF_GraphImportGraphDefWithReturnOutputs(
            graph, Buffer.of(api, UNKNOWN_OP), settings, outputs, 1
        )


def extra_node(op: str, *inputs: str) -> Any:
    return protos.GraphDef(node=[{"name": "extra", "op": op, "input": inputs}])


@pytest.mark.parametrize(
    ("addition", "code", "words"),
    [
        case("unknown_op", extra_node("NoSuchOp"), Code.NOT_FOUND, "NoSuchOp"),
        case("unknown_input", extra_node("NoOp", "^absent"), Code.INVALID_ARGUMENT, "absent"),
        case("cycle", extra_node("NoOp", "^extra"), Code.INVALID_ARGUMENT, "cycle"),
        case(
            "from_the_future",
            protos.GraphDef(versions={"min_consumer": 10**9}),
            Code.INVALID_ARGUMENT,
            "version",
        ),
    ],
)
def test_bad_graph(graph: Graph, source: Any, settings: Owned, addition: Any, code: Code, words: str) -> None:
    """A faulty GraphDef is refused with the cause, and none of its sound nodes stays behind."""
    source.MergeFrom(addition)
    with refused(words, code=code) as refusal:
        load_with_results(graph, source, settings)
    assert not refusal.returned
    assert graph.operations == []


def test_malformed_bytes(graph: Graph, settings: Owned) -> None:
    """Bytes that are no GraphDef are refused."""
    with refused():
        load(graph, MALFORMED_MESSAGE, settings)
