"""Attributes of graph nodes. Setters and getters are each held against the AttrValue message.

An attribute whose name starts with an underscore needs no declaration, so one op serves for every kind.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, CData, Code, DType, Graph, Operation, Tensor, ffi, protos, sized
from tfconform.binding.attributes import attr_value, shape_proto
from tfconform.binding.objects import read_bytes
from tfconform_checks.capi.building import byte_arrays, node, shape_arrays
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, case, same
from tfconform_checks.expect import refused

NAME = "_value"
UPSTREAM = "c_api_test.CApiAttributesTest."


class Plain(NamedTuple):
    """A kind of attribute whose C value is a number."""

    suffix: str  # of its setters and getters
    c_type: str
    values: list[Any]


PLAIN = [
    Plain("Int", "int64_t", [-(2**63), 2**40 + 1, 0, 7]),
    Plain("Float", "float", [-2.5, 2.0**-100, float("inf")]),
    Plain("Bool", "unsigned char", [True, False, False, True, True, False, True]),
    Plain("Type", "TF_DataType", [DType.complex128, DType.float32, DType.string, DType.uint64]),
]


def written(graph: Graph, setter: Callable[..., None], *arguments: Any) -> Operation:
    name = f"node{len(graph.operations)}"
    return node(graph, "NoOp", name, lambda description: setter(description, NAME, *arguments))


def metadata(operation: Operation, name: str = NAME) -> tuple[str, int, int]:
    """The kind, the list size (-1 if it is no list) and the total size."""
    found = operation.graph.api.checked.TF_OperationGetAttrMetadata(operation, name)
    assert bool(found.is_list) == (found.list_size >= 0)
    kind = ffi.typeof("TF_AttrType").elements[found.type].removeprefix("TF_ATTR_")
    return kind.title(), found.list_size, found.total_size


@pytest.mark.parametrize(
    "kind", [case(kind.suffix.lower(), kind, covers=UPSTREAM + kind.suffix) for kind in PLAIN]
)
def test_scalar(api: Api, graph: Graph, kind: Plain) -> None:
    """A number, flag or type reads back as it was set."""
    for value in kind.values:
        operation = written(graph, getattr(api, f"TF_SetAttr{kind.suffix}"), value)
        result = ffi.new(f"{kind.c_type} *", 99)
        getattr(api.checked, f"TF_OperationGetAttr{kind.suffix}")(operation, NAME, result)
        assert (operation.attr(NAME), result[0]) == (value, value)
        assert metadata(operation) == (kind.suffix, -1, -1)


@pytest.mark.parametrize(
    "kind", [case(kind.suffix.lower(), kind, covers=f"{UPSTREAM}{kind.suffix}List") for kind in PLAIN]
)
def test_list(api: Api, graph: Graph, kind: Plain) -> None:
    """A list reads back in order, and no further than the room that the caller gives."""
    values, count = kind.values, len(kind.values)
    operation = written(graph, getattr(api, f"TF_SetAttr{kind.suffix}List"), values, count)
    assert (operation.attr(NAME), metadata(operation)) == (values, (kind.suffix, count, -1))
    for room in (count, count - 1):
        result = ffi.new(f"{kind.c_type}[]", [99] * count)
        getattr(api.checked, f"TF_OperationGetAttr{kind.suffix}List")(operation, NAME, result, room)
        assert list(result) == values[:room] + [99] * (count - room)


@pytest.mark.upstream(UPSTREAM + "EmptyList")
def test_empty_list(api: Api, graph: Graph) -> None:
    """An empty list has size 0, and the kind that the op declares."""
    source = graph.constant([[1]])

    def describe(description: CData) -> None:
        api.TF_AddInput(description, source)
        api.TF_SetAttrIntList(description, "squeeze_dims", None, 0)

    assert metadata(node(graph, "Squeeze", "squeeze", describe), "squeeze_dims") == ("Int", 0, -1)


@pytest.mark.upstream(UPSTREAM + "String")
def test_string(api: Api, graph: Graph) -> None:
    """A string keeps its exact bytes, and reads back no further than the room given."""
    operation = written(graph, api.TF_SetAttrString, b"a\0b\xffcignored", 5)
    assert (operation.attr(NAME), metadata(operation)) == (b"a\0b\xffc", ("String", -1, 5))
    for room, expected in [(6, b"a\0b\xffc."), (3, b"a\0b...")]:
        result = ffi.new("char[]", b"......")
        api.checked.TF_OperationGetAttrString(operation, NAME, result, room)
        assert read_bytes(result, 6) == expected


@pytest.mark.upstream(UPSTREAM + "StringList")
def test_string_list(api: Api, graph: Graph) -> None:
    """Strings read back with their lengths, and too little storage for them is refused."""
    values = [b"one", b"", b"th\0ree"]
    operation = written(graph, api.TF_SetAttrStringList, *byte_arrays(values))
    assert (operation.attr(NAME), metadata(operation)) == (values, ("String", 3, 9))
    starts, lengths, storage = ffi.new("void *[3]"), ffi.new("size_t[3]"), ffi.new("char[9]")
    api.checked.TF_OperationGetAttrStringList(operation, NAME, starts, lengths, 3, storage, 9)
    assert list(map(read_bytes, starts, lengths)) == values
    with refused():
        api.checked.TF_OperationGetAttrStringList(operation, NAME, starts, lengths, 3, storage, 8)


@pytest.mark.upstream(UPSTREAM + "Shape")
def test_shape(api: Api, graph: Graph) -> None:
    """A shape keeps unknown dimensions, and an unknown rank differs from a scalar's."""
    for shape in [(17, -1), (), None]:
        rank = -1 if shape is None else len(shape)
        operation = written(graph, api.TF_SetAttrShape, shape, rank)
        assert (operation.attr(NAME), metadata(operation)) == (shape, ("Shape", -1, rank))
        dims = ffi.new("int64_t[]", rank) if shape else None
        api.checked.TF_OperationGetAttrShape(operation, NAME, dims, max(rank, 0))
        assert tuple(dims or ()) == (shape or ())


