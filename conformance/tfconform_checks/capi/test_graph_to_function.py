"""TF_GraphToFunction: what a graph becomes, how its parts are named, and what is refused."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Code, Function, Graph, Operation, Output, ffi
from tfconform_checks.capi.building import evaluate, inputs_by_node, named, node
from tfconform_checks.capi.expect import case
from tfconform_checks.capi.loops import catch_up_loop
from tfconform_checks.expect import refused

UPSTREAM = "c_api_function_test."
# By name: each node that a request can draw on, as its op, its inputs and its options.
NODES: dict[str, tuple[str, list[Any], dict[str, Any]]] = {
    **{name: ("Placeholder", [], {"dtype": np.int32}) for name in "abc"},
    "ten": ("Const", [], {"dtype": np.int32, "value": np.int32(10)}),
    "axis": ("Const", [], {"dtype": np.int32, "value": np.int32(0)}),
    "neg": ("Neg", ["a"], {}),
    "sum": ("AddN", [["a", "b"]], {}),
    "total": ("AddN", [["sum", "c"]], {}),
    "split": ("Split", ["axis", "a"], {"num_split": 3}),
    "ends": ("AddN", [["split:0", "split:2"]], {}),
}
SIX = [1, 2, 3, 4, 5, 6]


@dataclass(frozen=True)
class Request:
    """The nodes of a graph and the function to make of it, each as names between spaces."""

    nodes: str
    inputs: str
    outputs: str
    output_names: str = ""
    body: str | None = None  # None: every node
    waits: dict[str, str] = field(default_factory=dict)  # control edges, by destination

    def make(self, graph: Graph) -> Function:
        def find(reference: Any) -> Any:
            if isinstance(reference, list):
                return list(map(find, reference))
            name, _, index = reference.partition(":")
            return Output(
                Operation(graph, ffi.NULL) if name == "null" else named(graph, name), int(index or 0)
            )

        for name in self.nodes.split():
            op, inputs, attrs = NODES[name]
            after = [named(graph, self.waits[name])] if name in self.waits else []
            graph.add(op, *find(inputs), name=name, after=after, **attrs)
        body = None if self.body is None else [named(graph, name) for name in self.body.split()]
        ends = find(self.inputs.split()), find(self.outputs.split())
        return to_function(graph, *ends, body=body, output_names=self.output_names.split())


def to_function(
    graph: Graph,
    inputs: list[Output],
    outputs: list[Output],
    *,
    body: list[Operation] | None = None,
    output_names: Sequence[str] = (),
    hashed: bool = False,
    name: str = "f",
    description: str | None = None,
) -> Function:
    made = graph.api.checked.TF_GraphToFunction(
        graph,
        *(name, hashed),
        *(-1 if body is None else len(body), body),
        *(len(inputs), inputs, len(outputs), outputs),
        *(output_names or None, None, description),
    )
    return Function(graph.api, made)


def outline(function: Function) -> str:
    """`arguments | body nodes with their inputs | results with their sources`."""
    definition = function.definition
    body = sorted(inputs_by_node(definition.node_def).items())
    return " | ".join(
        " ".join(part)
        for part in (
            [each.name for each in definition.signature.input_arg],
            [f"{name}({','.join(inputs)})" for name, inputs in body],
            [f"{each.name}={definition.ret[each.name]}" for each in definition.signature.output_arg],
        )
    )


def call(function: Function, arguments: Sequence[Any]) -> list[Any]:
    with Graph(function.api) as host:
        host.add_function(function)
        outputs = host.add(function.name, *map(np.int32, arguments)).outputs
        return [each.tolist() for each in evaluate(*outputs)] if outputs else []


# By upstream's name: the request, the function's outline, and arguments with their results.
FUNCTIONS: dict[str, tuple[Request, str, list[Any], list[Any]]] = {
    "OneOp_ZeroInputs_OneOutput": (Request("ten", "", "ten"), " | ten_0() | ten=ten_0:output:0", [], [10]),
    "OneOp_OneInput_OneOutput": (Request("a neg", "a", "neg"), "a | neg_0(a) | neg=neg_0:y:0", [3], [-3]),
    "OneOutput_OutputNames": (Request("a neg", "a", "neg", "out"), "a | neg(a) | out=neg:y:0", [3], [-3]),
    "OutputNames_SameNameAsInput": (
        Request("a neg", "a", "neg", "a"),
        "a_0 | neg(a_0) | a=neg:y:0",
        [3],
        [-3],
    ),
    "ZeroOps_Identity": (Request("a", "a", "a"), "a_0 |  | a=a_0", [3], [3]),
    "ZeroOps_Permutation": (Request("a b", "a b", "b a"), "a_0 b_0 |  | b=b_0 a=a_0", [2, 3], [3, 2]),
    "ZeroOps_Permutation_OutputNames": (
        Request("a b", "a b", "b a", "p q"),
        "a b |  | p=b q=a",
        [2, 3],
        [3, 2],
    ),
    "OneOp_TwoInputs_OneOutput": (
        Request("a b sum", "a b", "sum"),
        "a b | sum_0(a,b) | sum=sum_0:sum:0",
        [2, 3],
        [5],
    ),
    "OneOp_TwoInputs_ZeroOutputs": (Request("a b sum", "a b", ""), "a b | sum(a,b) | ", [2, 3], []),
    "TwoOps_ThreeInputs_OneOutput": (
        Request("a b c sum total", "a b c", "total"),
        "a b c | sum(a,b) total_0(sum:sum:0,c) | total=total_0:sum:0",
        [2, 10, 3],
        [15],
    ),
    "OneOp_TwoInputs_TwoDuplicateOutputs": (
        Request("a b sum", "a b", "sum sum"),
        "a b | sum_1(a,b) | sum=sum_1:sum:0 sum_0=sum_1:sum:0",
        [2, 3],
        [5, 5],
    ),
    "TwoDuplicateOutputs_OutputNames": (
        Request("a b sum", "a b", "sum sum", "p q"),
        "a b | sum(a,b) | p=sum:sum:0 q=sum:sum:0",
        [2, 3],
        [5, 5],
    ),
    "TwoOps_ThreeInputs_TwoOutputs": (
        Request("a b c sum total", "a b c", "sum total"),
        "a b c | sum_0(a,b) total_0(sum_0:sum:0,c) | sum=sum_0:sum:0 total=total_0:sum:0",
        [2, 10, 3],
        [12, 15],
    ),
    "FromSubsetOfOps": (
        Request("a b c sum total", "sum c", "total", body="total"),
        "sum c | total_0(sum,c) | total=total_0:sum:0",
        [2, 3],
        [5],
    ),
    "UsingOneOutputOfSplit": (
        Request("a axis split", "a", "split:1"),
        "a | axis() split_0(axis:output:0,a) | split=split_0:output:1",
        [SIX],
        [[3, 4]],
    ),
    "UsingTwoOutputsOfSplit": (
        Request("a axis split", "a", "split:0 split:2"),
        "a | axis() split_1(axis:output:0,a) | split=split_1:output:0 split_0=split_1:output:2",
        [SIX],
        [[1, 2], [5, 6]],
    ),
    "UsingTwoOutputsOfSplitAsInputs": (
        Request("a axis split ends", "split:0 split:2", "ends", body="ends"),
        "split split_0 | ends_0(split,split_0) | ends=ends_0:sum:0",
        [2, 3],
        [5],
    ),
    "ControlDependency": (
        Request("a b ten sum", "a b", "sum", waits={"sum": "ten"}),
        "a b | sum_0(a,b,^ten) ten() | sum=sum_0:sum:0",
        [2, 3],
        [5],
    ),
    "ControlDependencyOutsideOfBody_FromInputNode": (
        Request("a b sum", "a b", "sum", waits={"sum": "a"}),
        "a b | sum_0(a,b,^a) | sum=sum_0:sum:0",
        [2, 3],
        [5],
    ),
}
# By upstream's name: the request, and the code and words of its refusal.
MISTAKES: dict[str, tuple[Request, Code, list[str]]] = {
    "NodesUsedInInputsMustHaveSingleOutput": (
        Request("a axis split ends", "split:0 split:2", "ends"),
        Code.INVALID_ARGUMENT,
        ["must have a single output"],
    ),
    "ControlDependencyOutsideOfBody": (
        Request("a b ten sum", "a b", "sum", body="sum", waits={"sum": "ten"}),
        Code.INVALID_ARGUMENT,
        ["source of control edge", "is not in the body"],
    ),
    "DuplicateInputsAreNotAllowed": (
        Request("a neg", "a a", "neg"),
        Code.INVALID_ARGUMENT,
        ["more than once"],
    ),
    "DuplicateOutputNamesAreNotAllowed": (
        Request("a neg", "a", "a neg", "p p"),
        Code.INVALID_ARGUMENT,
        ["duplicate output names"],
    ),
    "InvalidInputTensor_HighIndex": (
        Request("a b sum", "a b:2", "sum"),
        Code.OUT_OF_RANGE,
        ["does not have output 2", "processing input 1"],
    ),
    "InvalidInputTensor_BadNodePtr": (
        Request("a b sum", "a null", "sum"),
        Code.INVALID_ARGUMENT,
        ["Node is null", "processing input 1"],
    ),
    "InvalidOutputTensor_HighIndex": (
        Request("a neg", "a", "neg:3"),
        Code.OUT_OF_RANGE,
        ["does not have output 3", "processing output 0"],
    ),
    "InvalidOutputTensor_BadNodePtr": (
        Request("a neg", "a", "null"),
        Code.INVALID_ARGUMENT,
        ["Node is null", "processing output 0"],
    ),
    "NodeMissingInput": (
        Request("a b sum", "a", "sum", body="sum"),
        Code.INVALID_ARGUMENT,
        ["is not available"],
    ),
    "OutputOpNotInBody": (
        Request("a ten neg", "a", "neg ten", body="neg"),
        Code.INVALID_ARGUMENT,
        ["neither in the function body"],
    ),
}


@pytest.mark.parametrize(
    ("wanted", "expected", "arguments", "results"),
    [case(name, *row, covers=UPSTREAM + name) for name, row in FUNCTIONS.items()],
)
def test_converts(
    graph: Graph, wanted: Request, expected: str, arguments: list[Any], results: list[Any]
) -> None:
    """A function has its graph's nodes and edges under unique names, and computes what the graph does."""
    function = wanted.make(graph)
    assert (function.name, outline(function)) == ("f", expected)
    assert call(function, arguments) == results


