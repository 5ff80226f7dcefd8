"""Protobuf messages, attributes and the inventory, with no library loaded."""

import json

import numpy as np
import pytest

from tfconform.binding import DType, inventory, protos, schema
from tfconform.binding.attributes import attr_value, python_value


def test_a_schema_of_ones_own_uses_the_wire_format():
    schema.define("message Trial { optional int32 n = 1; oneof Dim dim = 2; map<int32, string> by_id = 3; }")
    message = schema.message("Trial")(n=0, dim={"size": 5}, by_id={1: "a"})
    assert message.SerializeToString().hex(" ") == "08 00 12 02 08 05 1a 05 08 01 12 01 61"


def test_a_mistyped_field_is_named():
    with pytest.raises(ValueError, match="'int32 n' of Broken"):
        schema.define("message Broken { int32 n; }")


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("int", 0),
        ("bool", False),
        ("string", b"\xff"),
        ("type", DType.int8),
        ("shape", None),
        ("shape", ()),
        ("list(shape)", [(2, -1), None]),
        ("list(float)", [0.5]),
        ("list(int)", []),
    ],
)
def test_attributes_survive_serialisation(kind, value):
    assert python_value(protos.AttrValue.FromString(attr_value(value, kind).SerializeToString())) == value


def test_dtypes_of_numpy():
    assert [DType.of(each) for each in (np.float16, "S3", DType.qint8.numpy, DType.bfloat16.numpy, 101)] == [
        19,
        7,
        11,
        14,
        101,
    ]


def test_ops_are_described_as_strict_json():
    op = protos.OpDef(
        input_arg=[{"name": "x", "type_attr": "T", "number_attr": "N"}],
        output_arg=[{"name": "y", "type": DType.int32, "is_ref": True}],
        attr=[
            {"name": "T", "type": "type", "allowed_values": attr_value([DType.bool], "list(type)")},
            {"name": "N", "type": "int", "has_minimum": True},
            {"name": "limit", "type": "float", "default_value": attr_value(np.inf)},
        ],
    )
    assert json.loads(json.dumps(inventory.describe_ops({"Op": op}), allow_nan=False))["Op"] == {
        "inputs": [{"name": "x", "type_attr": "T", "number_attr": "N"}],
        "outputs": [{"name": "y", "type": "int32", "is_ref": True}],
        "attrs": {
            "T": {"type": "type", "allowed": ["bool"]},
            "N": {"type": "int", "minimum": 0},
            "limit": {"type": "float", "default": "inf"},
        },
    }


def test_kernels_are_merged_without_loss():
    def kernel(label="", **dtypes):
        constraints = [
            {"name": name, "allowed_values": attr_value([DType[dtype]], "list(type)")}
            for name, dtype in dtypes.items()
        ]
        return {"op": "Op", "device_type": "CPU", "label": label, "constraint": constraints}

    kernels = [
        kernel(T="int8", U="bool"),
        kernel(U="bool", T="int64"),
        kernel(T="int8", U="int8"),
        kernel("x"),
    ]
    assert inventory.describe_kernels(protos.KernelList(kernel=kernels).kernel)["Op"] == {
        "CPU": [{"T": ["int8"], "U": ["int8"]}, {"T": ["int8", "int64"], "U": ["bool"]}],
        "CPU:x": [{}],
    }