@pytest.mark.upstream(UPSTREAM + "ShapeList")
def test_shape_list(api: Api, graph: Graph) -> None:
    """Shapes read back with their ranks, and too little storage for them is refused."""
    shapes = [(1, 3), (2, -1, 6)]
    operation = written(graph, api.TF_SetAttrShapeList, *shape_arrays(shapes))
    assert (operation.attr(NAME), metadata(operation)) == (shapes, ("Shape", 2, 5))
    dims, ranks, storage = ffi.new("int64_t *[2]"), ffi.new("int[2]"), ffi.new("int64_t[5]")
    api.checked.TF_OperationGetAttrShapeList(operation, NAME, dims, ranks, 2, storage, 5)
    assert [tuple(each[0:rank]) for each, rank in zip(dims, ranks, strict=True)] == shapes
    with refused():
        api.checked.TF_OperationGetAttrShapeList(operation, NAME, dims, ranks, 2, storage, 4)


@pytest.mark.upstream(UPSTREAM + "TensorShapeProto")
def test_shape_proto(api: Api, graph: Graph) -> None:
    """A serialised shape reads back byte for byte."""
    shape = (2, 4, -1, 8)
    operation = written(graph, api.checked.TF_SetAttrTensorShapeProto, *sized(shape_proto(shape)))
    assert (operation.attr(NAME), metadata(operation)) == (shape, ("Shape", -1, 4))
    with Buffer(api) as result:
        api.checked.TF_OperationGetAttrTensorShapeProto(operation, NAME, result)
        assert result.read() == shape_proto(shape).SerializeToString()


@pytest.mark.upstream(UPSTREAM + "TensorShapeProtoList")
def test_shape_proto_list(api: Api, graph: Graph) -> None:
    """Serialised shapes read back byte for byte."""
    shapes = [(2, 4, -1, 8), (1, 3, 5, 7)]
    serialised = [shape_proto(shape).SerializeToString() for shape in shapes]
    operation = written(graph, api.checked.TF_SetAttrTensorShapeProtoList, *byte_arrays(serialised))
    assert (operation.attr(NAME), metadata(operation)) == (shapes, ("Shape", 2, 8))
    results = ffi.new("TF_Buffer *[2]")
    api.checked.TF_OperationGetAttrTensorShapeProtoList(operation, NAME, results, 2)
    assert [Buffer(api, each).read() for each in results] == serialised


@pytest.mark.parametrize(
    "value",
    [
        case("numbers", np.array([[5, -7]], np.int8), covers=UPSTREAM + "Tensor"),
        case(
            "string", np.array(b"too long to be stored in place!!", object), covers=UPSTREAM + "StringTensor"
        ),
    ],
)
def test_tensor(api: Api, graph: Graph, value: Any) -> None:
    """A tensor reads back with its type, shape and values, after the original has gone."""
    with Tensor.of(api, value) as tensor:
        operation = written(graph, api.checked.TF_SetAttrTensor, tensor)
    assert metadata(operation) == ("Tensor", -1, -1)
    result = ffi.new("TF_Tensor **")
    api.checked.TF_OperationGetAttrTensor(operation, NAME, result)
    same(Tensor(api, result[0]), value)


