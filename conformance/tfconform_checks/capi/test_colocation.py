"""Colocation: three ways to write the `_class` attribute, and how they combine."""

import pytest

from tfconform.binding import Api, CData, Graph, sized
from tfconform.binding.attributes import attr_value
from tfconform_checks.capi.building import byte_arrays, node
from tfconform_checks.capi.expect import case
from tfconform_checks.expect import refused

# By upstream's name: the steps, each a way and the nodes that it names; then the nodes that remain.
SEQUENCES = {
    "ColocateWith": (["with a"], "a"),
    "StringList": (["list a"], "a"),
    "Proto": (["proto a"], "a"),
    "ColocateWith_StringList": (["with a", "list b"], "b"),
    "ColocateWith_Proto": (["with a", "proto b"], "b"),
    "StringList_ColocateWith": (["list b", "with a"], "ab"),
    "Proto_ColocateWith": (["proto b", "with a"], "ab"),
    "ColocateWith_ColocateWith": (["with a", "with b"], "ab"),
    "Proto_StringList": (["proto a", "list b"], "b"),
    "StringList_Proto": (["list a", "proto b"], "b"),
    "ClearViaStringList": (["with a", "list"], ""),
    "ClearViaProto": (["with a", "proto"], ""),
}


def constraints(names: str) -> list[bytes]:
    return [f"loc:@{name}".encode() for name in names]


@pytest.mark.parametrize(
    ("steps", "remaining"),
    [
        case(
            "-".join(steps).replace(" ", "_"),
            steps,
            remaining,
            covers=f"c_api_test.CApiColocationTest.{name}",
        )
        for name, (steps, remaining) in SEQUENCES.items()
    ],
)
def test_constraints(api: Api, graph: Graph, steps: list[str], remaining: str) -> None:
    """TF_ColocateWith adds to a node's sorted constraints; setting `_class` replaces or clears them."""
    others = {name: graph.add("NoOp", name=name) for name in "ab"}

    def describe(description: CData) -> None:
        for way, _, names in (step.partition(" ") for step in steps):
            if way == "with":
                api.TF_ColocateWith(description, others[names])
            elif way == "list":
                api.TF_SetAttrStringList(description, "_class", *byte_arrays(constraints(names)))
            else:
                value = attr_value(constraints(names), "list(string)")
                api.checked.TF_SetAttrValueProto(description, "_class", *sized(value))

    operation = node(graph, "NoOp", "colocated", describe)
    if remaining:
        assert operation.attr("_class") == constraints(remaining)
    else:
        with refused("has no attr named '_class'"):
            api.checked.TF_OperationGetAttrMetadata(operation, "_class")
