"""ops.h: the op definition builder."""

from typing import Any

import pytest

from tfconform.binding import Api, Code, DType, Graph, registry
from tfconform.worker.checking import Findings
from tfconform_checks.capi.plugins.authoring import new_op_name, op_builder
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.expect import refused

FLAGS = {
    "is_commutative": "TF_OpDefinitionBuilderSetIsCommutative",
    "is_aggregate": "TF_OpDefinitionBuilderSetIsAggregate",
    "is_stateful": "TF_OpDefinitionBuilderSetIsStateful",
    "allows_uninitialized_input": "TF_OpDefinitionBuilderSetAllowsUninitializedInput",
}
scenario = Scenarios[Api]()


@pytest.mark.isolated
@pytest.mark.upstream("ops_test.TestBasicOpRegistration", "ops_test.AttributeAccessors")
def test_registered_as_built(api: Api, findings: Findings) -> None:
    """An op that a plug-in registers has exactly the arguments, attributes and flags that it was given."""
    scenario.run(findings, api)


@pytest.mark.thorough
@pytest.mark.isolated
def test_mistakes_get_a_status(api: Api, findings: Findings) -> None:
    """TF_RegisterOpDefinition reports a bad definition in its status.

    Why: the header says that it does, and a plug-in cannot recover from the end of its process.
    """
    registry.signature(api, "NoOp")  # until the registry is first read, it only queues definitions
    mistakes = {"unknown type": (new_op_name(), ["x: no_such_type"]), "name in use": ("NoOp", [])}
    for case in findings.sweep(mistakes):
        with case as (name, inputs), refused(code=None):
            api.checked.TF_RegisterOpDefinition(op_builder(api, name, inputs))


@scenario
def arguments_and_attributes_are_listed(api: Api) -> None:
    name = new_op_name()
    attrs = ["T: {float, int64}", "count: int >= 2", "mode: string = 'fast'"]
    api.checked.TF_RegisterOpDefinition(op_builder(api, name, ["a: uint8", "b: T"], ["c: double"], attrs))

    op = registry.op_defs(api)[name]
    inputs = [(arg.name, arg.type, arg.type_attr) for arg in op.input_arg]
    assert inputs == [("a", DType.uint8, ""), ("b", 0, "T")]
    assert [(arg.name, arg.type) for arg in op.output_arg] == [("c", DType.float64)]
    assert [(attr.name, attr.type) for attr in op.attr] == [
        ("T", "type"),
        ("count", "int"),
        ("mode", "string"),
    ]
    dtype, count, mode = op.attr
    assert list(dtype.allowed_values.list.type) == [DType.float32, DType.int64]
    assert (count.has_minimum, count.minimum) == (True, 2)
    assert mode.default_value.s == b"fast"
    assert not _flags_of(op)
    assert not op.HasField("deprecation")


@scenario
def each_setter_sets_only_its_flag(api: Api) -> None:
    for flag, setter in FLAGS.items():
        assert _flags_of(_registered_after(api, setter, True)) == [flag]


@scenario
def a_flag_set_to_false_stays_off(api: Api) -> None:
    still_on = [
        flag for setter in FLAGS.values() for flag in _flags_of(_registered_after(api, setter, False))
    ]
    assert not still_on, f"on, though set to false: {', '.join(still_on)}"


@scenario
def a_deprecation_is_recorded(api: Api) -> None:
    op = _registered_after(api, "TF_OpDefinitionBuilderDeprecated", 4, "use another")
    assert (op.deprecation.version, op.deprecation.explanation) == (4, "use another")


@scenario
def a_deleted_builder_registers_nothing(api: Api) -> None:
    name = new_op_name()
    api.TF_DeleteOpDefinitionBuilder(op_builder(api, name))
    with refused(name, code=Code.NOT_FOUND):
        registry.signature(api, name)


@scenario
def a_graph_can_waive_the_shape_function(api: Api) -> None:
    name, graph = new_op_name(), Graph(api)
    api.checked.TF_RegisterOpDefinition(op_builder(api, name, outputs=["y: float"]))
    api.TF_SetRequireShapeInferenceFns(graph, False)
    assert graph.op(name).shape is None
    api.TF_SetRequireShapeInferenceFns(graph, True)
    with refused(name):
        graph.op(name)


def _registered_after(api: Api, setter: str, *arguments: Any) -> Any:
    name = new_op_name()
    builder = op_builder(api, name, ["x: N * T"], ["y: T"], ["N: int", "T: type"])
    getattr(api, setter)(builder, *arguments)
    api.checked.TF_RegisterOpDefinition(builder)
    return registry.signature(api, name).definition


def _flags_of(op: Any) -> list[str]:
    return [flag for flag in FLAGS if getattr(op, flag)]
