"""Attributes of eager ops: the typed setters, and what is inferred from inputs."""

from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Context, DType, EagerOp, Tensor, fetch_message, ffi, protos, sized
from tfconform.binding.attributes import python_value
from tfconform_checks.capi.building import MATRIX, byte_arrays, shape_arrays
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, case, same
from tfconform_checks.expect import refused

UPSTREAM = "eager/c_api_test."
# By the setter's suffix: its arguments, and the value that results.
SETTERS: dict[str, tuple[tuple[Any, ...], Any]] = {
    "String": ((b"a\0bignored", 3), b"a\0b"),
    "Int": ((-(2**40),), -(2**40)),
    "Float": ((2.5,), 2.5),
    "Bool": ((1,), True),
    "Type": ((DType.complex128,), DType.complex128),
    "Shape": (([17, -1], 2), (17, -1)),
    "FunctionName": ((b"callee and more", 6), protos.NameAttrList(name="callee")),
    "StringList": (byte_arrays([b"one", b"", b"t\0o"]), [b"one", b"", b"t\0o"]),
    "IntList": (([3, -(2**40), 0], 3), [3, -(2**40), 0]),
    "FloatList": (([0.5, -4], 2), [0.5, -4]),
    "BoolList": (([1, 0, 0], 3), [True, False, False]),
    "TypeList": (([DType.string, DType.uint64], 2), [DType.string, DType.uint64]),
    "ShapeList": (shape_arrays([(2, -1), (), None]), [(2, -1), (), None]),
}


def serialised(op: EagerOp) -> Any:
    api = op.api
    return fetch_message(api, protos.NameAttrList, api.checked.TFE_OpAttrsSerialize, api.TFE_OpGetAttrs(op))


def attributes(op: EagerOp) -> dict[str, Any]:
    return {name: python_value(value) for name, value in serialised(op).attr.items()}


@pytest.mark.parametrize("kind", SETTERS)
def test_setter(api: Api, eager: Context, kind: str) -> None:
    """Each typed setter stores its value."""
    op, (arguments, expected) = EagerOp(eager, "NoOp"), SETTERS[kind]
    getattr(api.checked if kind.startswith("Shape") else api, f"TFE_OpSetAttr{kind}")(
        op, "_value", *arguments
    )
    assert attributes(op) == {"_value": expected}


def test_tensor(api: Api, eager: Context) -> None:
    """A tensor attribute is copied, and is what a Const op gives."""
    op = eager.op("Const", dtype=np.float32)
    with Tensor.of(api, MATRIX) as tensor:
        api.checked.TFE_OpSetAttrTensor(op, "value", tensor)
    same(op.execute()[0], MATRIX)


def test_functions(api: Api, eager: Context) -> None:
    """An op, or a list of ops, as an attribute stands for a function of that name and those attributes."""
    op, callees = EagerOp(eager, "NoOp"), [eager.op("Neg", T=DType.int32), eager.op("Abs", T=DType.float64)]
    api.TFE_OpSetAttrFunction(op, "_one", callees[0])
    api.TFE_OpSetAttrFunctionList(op, "_many", callees, 2)
    expected = [
        protos.NameAttrList(name=name, attr={"T": {"type": dtype}})
        for name, dtype in [("Neg", DType.int32), ("Abs", DType.float64)]
    ]
    assert attributes(op) == {"_one": expected[0], "_many": expected}


def test_bad_values(api: Api, eager: Context) -> None:
    """A malformed AttrValue, and shapes of a rank that no tensor can have, are refused."""
    op, too_many = EagerOp(eager, "NoOp"), [1] * 300
    for setter, arguments in [
        (api.checked.TFE_OpSetAttrValueProto, sized(MALFORMED_MESSAGE)),
        (api.checked.TFE_OpSetAttrShape, (too_many, len(too_many))),
        (api.checked.TFE_OpSetAttrShapeList, shape_arrays([too_many])),
    ]:
        with refused():
            setter(op, "_value", *arguments)
    assert attributes(op) == {}


@pytest.mark.upstream(UPSTREAM + "StringAttributes")
def test_strings_are_copied(api: Api, eager: Context) -> None:
    """A string attribute is copied, so the caller can use one buffer for several."""
    op = eager.op("AvgPool", MATRIX.reshape(1, 2, 2, 1), ksize=[1, 2, 2, 1], strides=[1] * 4)
    buffer = ffi.new("char[]", 8)
    for name, value in [("padding", b"VALID"), ("data_format", b"NHWC")]:
        ffi.memmove(buffer, value, len(value))
        api.TFE_OpSetAttrString(op, name, buffer, len(value))
    same(op.execute()[0], [[[[2.5]]]])


