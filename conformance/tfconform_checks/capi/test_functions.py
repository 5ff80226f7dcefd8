"""TF_Function objects, and a graph's library of them."""

from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Function, Graph, fetch_message, ffi, protos, sized
from tfconform.binding.attributes import attr_value
from tfconform_checks.capi.building import debug_string, evaluate, unary_function
from tfconform_checks.capi.expect import MALFORMED_MESSAGE
from tfconform_checks.expect import refused

UPSTREAM = "c_api_function_test."


def library(graph: Graph) -> tuple[list[str], list[tuple[str, str]]]:
    """The names of the graph's functions, and each with its gradient."""
    held = graph.definition.library
    names = sorted(each.signature.name for each in held.function)
    return names, sorted((each.function_name, each.gradient_func) for each in held.gradient)


def listed(graph: Graph, room: int) -> dict[str, Any]:
    found = ffi.new("TF_Function *[]", room) if room else ffi.NULL
    count = graph.api.checked.TF_GraphGetFunctions(graph, found, room)
    functions = [Function(graph.api, found[index]) for index in range(count)]
    return {function.name: function.definition for function in functions}


def attribute(function: Function, name: str) -> Any:
    getter = function.api.checked.TF_FunctionGetAttrValueProto
    return fetch_message(function.api, protos.AttrValue, getter, function, name)


@pytest.mark.upstream(UPSTREAM + "ImportFunctionDef")
def test_round_trip(api: Api, graph: Graph) -> None:
    """A function is the same after export and import, and computes the same."""
    with Graph(api) as body:
        a, b, c = (body.placeholder(np.int32) for _ in range(3))
        partial = body.op("AddV2", a, b)
        definition = body.to_function("sums", [a, b, c], [partial, body.op("AddV2", partial, c)]).definition
    imported = Function.of(api, definition)
    assert imported.definition == definition
    graph.add_function(imported)
    assert evaluate(*graph.add("sums", *np.array([2, 10, 3], np.int32)).outputs) == [12, 15]


@pytest.mark.upstream(UPSTREAM + "ImportFunctionDef_InvalidProto")
def test_import_of_malformed_bytes(api: Api) -> None:
    """Bytes that are no FunctionDef give null and INVALID_ARGUMENT."""
    with refused("Invalid FunctionDef") as refusal:
        Function.of(api, bytes(4))
    assert not refusal.returned


@pytest.mark.upstream(UPSTREAM + "Attribute")
def test_attributes(api: Api) -> None:
    """A function's attribute is absent until it is set, and then survives export and import."""
    function, value = unary_function(api, "f"), attr_value("text")
    with refused():
        api.checked.TF_FunctionSetAttrValueProto(function, "mark", *sized(MALFORMED_MESSAGE))
    with refused("has no attr named 'mark'"):
        attribute(function, "mark")
    api.checked.TF_FunctionSetAttrValueProto(function, "mark", *sized(value))
    assert attribute(function, "mark") == attribute(Function.of(api, function.definition), "mark") == value


def test_debug_string(api: Api) -> None:
    """The debug string shows the function's name and its ops."""
    description = debug_string(api.TF_FunctionDebugString, unary_function(api, "negate"))
    assert "negate" in description
    assert "Neg" in description


@pytest.mark.upstream(UPSTREAM + "GetOpDef", UPSTREAM + "StatefulOpDef")
def test_op_def(api: Api, graph: Graph) -> None:
    """A copied function has an OpDef, which is stateful if any of its nodes is."""
    with Graph(api) as body:
        graph.add_function(body.to_function("draw", [], [body.op("RandomUniform", [2], dtype=np.float32)]))
    graph.add_function(unary_function(api, "negate"))
    definitions = [
        fetch_message(api, protos.OpDef, api.checked.TF_GraphGetOpDef, graph, name)
        for name in ("negate", "draw")
    ]
    described = [
        (each.name, len(each.input_arg), len(each.output_arg), each.is_stateful) for each in definitions
    ]
    assert described == [("negate", 1, 1, False), ("draw", 0, 1, True)]


@pytest.mark.upstream(UPSTREAM + "GetFunctionsFromGraph")
def test_listing(api: Api, graph: Graph) -> None:
    """A graph counts its functions, and gives copies of as many as there is room for."""
    originals: dict[str, Any] = {}
    for name in "fg":
        assert api.TF_GraphNumFunctions(graph) == len(originals)
        graph.add_function(function := unary_function(api, name))
        originals[name] = function.definition
    assert api.TF_GraphNumFunctions(graph) == 2
    assert [len(listed(graph, room)) for room in (0, 1, 2)] == [0, 1, 2]
    assert listed(graph, 3) == originals


@pytest.mark.upstream(UPSTREAM + "SetGradientAndRun")
def test_with_a_gradient(api: Api, graph: Graph) -> None:
    """A graph keeps its own copy of a function and its gradient, and copying again changes nothing."""
    with unary_function(api, "f") as function, unary_function(api, "df", "Abs") as gradient:
        for each in (gradient, gradient, None):
            graph.add_function(function, each)
    assert library(graph) == (["df", "f"], [("f", "df")])
    assert evaluate(graph.op("f", np.float32(3))) == [-3]


@pytest.mark.upstream(
    UPSTREAM + "SameGradForTwoFunctions", UPSTREAM + "AddFunctionsThenMakeOneGradientOfAnother"
)
def test_gradient_links(api: Api, graph: Graph) -> None:
    """A function that is already in the graph can become the gradient of several others."""
    f, g, gradient = (unary_function(api, name) for name in ("f", "g", "df"))
    for function in (f, gradient):
        graph.add_function(function)
    assert library(graph) == (["df", "f"], [])
    for function in (f, g):
        graph.add_function(function, gradient)
    assert library(graph) == (["df", "f", "g"], [("f", "df"), ("g", "df")])


@pytest.mark.upstream(UPSTREAM + "GradientErrorCases")
def test_conflicts(api: Api, graph: Graph) -> None:
    """No function, a second gradient, and another body under a taken name are all refused."""
    function = unary_function(api, "f")
    with refused("cannot be null"):
        api.checked.TF_GraphCopyFunction(graph, None, function)
    graph.add_function(function, unary_function(api, "df"))
    with refused("already has gradient function"):
        graph.add_function(function, unary_function(api, "other"))
    with refused("already exists"):
        graph.add_function(unary_function(api, "f", "Abs"))


@pytest.mark.upstream(
    "c_api_experimental_test.GraphRemoveFunction",
    "c_api_experimental_test.EmptyGraphRemoveNonExistentFunction",
    "c_api_experimental_test.GraphRemoveNonExistentFunction",
)
def test_removal(api: Api, graph: Graph) -> None:
    """A function can be removed once; a name that the graph lacks is refused."""
    graph.add_function(unary_function(api, "f"))
    with refused("non-existent function"):
        api.checked.TF_GraphRemoveFunction(graph, "other")
    api.checked.TF_GraphRemoveFunction(graph, "f")
    assert (api.TF_GraphNumFunctions(graph), listed(graph, 1)) == (0, {})
    with refused("non-existent function"):
        api.checked.TF_GraphRemoveFunction(graph, "f")
