"""ops.h: shape functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, CData, Code, DType, Graph, Owned, ffi
from tfconform.binding.attributes import Shape
from tfconform.worker.checking import Findings
from tfconform_checks.capi.plugins.authoring import define_op
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.expect import refused

scenario = Scenarios[Api]()


@pytest.mark.isolated
@pytest.mark.upstream(
    "ops_test.TestShapeInference_IdentityFunction",
    "ops_test.TestShapeInference_UnknownShape",
    "ops_test.TestShapeInference_VectorizeFunction",
    "ops_test.ShapeInferenceWithRank",
    "ops_test.ShapeInferenceWithRank_UnknownRank",
    "ops_test.ShapeInferenceConcatenateShapes",
    "ops_test.DimensionHandleValueKnown",
    "ops_test.ShapeInferenceSubshape",
    "ops_test.ShapeInferenceScalarShape",
)
def test_shapes_are_inferred(api: Api, findings: Findings) -> None:
    """A plug-in's shape function can read its inputs' shapes, derive others, and set those of its outputs."""
    scenario.run(findings, api)


@dataclass(frozen=True)
class Inference:
    """A TF_ShapeInferenceContext, and the status that its shape function reports in."""

    api: Api
    ptr: CData
    status: CData

    def own(self, handle: CData) -> Owned:
        return Owned(self.api, handle, self.api.TF_DeleteShapeHandle)

    def derive(self, operation: str, *arguments: Any) -> Owned:
        result = self.own(self.api.TF_NewShapeHandle())
        getattr(self.api.checked, f"TF_ShapeInferenceContext{operation}")(self, *arguments, result)
        return result

    def input(self, index: int) -> Owned:
        return self.derive("GetInput", index)

    def dimension(self, shape: Owned, axis: int) -> int | None:
        api = self.api
        with Owned(api, api.TF_NewDimensionHandle(), api.TF_DeleteDimensionHandle) as dimension:
            api.TF_ShapeInferenceContextDim(self, shape, axis, dimension)
            return (
                api.TF_DimensionHandleValue(dimension)
                if api.TF_DimensionHandleValueKnown(dimension)
                else None
            )


def inferred(api: Api, function: Callable[[Inference], list[Owned]], *inputs: Shape, outputs: int = 1) -> Any:
    """The output shapes of a node whose shape function sets those that `function` returns."""
    calls = []

    def shape_function(context: CData, status: CData) -> None:
        calls.append(context)
        for index, shape in enumerate(function(Inference(api, context, status))):
            api.checked.TF_ShapeInferenceContextSetOutput(context, index, shape)

    op = define_op(
        api, ["x: N * T"], [f"y{i}: T" for i in range(outputs)], ["N: int", "T: type"], shape_function
    )
    graph = Graph(api)
    node = graph.add(op, [graph.placeholder(np.int16, shape) for shape in inputs])
    assert calls, "the shape function was not called"
    return [output.shape for output in node.outputs]


@scenario
def inputs_pass_to_the_chosen_outputs(api: Api) -> None:
    swapped = inferred(api, lambda shapes: [shapes.input(1), shapes.input(0)], (1, 2), (-1, 4, 5), outputs=2)
    assert swapped == [(-1, 4, 5), (1, 2)]


@scenario
def every_output_can_be_made_unknown(api: Api) -> None:
    def forget(shapes: Inference) -> list[Owned]:
        api.checked.TF_ShapeInferenceContextSetOutput(shapes, 1, shapes.input(0))
        api.checked.TF_ShapeInferenceContextSetUnknownShape(shapes)
        return []

    assert inferred(api, forget, (1, 2), outputs=2) == [None, None]


@scenario
def scalars_and_vectors_can_be_made(api: Api) -> None:
    def make(shapes: Inference) -> list[Owned]:
        rank = api.TF_ShapeInferenceContextRank(shapes, shapes.input(0))
        vector = shapes.own(api.TF_ShapeInferenceContextVectorFromSize(shapes, 43))
        assert (api.TF_ShapeInferenceContextRank(shapes, vector), shapes.dimension(vector, 0)) == (1, 43)
        scalar = shapes.own(api.TF_ShapeInferenceContextScalar(shapes))
        return [scalar, vector, shapes.own(api.TF_ShapeInferenceContextVectorFromSize(shapes, rank))]

    assert inferred(api, make, (4, 5, 9), outputs=3) == [(), (43,), (3,)]


@scenario
def ranks_and_dimensions_can_be_read(api: Api) -> None:
    def read(shapes: Inference) -> list[Owned]:
        assert api.TF_ShapeInferenceContextNumInputs(shapes) == 2
        known, unknown = shapes.input(0), shapes.input(1)
        assert api.TF_ShapeInferenceContextRankKnown(shapes, known) == 1
        assert api.TF_ShapeInferenceContextRankKnown(shapes, unknown) == 0
        assert api.TF_ShapeInferenceContextRank(shapes, unknown) == -1
        assert [shapes.dimension(known, axis) for axis in (0, 1, 2, -1)] == [7, None, 2**40, 2**40]
        return [known]

    inferred(api, read, (7, -1, 2**40), None)


@scenario
def ranks_are_enforced(api: Api) -> None:
    def constrain(shapes: Inference) -> list[Owned]:
        for constraint, rank in [
            ("WithRank", 2),
            ("WithRank", 4),
            ("WithRankAtLeast", 4),
            ("WithRankAtMost", 2),
        ]:
            with refused():
                shapes.derive(constraint, shapes.input(0), rank)
        return [shapes.derive(constraint, shapes.input(0), rank) for constraint, rank in met]

    met = [
        ("WithRank", 3),
        ("WithRankAtLeast", 3),
        ("WithRankAtLeast", 1),
        ("WithRankAtMost", 3),
        ("WithRankAtMost", 6),
    ]
    assert inferred(api, constrain, (10, 20, 30), outputs=len(met)) == [(10, 20, 30)] * len(met)


@scenario
def only_an_exact_rank_refines_an_unknown_one(api: Api) -> None:
    def constrain(shapes: Inference) -> list[Owned]:
        return [shapes.derive(f"WithRank{bound}", shapes.input(0), 2) for bound in ("AtLeast", "AtMost", "")]

    assert inferred(api, constrain, None, outputs=3) == [None, None, (-1, -1)]


@scenario
def shapes_are_concatenated(api: Api) -> None:
    def join(shapes: Inference) -> list[Owned]:
        return [shapes.derive("ConcatenateShapes", shapes.input(0), shapes.input(other)) for other in (1, 2)]

    assert inferred(api, join, (1, 2), (3, 4), None, outputs=2) == [(1, 2, 3, 4), None]


@scenario
def a_subshape_can_replace_its_source(api: Api) -> None:
    def cut(shapes: Inference) -> list[Owned]:
        with refused():
            shapes.derive("Subshape", shapes.input(0), 3, 1)
        shape = shapes.input(0)
        api.checked.TF_ShapeInferenceContextSubshape(shapes, shape, 1, -1, shape)
        return [shape]

    assert inferred(api, cut, (10, 20, 30, 40, 50)) == [(20, 30, 40)]


@scenario
def a_type_attribute_can_be_read(api: Api) -> None:
    def read(shapes: Inference) -> list[Owned]:
        dtype = ffi.new("TF_DataType *")
        api.checked.TF_ShapeInferenceContext_GetAttrType(shapes, "T", dtype)
        assert dtype[0] == DType.int16
        for name in ("N", "absent"):
            with refused(code=None):
                api.checked.TF_ShapeInferenceContext_GetAttrType(shapes, name, dtype)
        return [shapes.input(0)]

    inferred(api, read, ())


@scenario
def an_index_out_of_range_is_refused(api: Api) -> None:
    def stray(shapes: Inference) -> list[Owned]:
        for index in (-1, 1):
            with refused():
                shapes.input(index)
            with refused():
                api.checked.TF_ShapeInferenceContextSetOutput(shapes, index, shapes.input(0))
        return [shapes.input(0)]

    assert inferred(api, stray, (2,)) == [(2,)]


@scenario
def a_failure_refuses_the_node(api: Api) -> None:
    def object_to_it(shapes: Inference) -> list[Owned]:
        api.TF_SetStatus(shapes.status, Code.INVALID_ARGUMENT, "not this shape")
        return []

    with refused("not this shape"):
        inferred(api, object_to_it, (2,))
