"""Static shapes: setting and reading them, and inferring them in a graph and with TFE_InferShapes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Context, DType, Graph, Output, Session, ffi
from tfconform.binding.attributes import Shape
from tfconform.binding.eager import shape_list, shape_of
from tfconform.binding.session import unoptimised_config
from tfconform.worker.checking import Findings
from tfconform_checks.capi.shape_cases import FAMILIES, IMPOSSIBLE, PARTIAL, Call
from tfconform_checks.devices import Device
from tfconform_checks.expect import refused, shape_text

# The shape that is inferred for a call's output when its operands have these shapes.
Infer = Callable[[Call, Sequence[Shape]], Shape]


@pytest.fixture(params=["graph", "TFE_InferShapes"])
def infer(request: pytest.FixtureRequest, graph: Graph, eager: Context) -> Infer:
    def in_a_graph(call: Call, shapes: Sequence[Shape]) -> Shape:
        return add_call(graph, call, shapes)[1].shape

    def eagerly(call: Call, shapes: Sequence[Shape]) -> Shape:
        # The operands only give the op its type and count attributes.
        with eager.op(call.op, *call.inputs([np.float32(0)] * len(shapes)), **call.attrs) as op:
            constants = call.constant_arrays
            all_shapes = [*shapes, *(constant.shape for constant in constants)]
            (inferred,) = op.infer_shapes(all_shapes, [*[None] * len(shapes), *constants])
            return inferred

    return in_a_graph if request.param == "graph" else eagerly


def add_call(
    graph: Graph, call: Call, shapes: Sequence[Shape], **options: Any
) -> tuple[list[Output], Output]:
    operands = [graph.placeholder(np.float32, shape) for shape in shapes]
    return operands, graph.op(call.op, *call.inputs(operands), **call.attrs, **options)


def assert_shape(seen: Shape, required: Shape, when: str = "") -> None:
    __tracebackhide__ = True
    assert seen == required, (
        f"the shape is {shape_text(seen)}{when and ' '}{when}; it must be {shape_text(required)}"
    )


def admits(inferred: Shape, actual: tuple[int, ...]) -> bool:
    if inferred is None:
        return True
    return len(inferred) == len(actual) and all(
        size in (-1, real) for size, real in zip(inferred, actual, strict=True)
    )


def blurred(shapes: Sequence[Shape]) -> Iterator[list[Shape]]:
    """The shapes with one size unknown, with one operand's sizes or rank unknown, and with nothing known."""
    for index, shape in enumerate(shapes):
        assert shape is not None
        one_size = [(*shape[:axis], -1, *shape[axis + 1 :]) for axis in range(len(shape))]
        for vaguer in dict.fromkeys([*one_size, (-1,) * len(shape), None]):
            yield [*shapes[:index], vaguer, *shapes[index + 1 :]]
    if len(shapes) > 1:
        yield [None] * len(shapes)


@pytest.mark.upstream("c_api_test.SetShape")
def test_set_shape_refines(graph: Graph) -> None:
    """TF_GraphSetTensorShape adds to what is known of a shape, and never takes away."""
    tensor = graph.placeholder(np.float32)
    assert_shape(tensor.shape, None, "for a placeholder with no shape")
    steps: list[tuple[Shape, Shape]] = [
        (None, None),
        ((-1, -1), (-1, -1)),
        ((2, -1), (2, -1)),
        ((-1, 3), (2, 3)),
        ((-1, -1), (2, 3)),
        (None, (2, 3)),
        ((2, 3), (2, 3)),
    ]
    for given, known in steps:
        tensor.set_shape(given)
        assert_shape(tensor.shape, known, f"after setting {shape_text(given)}")


@pytest.mark.upstream("c_api_test.SetShape")
def test_set_shape_refuses_conflicts(graph: Graph, findings: Findings) -> None:
    """A shape that contradicts the known one gives INVALID_ARGUMENT and changes nothing."""
    for case in findings.sweep([(5, 3), (5, -1), (0, -1), (2,), (2, 3, 1), ()], key=shape_text):
        with case as conflicting:
            tensor = graph.placeholder(np.float32, (2, -1))
            with refused():
                tensor.set_shape(conflicting)
            assert_shape(tensor.shape, (2, -1), "after a refusal")


@pytest.mark.upstream("c_api_test.SetShape")
def test_get_shape(graph: Graph, findings: Findings) -> None:
    """A constant's or a placeholder's shape reads back as it is, and only into room for its true rank."""
    get_shape = graph.api.checked.TF_GraphGetTensorShape
    for case in findings.sweep([(), (0,), (1,), (2, 0, 3), (1,) * 9, (-1, 4), (1 << 40, 2)], key=shape_text):
        with case as shape:
            tensor = graph.placeholder(np.float32, shape)
            assert_shape(tensor.shape, shape)
            with refused():
                get_shape(graph, tensor, ffi.new("int64_t[]", len(shape) + 1), len(shape) + 1)
            if all(0 <= size < 9 for size in shape):
                assert_shape(graph.constant(np.zeros(shape)).shape, shape, "for a constant")