@pytest.mark.parametrize(
    ("wanted", "code", "words"), [case(name, *row, covers=UPSTREAM + name) for name, row in MISTAKES.items()]
)
def test_refuses(graph: Graph, wanted: Request, code: Code, words: list[str]) -> None:
    """A request that describes no function gives null, and a status that names the faulty part."""
    with refused(*words, code=code) as refusal:
        wanted.make(graph)
    assert not refusal.returned


@pytest.mark.upstream(UPSTREAM + "FunctionWithWhileLoop")
def test_while_loop(graph: Graph) -> None:
    """A graph with a while loop becomes a function that loops."""
    a, b = (graph.placeholder(np.int32, name=name) for name in "ab")
    function = to_function(graph, [a, b], catch_up_loop(graph, a, b).finish()[:1])
    definition = function.definition
    assert [each.name for each in definition.signature.output_arg] == ["loop_exit"]
    assert {each.op for each in definition.node_def} >= {"Enter", "Merge", "Switch", "Exit"}
    assert call(function, [2, 5]) == [8]


@pytest.mark.upstream(UPSTREAM + "Name", UPSTREAM + "Description")
def test_name_and_description(graph: Graph) -> None:
    """The signature carries the given name and description."""
    signature = to_function(graph, [], [], name="Chosen", description="Does nothing.").definition.signature
    assert (signature.name, signature.description) == ("Chosen", "Does nothing.")