@pytest.mark.upstream(UPSTREAM + "TensorList")
def test_tensor_list(api: Api, graph: Graph) -> None:
    """Tensors read back in order, after the originals have gone."""
    values = [np.array([[5, 7]], np.int8), np.array([[2, 4], [6, 8]], np.int8)]
    operation = written(graph, api.checked.TF_SetAttrTensorList, [Tensor.of(api, each) for each in values], 2)
    assert metadata(operation) == ("Tensor", 2, -1)
    results = ffi.new("TF_Tensor *[2]")
    api.checked.TF_OperationGetAttrTensorList(operation, NAME, results, 2)
    for result, value in zip(results, values, strict=True):
        same(Tensor(api, result), value)


def test_function_name(api: Api, graph: Graph) -> None:
    """TF_SetAttrFuncName makes an attribute that names a function."""
    operation = written(graph, api.TF_SetAttrFuncName, "callee and more", 6)
    assert operation.attr(NAME) == protos.NameAttrList(name="callee")
    assert metadata(operation) == ("Func", -1, -1)


def test_placeholder(api: Api, graph: Graph) -> None:
    """TF_SetAttrPlaceholder makes an attribute that stands for one of the enclosing function."""
    operation = written(graph, api.TF_SetAttrPlaceholder, "outer")
    assert (operation.attr(NAME), metadata(operation)) == ("outer", ("Placeholder", -1, -1))


@pytest.mark.upstream(UPSTREAM + "Names")
def test_names(api: Api, graph: Graph) -> None:
    """A node's attributes can be counted and named, and an index past the last is refused."""
    operation, names = graph.add("NoOp", _a=1, _longer=2), []
    for index in range(api.TF_OperationGetNumAttrs(operation)):
        length = api.TF_OperationGetAttrNameLength(operation, index)
        name = ffi.new("char[]", 64)
        api.checked.TF_OperationGetAttrName(operation, index, name)
        names.append(read_bytes(name, length))
    assert sorted(names) == [b"_a", b"_longer"]
    assert api.TF_OperationGetAttrNameLength(operation, 2) == -1
    with refused(code=Code.OUT_OF_RANGE):
        api.checked.TF_OperationGetAttrName(operation, 2, ffi.new("char[]", 64))


GETTERS = [
    *(kind.suffix + form for kind in PLAIN for form in ("", "List")),
    *(kind + form for kind in ("String", "Shape", "TensorShapeProto", "Tensor") for form in ("", "List")),
]


def call_getter(api: Api, getter: str, operation: Operation, name: str) -> None:
    """Call it with room for one value."""
    function = f"TF_OperationGetAttr{getter}"
    zeros = ffi.new("int64_t[8]")
    room = [
        ffi.cast(each, zeros) if each.kind == "pointer" else 1
        for each in api.function_type(function).args[2:-1]
    ]
    getattr(api.checked, function)(operation, name, *room)


@pytest.mark.upstream("c_api_test.Graph")
@pytest.mark.parametrize("getter", [*GETTERS, "ValueProto", "Metadata"])
def test_absent(api: Api, graph: Graph, getter: str) -> None:
    """Every getter refuses an attribute that the node lacks, and names it."""
    with refused("missing", code=None):
        call_getter(api, getter, graph.add("NoOp"), "missing")


@pytest.mark.upstream(UPSTREAM + "Errors")
@pytest.mark.parametrize("getter", GETTERS)
def test_wrong_kind(api: Api, graph: Graph, getter: str) -> None:
    """Every getter refuses an attribute of another kind."""
    operation = graph.add("NoOp", _value=attr_value("text" if getter == "Int" else 3))
    with refused():
        call_getter(api, getter, operation, NAME)


def test_malformed_messages(api: Api, graph: Graph) -> None:
    """The setters that take serialised messages refuse malformed ones, and set nothing."""

    def describe(description: CData) -> None:
        for setter, arguments in [
            (api.checked.TF_SetAttrValueProto, sized(MALFORMED_MESSAGE)),
            (api.checked.TF_SetAttrTensorShapeProto, sized(MALFORMED_MESSAGE)),
            (api.checked.TF_SetAttrTensorShapeProtoList, byte_arrays([MALFORMED_MESSAGE])),
        ]:
            with refused():
                setter(description, NAME, *arguments)

    assert not node(graph, "NoOp", "plain", describe).definition.attr