def test_set_shape_reaches_later_nodes(graph: Graph) -> None:
    """A shape that is set on one output informs later consumers, and leaves the other outputs alone."""
    first, second = graph.add(
        "IdentityN", [graph.placeholder(np.float32), graph.placeholder(np.float32)]
    ).outputs
    second.set_shape((5, 3))
    assert_shape(first.shape, None, "for the output that was not set")
    assert_shape(graph.op("MatMul", second, second, transpose_a=True).shape, (3, 3), "for a consumer")


def test_shape_values_propagate(graph: Graph) -> None:
    """A shape that the graph computes from constants or from partly known shapes informs its consumers."""
    data, model = graph.placeholder(np.float32), graph.placeholder(np.float32, (-1, 4))
    assert_shape(graph.op("Reshape", data, graph.op("Shape", model)).shape, (-1, 4), "from Shape")
    packed = graph.op("Pack", [graph.placeholder(np.int32, ()), np.int32(7)])
    assert_shape(graph.op("Reshape", data, packed).shape, (-1, 7), "from Pack")
    doubled = graph.op("Mul", np.array([1, 3], np.int32), np.int32(2))
    assert_shape(graph.op("Fill", doubled, 0.0).shape, (2, 6), "from a product of constants")


def test_shape_lists(api: Api) -> None:
    """A TF_ShapeAndTypeList holds the shapes and dtypes that it is given."""
    shapes: list[Shape] = [(2, -1), None, (), (5,)]
    with shape_list(api, shapes) as native:
        api.TF_ShapeAndTypeListSetDtype(native, 1, DType.int64)
        api.TF_ShapeAndTypeListSetDtype(native, 3, DType.bool)
        assert native.ptr.num_items == len(shapes)
        items = [native.ptr.items[index] for index in range(len(shapes))]
        assert [shape_of(item) for item in items] == shapes
        assert (items[1].dtype, items[3].dtype) == (DType.int64, DType.bool)


@pytest.mark.upstream("c_api_experimental_test.InfersShapesFromInputTensors")
def test_infer_shapes_uses_constant_inputs(eager: Context) -> None:
    """TFE_InferShapes takes an output's shape from an input's value."""
    reshape = eager.op("Reshape", T=np.float32, Tshape=np.int32)
    (reshaped,) = reshape.infer_shapes([None, None], [None, np.array([1, 6], np.int32)])
    assert_shape(reshaped, (1, 6), "for Reshape")
    fill = eager.op("Fill", T=np.float32, index_type=np.int32)
    (filled,) = fill.infer_shapes([None, None], [np.array([1, 1, 6], np.int32), None])
    assert_shape(filled, (1, 1, 6), "for Fill")


@pytest.mark.parametrize("family", FAMILIES)
def test_inferred_shape_agrees_with_numpy(infer: Infer, family: str, findings: Findings) -> None:
    """Full input shapes give exactly the result's shape, and partial ones give a shape that admits it.

    Why: graph optimisers and users' own checks trust an inferred shape without running the op.
    """
    for case in findings.sweep(FAMILIES[family], key=lambda call: call.op, detail=str):
        with case as call:
            required = call.result_shape()
            assert_shape(infer(call, call.shapes), required)
            for shapes in blurred(call.shapes):
                inferred = infer(call, shapes)
                assert admits(inferred, required), (
                    f"from {', '.join(map(shape_text, shapes))} it infers {shape_text(inferred)}, "
                    f"but the result is {shape_text(required)}"
                )


@pytest.mark.parametrize("family", FAMILIES)
def test_run_time_shape_agrees_with_numpy(
    graph: Graph, device: Device, family: str, findings: Findings
) -> None:
    """The result of a session run has the shape that NumPy gives, and so the one that is inferred."""
    nodes = [
        (call, *add_call(graph, call, [None] * len(call.shapes), device=device.name))
        for call in FAMILIES[family]
    ]
    session = Session(graph, unoptimised_config())
    for case in findings.sweep(nodes, key=lambda node: node[0].op, detail=lambda node: str(node[0])):
        with case as (call, operands, output):
            (result,) = session.run([output], dict(zip(operands, call.operand_arrays(), strict=True)))
            assert_shape(result.shape, call.result_shape(), "at run time")


@pytest.mark.upstream("c_api_experimental_test.InfersShapesFromInputShapes")
def test_partial_shapes_keep_what_is_known(infer: Infer, findings: Findings) -> None:
    """Every size that follows from partly known inputs is inferred.

    Why: a shape function that answers "unknown" is never wrong, but it breaks layers that need a size.
    """
    for case in findings.sweep(PARTIAL, key=lambda row: row[0].op, detail=lambda row: str(row[0])):
        with case as (call, required):
            assert_shape(infer(call, call.shapes), required)


@pytest.mark.upstream("c_api_test.ShapeInferenceError")
def test_impossible_shapes_are_refused(infer: Infer, findings: Findings) -> None:
    """Input shapes that no run could accept give INVALID_ARGUMENT, even when only partly known."""
    for case in findings.sweep(IMPOSSIBLE, key=lambda call: call.op, detail=str):
        with case as call, refused():
            infer(call, call.shapes)