@pytest.mark.parametrize(
    ("name", "inputs", "inferred", "results"),
    [
        case(
            "single",
            *("Min", [MATRIX, np.int32(1)], {"T": DType.float32, "Tidx": DType.int32}, [[1, 3]]),
            covers=[UPSTREAM + "TestTFE_OpInferSingleInputAttrs", UPSTREAM + "Execute_Min_CPU"],
        ),
        case(
            "list",
            *("Concat", [np.int32(0), list(MATRIX)], {"T": DType.float32, "N": 2}, [[1, 2, 3, 4]]),
            covers=UPSTREAM + "TestTFE_OpInferSingleTypeInputListAttrs",
        ),
        case(
            "mixed_list",
            *(
                "Assert",
                [True, [True, MATRIX, np.int32(1)]],
                {"T": [DType.bool, DType.float32, DType.int32]},
                [],
            ),
            covers=UPSTREAM + "TestTFE_OpInferMixedTypeInputListAttrs",
        ),
    ],
)
def test_inferred(
    eager: Context, name: str, inputs: list[Any], inferred: dict[str, Any], results: list[Any]
) -> None:
    """Types and list lengths are inferred from the inputs, so the op runs with nothing set by hand."""
    op = eager.op(name, *inputs)
    assert attributes(op).items() >= inferred.items()
    assert [each.numpy().tolist() for each in op.execute()] == results


def test_inferred_after_a_list(eager: Context) -> None:
    """A list's type is inferred from its own items, also when a longer list comes before it."""
    positions = [np.array([index], np.int32) for index in (1, 0)]
    op = eager.op("DynamicStitch", positions, [MATRIX[:1], MATRIX[1:]])
    assert attributes(op)["T"].name == "float32"
    same(op.execute()[0], MATRIX[::-1])


@pytest.mark.upstream(UPSTREAM + "TestTFE_OpAttrsInferenceDisabledWhenNotCallingOpAddInputList")
def test_not_inferred_from_a_list_in_pieces(eager: Context) -> None:
    """Adding a list's items one by one turns inference off."""
    op = EagerOp(eager, "Concat")
    for value in (np.int32(0), MATRIX, MATRIX):
        op.add_input(value)
    assert attributes(op) == {}


@pytest.mark.upstream(UPSTREAM + "TestTFE_OpAddAttrs")
def test_added_from_another_op(api: Api, eager: Context) -> None:
    """TFE_OpAddAttrs brings the attributes that are missing, and leaves those that are set."""
    source, op = (
        eager.op("VarHandleOp", dtype=np.int64, shape=(2,)),
        eager.op("VarHandleOp", dtype=np.float32),
    )
    api.TFE_OpAddAttrs(op, api.TFE_OpGetAttrs(source))
    assert attributes(op).items() >= {"dtype": DType.float32, "shape": (2,)}.items()


@pytest.mark.upstream(UPSTREAM + "TestTFE_OpAttrsSerialize")
def test_serialised(eager: Context) -> None:
    """Serialised attributes carry the op's name, and can be set on another op."""
    message = serialised(eager.op("VarHandleOp", dtype=np.int64))
    assert message.name == "VarHandleOp"
    assert attributes(eager.op("VarHandleOp", dtype=message.attr["dtype"]))["dtype"] is DType.int64


@pytest.mark.upstream(UPSTREAM + "TestTFE_OpAddAttrs")
@pytest.mark.parametrize("by", ["op", "name"])
def test_declared_kinds(api: Api, eager: Context, by: str) -> None:
    """An attribute's kind, and whether it is a list, can be asked of an op or of its name."""
    is_list = ffi.new("unsigned char *", 9)

    def kind(name: str) -> tuple[str, int]:
        if by == "op":
            found = api.checked.TFE_OpGetAttrType(EagerOp(eager, "VarHandleOp"), name, is_list)
        else:
            found = api.checked.TFE_OpNameGetAttrType(eager, "VarHandleOp", name, is_list)
        return ffi.typeof("TF_AttrType").elements[found], is_list[0]

    assert [kind(name) for name in ("dtype", "shape", "allowed_devices")] == [
        ("TF_ATTR_TYPE", 0),
        ("TF_ATTR_SHAPE", 0),
        ("TF_ATTR_STRING", 1),
    ]
    with refused("bogus"):
        kind("bogus")
