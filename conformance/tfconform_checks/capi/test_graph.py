"""Building a graph, and asking about its nodes and edges."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from tfconform.binding import (
    Api,
    CData,
    Code,
    DType,
    Graph,
    Operation,
    Output,
    Tensor,
    fetch_message,
    ffi,
    protos,
    text,
)
from tfconform_checks.capi.building import debug_string, inputs_by_node, node
from tfconform_checks.capi.expect import same
from tfconform_checks.expect import refused

DEVICE = "/device:CPU:1"


class Sample(NamedTuple):
    feed: Output
    three: Output
    total: Output
    negated: Output
    gate: Operation


@pytest.fixture
def sample(graph: Graph) -> Sample:
    feed, three = graph.placeholder(np.int32, (), "feed"), graph.constant(3, np.int32, "three")
    gate = graph.add("NoOp", name="gate")
    total = graph.op("AddN", [feed, three, feed], name="total")
    return Sample(
        feed, three, total, graph.op("Neg", total, name="negated", device=DEVICE, after=[gate]), gate
    )


def linked(count: Callable[..., int], fill: Callable[..., int], operation: Operation) -> list[CData]:
    """The operations that a pair of functions counts and lists."""
    found = ffi.new("TF_Operation *[]", 8)
    written = fill(operation, found, 8)
    assert written == count(operation)
    return list(found[0:written])


@pytest.mark.upstream("c_api_test.Graph")
def test_names_types_and_devices(api: Api, sample: Sample) -> None:
    """A node reports the name, op type and device that it was given."""
    described = [
        (each.name, each.type, text(api.TF_OperationDevice(each)))
        for each in (sample.total.operation, sample.negated.operation)
    ]
    assert described == [("total", "AddN", ""), ("negated", "Neg", DEVICE)]


@pytest.mark.upstream("c_api_test.Graph")
def test_inputs(api: Api, graph: Graph, sample: Sample) -> None:
    """A node's inputs are the outputs that it was wired to, in order, one at a time or all at once."""
    total, sources = sample.total.operation, [sample.feed, sample.three, sample.feed]
    assert (api.TF_OperationNumInputs(total), api.TF_OperationNumInputs(sample.gate)) == (3, 0)
    assert api.checked.TF_OperationInputListLength(total, "inputs") == 3
    assert [graph.output(api.TF_OperationInput((total.ptr, index))) for index in range(3)] == sources
    together = ffi.new("TF_Output[]", 3)
    api.TF_OperationAllInputs(total, together, 3)
    assert list(map(graph.output, together)) == sources


def test_several_outputs(api: Api, graph: Graph) -> None:
    """Each output and input of a node has its own index and type, and a list argument has its length."""
    unique = graph.add("Unique", np.array([1, 1], np.float64), out_idx=np.int64)
    values, positions = unique.outputs
    assert (values.dtype, positions.dtype) == (DType.float64, DType.int64)
    both = graph.add("IdentityN", [positions, values])
    assert [api.TF_OperationInputType((both.ptr, index)) for index in (0, 1)] == [DType.int64, DType.float64]
    assert graph.output(api.TF_OperationInput((both.ptr, 0))) == positions
    assert api.checked.TF_OperationOutputListLength(both, "output") == 2
    assert api.checked.TF_OperationOutputListLength(unique, "idx") == 1


@pytest.mark.upstream("c_api_test.Graph")
def test_unknown_argument(api: Api, sample: Sample) -> None:
    """The length of an argument that the op lacks is -1, with INVALID_ARGUMENT."""
    for length in (api.checked.TF_OperationInputListLength, api.checked.TF_OperationOutputListLength):
        with refused("bogus") as refusal:
            length(sample.total.operation, "bogus")
        assert refusal.returned == -1


@pytest.mark.upstream("c_api_test.Graph")
def test_consumers(api: Api, sample: Sample) -> None:
    """An output lists every input that it feeds, and writes no more than there is room for."""
    total, found = sample.total.operation.ptr, ffi.new("TF_Input[]", 3)
    assert [api.TF_OperationOutputNumConsumers(each.ptr) for each in sample[:4]] == [2, 1, 1, 0]
    assert api.TF_OperationOutputConsumers(sample.feed.ptr, found, 1) == 2
    assert (found[0].oper, found[1].oper) == (total, ffi.NULL)
    assert api.TF_OperationOutputConsumers(sample.feed.ptr, found, 3) == 2
    assert {(each.oper, each.index) for each in found[0:2]} == {(total, 0), (total, 2)}


