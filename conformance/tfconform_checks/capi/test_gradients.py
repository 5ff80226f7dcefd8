"""Symbolic gradients in a graph. The `ops` group checks each op's own gradient."""

import numpy as np
import pytest

from tfconform.binding import Graph, Output, ffi
from tfconform_checks.capi.building import MATRIX, evaluate
from tfconform_checks.capi.expect import case, same
from tfconform_checks.expect import refused

X, Y, SEED = MATRIX, np.array([[1, -2], [0, 5]], np.float32), np.array([[2, 3], [5, 7]], np.float32)
# By upstream's name: prefixes that are used in turn on one graph.
FREE_PREFIXES = {
    "PrefixIsOk": ["gradients"],
    "TwoGradientsWithDistinctPrefixes": ["gradients", "gradients_1"],
    "TwoGradientsInSameScope": ["scope/gradients", "scope/gradients_1"],
    "TwoGradientsInDifferentScopes": ["scope/gradients", "scope_1/gradients"],
    "2ndGradientsAsSubScopeOf1st": ["gradients", "gradients/sub"],
}
CLASHING_PREFIXES = {
    "PrefixMatchesExistingNodeName": ["x"],
    "TwoGradientsWithIdenticalPrefixes": ["gradients", "gradients"],
    "2ndGradientsMatchingNodeOf1st": ["gradients", "gradients/MatMul"],
    "1stGradientsMatchingNodeOf2nd": ["gradients/MatMul", "gradients"],
    "2ndGradientsAsParentScopeOf1st": ["gradients/sub", "gradients"],
}


def prefix_cases(table: dict[str, list[str]]) -> pytest.MarkDecorator:
    rows = [
        case("-".join(prefixes).replace("/", "."), prefixes, covers=f"c_api_test.GradientsPrefix_{name}")
        for name, prefixes in table.items()
    ]
    return pytest.mark.parametrize("prefixes", rows)


@pytest.fixture
def product(graph: Graph) -> list[Output]:
    """x, y and their matrix product."""
    x, y = graph.constant(X, name="x"), graph.constant(Y, name="y")
    return [x, y, graph.op("MatMul", x, y, name="z")]


def differentiate(product: list[Output], prefix: str | None, seed: Output | None = None) -> list[Output]:
    x, y, z = product
    graph, results = z.operation.graph, ffi.new("TF_Output[2]")
    graph.api.checked.TF_AddGradientsWithPrefix(graph, prefix, [z], 1, [x, y], 2, seed and [seed], results)
    return [graph.output(each) for each in results]


@pytest.mark.parametrize(
    "seeded",
    [
        case("seeded", True, covers="c_api_test.Gradients_GradInputs"),
        case("unseeded", False, covers="c_api_test.Gradients_NoGradInputs"),
    ],
)
def test_of_a_product(graph: Graph, product: list[Output], seeded: bool) -> None:
    """The gradients of a product are two more products, of the seed or else of ones."""
    seed = graph.constant(SEED) if seeded else None
    before = set(graph.operations)
    dx, dy = evaluate(*differentiate(product, None, seed))
    weights = SEED if seeded else np.ones_like(SEED)
    same(dx, weights @ Y.T)
    same(dy, X.T @ weights)
    added = {each.name for each in set(graph.operations) - before}
    assert added == {"gradients/MatMul", "gradients/MatMul_1"} | (set() if seeded else {"gradients/OnesLike"})


@prefix_cases(FREE_PREFIXES)
def test_free_prefix(product: list[Output], prefixes: list[str]) -> None:
    """A prefix that no node has names the new nodes."""
    for prefix in prefixes:
        names = [each.operation.name for each in differentiate(product, prefix)]
        assert names == [f"{prefix}/MatMul", f"{prefix}/MatMul_1"]


@prefix_cases(CLASHING_PREFIXES)
def test_taken_prefix(product: list[Output], prefixes: list[str]) -> None:
    """A prefix that is a node's name, or the scope of one, is refused."""
    *earlier, last = prefixes
    for prefix in earlier:
        differentiate(product, prefix)
    with refused(last):
        differentiate(product, last)


@pytest.mark.upstream("c_api_test.MultipleCallsToAddGradients")
def test_added_twice(graph: Graph) -> None:
    """Gradients from separate calls live side by side in one graph."""
    x, y = graph.constant(3, np.float32), graph.constant(7, np.float32)
    z = graph.op("Mul", x, y)
    assert evaluate(*graph.gradients([z], [x]), *graph.gradients([z], [y])) == [7, 3]


def test_sums_over_paths(graph: Graph) -> None:
    """A gradient is the weighted sum over all outputs and paths, and can be differentiated again."""
    x = graph.constant(3.0)
    square, cube = graph.op("Square", x), graph.op("Mul", graph.op("Mul", x, x), x)
    (first,) = graph.gradients([square, cube], [x], [graph.constant(10.0), graph.constant(1.0)])
    (second,) = graph.gradients([first], [x])
    assert evaluate(first, second) == [10 * 2 * 3 + 3 * 3**2, 10 * 2 + 6 * 3]


def test_output_that_feeds_another(graph: Graph) -> None:
    """Where one output is computed from another, the path through that other one counts too."""
    x = graph.constant(3.0)
    square = graph.op("Square", x)
    cube = graph.op("Mul", square, x)
    same(evaluate(*graph.gradients([square, cube], [x]))[0], np.float64(2 * 3 + 3 * 3**2))


@pytest.mark.upstream("c_api_test.OpWithNoGradientRegistered_GradInputs")
def test_op_with_no_gradient(graph: Graph) -> None:
    """Differentiating through an op that has no gradient is refused, and the op is named."""
    x = graph.constant(X)
    y = graph.op("DebugIdentity", x)
    for seeds in ([graph.constant(SEED)], None):
        with refused("No gradient defined for op: DebugIdentity", code=None):
            graph.gradients([y], [x], seeds)


def test_unconnected_input(graph: Graph, product: list[Output]) -> None:
    """A gradient with respect to something that the output does not depend on is refused."""
    with refused("unreachable"):
        graph.gradients([product[2]], [graph.constant(X)])
