"""Functions in an eager context."""

import numpy as np
import pytest

from tfconform.binding import (
    Api,
    Buffer,
    Code,
    Context,
    EagerOp,
    Function,
    Graph,
    fetch_message,
    protos,
    sized,
)
from tfconform_checks.capi.building import MATRIX, unary_function
from tfconform_checks.capi.executors import executor
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, same
from tfconform_checks.expect import refused


def self_applied(api: Api, op: str) -> Function:
    """f(x) = op(x, x)."""
    with Graph(api) as body:
        x = body.placeholder(np.float32)
        return body.to_function("f", [x], [body.op(op, x, x)])


@pytest.mark.upstream("eager/c_api_test.FunctionDefAndExecute")
@pytest.mark.parametrize("mode", ["eager", "async_eager"])
def test_from_a_definition(api: Api, request: pytest.FixtureRequest, mode: str) -> None:
    """A FunctionDef runs by its name, again and again, whether or not the caches were cleared."""
    context: Context = request.getfixturevalue(mode)
    api.checked.TFE_ContextAddFunctionDef(context, *sized(self_applied(api, "MatMul").definition))
    for clear in (False, False, True):
        if clear:
            api.TFE_ContextClearCaches(context)
        op = EagerOp(context, "f")
        op.add_input(MATRIX)
        same(op.execute(capacity=1)[0], MATRIX @ MATRIX)
    api.checked.TFE_ContextRemoveFunction(context, "f")


@pytest.mark.upstream("eager/c_api_test.RunAddFunctionWithGrappler")
def test_optimised(api: Api, eager: Context) -> None:
    """A function gives the same result when the graph optimiser is made to work on it."""
    eager.add_function(self_applied(api, "AddV2"))
    config = protos.ConfigProto(graph_options={"rewrite_options": {"min_graph_nodes": -1}})
    same(eager.run("f", MATRIX, config_proto=config.SerializeToString()), 2 * MATRIX)


@pytest.mark.upstream("eager/c_api_experimental_test.Function_ident_CPU")
def test_under_each_executor(api: Api, eager: Context) -> None:
    """A context keeps its own copy of a function, which runs under one executor after another."""
    with unary_function(api, "f", "Identity") as function:
        eager.add_function(function)
    for asynchronous in (False, True, False):
        with executor(eager, asynchronous=asynchronous):
            same(eager.run("f", np.float32(42)), np.float32(42))


def test_replaced(api: Api, eager: Context) -> None:
    """A function that is removed is gone, cached kernel and all, so its name can be used again."""
    for op, expected in [("Neg", -MATRIX), ("Square", MATRIX**2)]:
        eager.add_function(unary_function(api, "f", op))
        assert api.TFE_ContextHasFunction(eager, "f") == 1
        same(eager.run("f", MATRIX), expected)
        api.checked.TFE_ContextRemoveFunction(eager, "f")
        assert api.TFE_ContextHasFunction(eager, "f") == 0


@pytest.mark.parametrize("getter", ["FunctionDef", "Function"])
def test_read_back(api: Api, eager: Context, getter: str) -> None:
    """A context gives back the function that it was given, and NOT_FOUND for any other."""

    def definition(name: str) -> object:
        if getter == "Function":
            return Function(api, api.checked.TFE_ContextGetFunction(eager, name)).definition
        return fetch_message(api, protos.FunctionDef, api.checked.TFE_ContextGetFunctionDef, eager, name)

    eager.add_function(function := unary_function(api, "f"))
    assert definition("f") == function.definition
    with refused("other", code=Code.NOT_FOUND):
        definition("other")


def test_debug_info(api: Api, eager: Context) -> None:
    """A function that was built in C has no stack traces, and an unknown one gives NOT_FOUND."""
    eager.add_function(unary_function(api, "f"))
    with Buffer(api) as traces:
        api.checked.TFE_ContextGetGraphDebugInfo(eager, "f", traces)
        assert traces.read() == b""
    with refused("other", code=Code.NOT_FOUND):
        api.checked.TFE_ContextGetGraphDebugInfo(eager, "other", Buffer(api))


def test_mistakes(api: Api, eager: Context) -> None:
    """Malformed bytes, another body under a taken name, a wrong argument and an unknown name are refused."""
    with refused():
        api.checked.TFE_ContextAddFunctionDef(eager, *sized(MALFORMED_MESSAGE))
    eager.add_function(unary_function(api, "f"))
    with refused():
        eager.add_function(unary_function(api, "f", "Abs"))
    with refused("int32"):
        eager.run("f", np.int32(1))
    with refused("other"):
        api.checked.TFE_ContextRemoveFunction(eager, "other")