@pytest.mark.upstream("c_api_test.Graph")
def test_control_edges(api: Api, sample: Sample) -> None:
    """A control edge shows at both of its ends, and the graph's hidden source and sink never do."""
    inputs = api.TF_OperationNumControlInputs, api.TF_OperationGetControlInputs
    outputs = api.TF_OperationNumControlOutputs, api.TF_OperationGetControlOutputs
    gate, negated = sample.gate, sample.negated.operation
    assert (linked(*inputs, negated), linked(*outputs, negated)) == ([gate.ptr], [])
    assert (linked(*inputs, gate), linked(*outputs, gate)) == ([], [negated.ptr])


@pytest.mark.upstream("c_api_test.Graph")
def test_lookup_and_iteration(graph: Graph, sample: Sample) -> None:
    """Iteration gives each node once, and a node is found by its exact name only."""
    assert sorted(each.name for each in graph.operations) == sorted(Sample._fields)
    assert [graph.find(name) for name in ("gate", "Gate", "gat", "")] == [sample.gate, None, None, None]


@pytest.mark.upstream("c_api_test.Graph")
def test_export(graph: Graph, sample: Sample) -> None:
    """The GraphDef holds each node's NodeDef, with its edges, device and inferred attributes."""
    nodes = {each.name: each for each in graph.definition.node}
    assert inputs_by_node(list(nodes.values())) == {
        "feed": [],
        "three": [],
        "gate": [],
        "total": ["feed", "three", "feed"],
        "negated": ["total", "^gate"],
    }
    total = nodes["total"]
    assert (total.op, total.attr["N"].i, total.attr["T"].type) == ("AddN", 3, DType.int32)
    assert nodes["negated"].device == DEVICE
    assert sample.negated.operation.definition == nodes["negated"]


def test_versions(api: Api, graph: Graph) -> None:
    """TF_GraphVersions gives the versions that an export carries."""
    versions = fetch_message(api, protos.VersionDef, api.checked.TF_GraphVersions, graph)
    assert versions == graph.definition.versions
    assert versions.producer > versions.min_consumer >= 0


def test_debug_string(api: Api, graph: Graph, sample: Sample) -> None:
    """The debug string is the GraphDef as text, with every node."""
    description = debug_string(api.TF_GraphDebugString, graph)
    assert [name for name in Sample._fields if f'"{name}"' not in description] == []
    assert description.split().count("node") == len(Sample._fields)


def test_locked_construction(api: Api, graph: Graph, sample: Sample) -> None:
    """The variants for a caller that holds the graph's lock build the same node, and refuse the same."""
    description = api.TF_NewOperationLocked(graph, "Neg", "locked")
    api.TF_AddInput(description, sample.feed)
    made = Operation(graph, api.checked.TF_FinishOperationLocked(description))
    assert (made, made.type, made.definition.input) == (graph.find("locked"), "Neg", ["feed"])
    with refused("locked"):
        api.checked.TF_FinishOperationLocked(api.TF_NewOperationLocked(graph, "NoOp", "locked"))


@pytest.mark.parametrize(
    ("op", "name", "code", "words"),
    [
        pytest.param("NoOp", "gate", Code.INVALID_ARGUMENT, "Duplicate node name", id="duplicate_name"),
        pytest.param("NoSuchOp", "new", None, "NoSuchOp", id="unknown_op"),
        pytest.param("Neg", "new", Code.INVALID_ARGUMENT, "inputs", id="missing_input"),
        pytest.param("Placeholder", "new", Code.INVALID_ARGUMENT, "dtype", id="missing_attribute"),
    ],
)
def test_bad_node(graph: Graph, sample: Sample, op: str, name: str, code: Code | None, words: str) -> None:
    """A node that cannot be made gives null and a status that says why, and leaves the graph as it was."""
    before = graph.definition
    with refused(words, code=code) as refusal:
        node(graph, op, name, lambda _: None)
    assert not refusal.returned
    assert graph.definition == before


def test_mismatched_input_types(graph: Graph, sample: Sample) -> None:
    """Inputs that disagree about a type attribute are refused."""
    with refused("INT32", "FLOAT"):
        graph.op("AddV2", sample.feed, np.float32(1))


def test_evaluate_constant(api: Api, graph: Graph, sample: Sample) -> None:
    """TF_TryEvaluateConstant gives the value of what depends on constants alone, and only of that."""
    result = ffi.new("TF_Tensor **")
    assert api.checked.TF_TryEvaluateConstant(graph, graph.op("Square", sample.three), result) == 1
    same(Tensor(api, result[0]), np.int32(9))
    for no_value in (sample.total, graph.op("FloorDiv", sample.three, np.int32(0))):
        assert api.checked.TF_TryEvaluateConstant(graph, no_value, result) == 0
