"""While loops."""

from collections.abc import Callable

import numpy as np
import pytest

from tfconform.binding import Api, Graph, Operation, Output, ffi
from tfconform_checks.capi.building import evaluate, named
from tfconform_checks.capi.expect import case, same
from tfconform_checks.capi.loops import Loop, catch_up_loop
from tfconform_checks.expect import refused

UPSTREAM = "while_loop_test."


@pytest.fixture
def inputs(graph: Graph) -> list[Output]:
    return [graph.placeholder(np.int32, name=name) for name in "ab"]


def run(outputs: list[Output], inputs: list[Output], *values: int) -> list[int]:
    feeds = dict(zip(inputs, map(np.int32, values), strict=True))
    return [int(each) for each in evaluate(*outputs, feeds=feeds)]


@pytest.mark.upstream(UPSTREAM + "BasicLoop")
def test_runs(graph: Graph, inputs: list[Output]) -> None:
    """A loop enters its graph only when finished, without its placeholders, and runs zero or more times."""
    loop = catch_up_loop(graph, *inputs)
    assert len(graph.operations) == 2
    outputs = loop.finish()
    assert sorted(each.name for each in graph.operations if each.type == "Placeholder") == ["a", "b"]
    assert run(outputs, inputs, -9, 2) == [3, 2]
    assert run(outputs, inputs, 5, 2) == [5, 2]


@pytest.mark.upstream(UPSTREAM + "NestedLoop")
def test_nested(graph: Graph, inputs: list[Output]) -> None:
    """A loop runs inside another's body, and its nodes are named by the nesting."""
    # while a < 6: (i = a; while i < 3: i += 2, b += 1); a += b
    outer = Loop(graph, inputs, "outer")
    outer.continue_while(outer.condition.op("Less", outer.condition_inputs[0], np.int32(6), name="test"))
    inner = Loop(outer.body, outer.body_inputs, "inner")
    inner.continue_while(inner.condition.op("Less", inner.condition_inputs[0], np.int32(3)))
    i, b = inner.body_inputs
    inner.step_to(inner.body.op("Add", i, np.int32(2), name="step"), inner.body.op("Add", b, np.int32(1)))
    _, b = inner.finish()
    outer.step_to(outer.body.op("Add", outer.body_inputs[0], b, name="step"), b)
    assert run(outer.finish(), inputs, 0, 0) == [8, 3]
    names = ["outer/cond/test", "outer/body/step", "outer/body/inner/body/step"]
    assert [named(graph, name).type for name in names] == ["Less", "Add", "Add"]


def nothing(loop: Loop) -> Output:
    return Output(Operation(loop.body, ffi.NULL))


def output_100(loop: Loop) -> Output:
    return Output(loop.condition.constant(True).operation, 100)


MISTAKES: dict[str, tuple[Callable[[Loop, Output], None], str, list[str]]] = {
    "no_condition": (
        lambda loop, _: loop.continue_while(nothing(loop)),
        "`cond_output` field isn't set",
        ["UnsetCondOutput"],
    ),
    "integer_condition": (
        lambda loop, _: loop.continue_while(loop.condition_inputs[0]),
        "must return a boolean output, got int32",
        ["WrongCondOutputType"],
    ),
    "condition_from_outside": (Loop.continue_while, "not found in graph def", ["InvalidCondOutputNode"]),
    "condition_index": (
        lambda loop, _: loop.continue_while(output_100(loop)),
        "Invalid return output 100",
        ["InvalidCondOutputIndex"],
    ),
    "no_body": (
        lambda loop, _: loop.step_to(nothing(loop)),
        "`body_outputs[0]` field isn't set",
        ["UnsetBodyOutput"],
    ),
    "body_from_outside": (Loop.step_to, "not found in graph def", ["InvalidBodyOutputNode", "WrongGraph"]),
    "no_name": (lambda loop, _: setattr(loop.params, "name", ffi.NULL), "`name` field is null", ["NullName"]),
}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        case(name, spoil, words, covers=[UPSTREAM + row for row in rows])
        for name, (spoil, words, rows) in MISTAKES.items()
    ],
)
def test_mistake(
    graph: Graph, inputs: list[Output], spoil: Callable[[Loop, Output], None], words: str
) -> None:
    """A loop with a missing or foreign part is refused, with a message that names the part."""
    loop = catch_up_loop(graph, *inputs)
    spoil(loop, inputs[0])
    with refused(words):
        loop.finish()


def test_needs_an_input(api: Api, graph: Graph) -> None:
    """A loop with no variables is refused."""
    with refused():
        api.checked.TF_NewWhile(graph, None, 0)


@pytest.mark.upstream(UPSTREAM + "BadTypes")
def test_abort(graph: Graph, inputs: list[Output]) -> None:
    """Loop variables have their inputs' types, and a loop that went wrong can be dropped without a trace."""
    loop = Loop(graph, inputs)
    with refused("passed int32 expected float"):
        loop.body.op("FakeQuantWithMinMaxArgs", loop.body_inputs[0])
    loop.abort()
    assert len(graph.operations) == 2


@pytest.mark.upstream(UPSTREAM + "Gradients")
def test_gradient(graph: Graph, inputs: list[Output]) -> None:
    """A gradient passes through a loop: that of `while i < 10: i += 1` is 1."""
    start = inputs[0]
    loop = Loop(graph, [start])
    loop.continue_while(loop.condition.op("Less", loop.condition_inputs[0], np.int32(10)))
    loop.step_to(loop.body.op("AddN", [loop.body_inputs[0], np.int32(1)]))
    (gradient,) = graph.gradients(loop.finish(), [start])
    same(evaluate(gradient, feeds={start: np.int32(0)})[0], np.int32(1))
