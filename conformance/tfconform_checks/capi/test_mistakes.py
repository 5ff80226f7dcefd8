"""Ordinary slips in a caller's indexes, counts and sizes. Each must get a status or a null, not a crash."""

import pytest

from tfconform.binding import Api, Context, DType, Graph, Output, Tensor
from tfconform_checks.capi.building import MATRIX, evaluate
from tfconform_checks.expect import refused


def test_input_past_the_last_output(graph: Graph) -> None:
    """A node cannot be wired to an output that its source does not have."""
    with refused(code=None):
        graph.op("Neg", Output(graph.constant(MATRIX).operation, 1))


def test_fetch_past_the_last_output(graph: Graph) -> None:
    """A session refuses to fetch an output that the node does not have."""
    with refused("output", code=None):
        evaluate(Output(graph.constant(MATRIX).operation, 1))


def test_output_of_another_graph(api: Api, graph: Graph) -> None:
    """A graph refuses to tell the rank of another graph's output."""
    with Graph(api) as other, refused("not found"):
        api.checked.TF_GraphGetTensorNumDims(graph, other.constant(MATRIX))


@pytest.mark.isolated
def test_too_many_eager_inputs(eager: Context) -> None:
    """An eager op with more inputs than it takes is refused."""
    with refused(code=None):
        eager.run("Neg", MATRIX, MATRIX)


@pytest.mark.isolated
def test_dimension_past_the_rank(api: Api, eager: Context) -> None:
    """Asking a handle for a dimension that it does not have is refused."""
    with refused(code=None):
        api.checked.TFE_TensorHandleDim(eager.handle(MATRIX), 2)


@pytest.mark.isolated
def test_negative_dimension(api: Api) -> None:
    """A shape with a negative size gives a null tensor."""
    assert not api.TF_AllocateTensor(DType.float32, [-1, 2], 2, 8)


def test_bitcast_to_a_negative_dimension(api: Api) -> None:
    """A bitcast to a shape with a negative size is refused."""
    with refused():
        api.checked.TF_TensorBitcastFrom(Tensor.of(api, MATRIX), DType.int32, Tensor.of(api, 0), [-1], 1)