@pytest.mark.upstream(UPSTREAM + "AppendHash")
def test_hashed_name(graph: Graph) -> None:
    """A hashed name is the given one and a digest, which is the same only for the same function."""
    x = graph.placeholder(np.int32)
    first, again, other = (
        to_function(graph, [x], outputs, hashed=True).name for outputs in ([x], [x], [x, x])
    )
    assert first.startswith("f_")
    assert first == again != other


@pytest.mark.upstream(UPSTREAM + "GraphToFunctionDefWithPlaceholderAttr")
def test_placeholder_attributes(graph: Graph) -> None:
    """Each distinct placeholder among the nodes' attributes becomes one attribute of the function."""
    for name, placeholder in [("n1", "v1"), ("n2", "v1"), ("n3", "v2")]:
        queue(graph, name, placeholder)
    attributes = to_function(graph, [], []).definition.signature.attr
    assert [(each.name, each.type) for each in attributes] == [("v1", "int"), ("v2", "int")]


def queue(graph: Graph, name: str, capacity: str) -> None:
    def describe(description: Any) -> None:
        graph.api.TF_SetAttrTypeList(description, "component_types", [1], 1)
        graph.api.TF_SetAttrPlaceholder(description, "capacity", capacity)

    node(graph, "FIFOQueueV2", name, describe)


@pytest.mark.upstream(UPSTREAM + "GraphToFunctionDefWithArgAttr")
def test_argument_attributes(graph: Graph) -> None:
    """An underscored attribute of an input node becomes an attribute of that argument."""
    inputs = [graph.op("Placeholder", dtype=np.int32, _role=role) for role in ("first", "second")]
    attributes = to_function(graph, inputs, []).definition.arg_attr
    assert [attributes[index].attr["_role"].s for index in (0, 1)] == [b"first", b"second"]


def test_control_outputs(api: Api, graph: Graph) -> None:
    """A control output is recorded under its name, and two may not share one."""
    effects = [graph.add("NoOp", name=name) for name in ("first", "second")]

    def convert(*names: str) -> Function:
        ends = (0, None, 0, None, None, 2, effects, names)
        make = api.checked.TF_GraphToFunctionWithControlOutputs
        return Function(api, make(graph, "f", False, -1, None, *ends, None, None))

    definition = convert("p", "q").definition
    assert dict(definition.control_ret) == {"p": "first", "q": "second"}
    assert sorted(definition.signature.control_output) == ["p", "q"]
    with refused("control output"):
        convert("p", "p")
