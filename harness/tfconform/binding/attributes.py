"""Python values to and from AttrValue, by the type that an OpDef states."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tfconform.binding import protos
from tfconform.binding.dtypes import DType
from tfconform.binding.tensor import as_array

# None is an unknown rank, and -1 an unknown dimension.
Shape: TypeAlias = tuple[int, ...] | None


def shape_proto(shape: Sequence[int | None] | None) -> Any:
    if shape is None:
        return protos.TensorShapeProto(unknown_rank=True)
    return protos.TensorShapeProto(dim=[{"size": -1 if size is None else size} for size in shape])


def tensor_proto(value: Any) -> Any:
    array = as_array(value)
    content = (
        {"string_val": array.ravel().tolist()}
        if array.dtype.hasobject
        else {"tensor_content": array.tobytes()}
    )
    return protos.TensorProto(dtype=DType.of(array.dtype), tensor_shape=shape_proto(array.shape), **content)


def _function(value: Any) -> Any:
    if isinstance(value, protos.NameAttrList):
        return value
    return protos.NameAttrList(name=value if isinstance(value, str) else value.name)


# By an OpDef's name for a type: the field of AttrValue, and how to make its content.
_KINDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "string": ("s", lambda value: value.encode() if isinstance(value, str) else value),
    "int": ("i", int),
    "float": ("f", float),
    "bool": ("b", bool),
    "type": ("type", DType.of),
    "shape": ("shape", shape_proto),
    "tensor": ("tensor", tensor_proto),
    "func": ("func", _function),
}
_PLAIN_KINDS = {str: "string", bytes: "string", int: "int", float: "float", bool: "bool", DType: "type"}


def attr_value(value: Any, kind: str = "") -> Any:
    """`kind` is as an OpDef has it, such as `list(int)`. A plain scalar or an AttrValue needs none."""
    if isinstance(value, protos.AttrValue):
        return value
    if not kind and type(value) not in _PLAIN_KINDS:
        raise TypeError(f"the op declares no type for the attribute value {value!r}; pass an AttrValue")
    kind = kind or _PLAIN_KINDS[type(value)]
    if kind.startswith("list("):
        field, convert = _KINDS[kind[5:-1]]
        return protos.AttrValue(list={field: [convert(item) for item in value]})
    field, convert = _KINDS[kind]
    return protos.AttrValue(**{field: convert(value)})


def python_value(attr: Any) -> Any:
    """What an AttrValue holds. Tensors and functions stay messages."""
    field = attr.WhichOneof("value")
    if field == "list":
        return [_plain(items.name, item) for items, values in attr.list.ListFields() for item in values]
    return _plain(field, getattr(attr, field)) if field else None


def _plain(field: str, value: Any) -> Any:
    if field == "shape":
        return None if value.unknown_rank else tuple(dim.size for dim in value.dim)
    return DType(value) if field == "type" else value
