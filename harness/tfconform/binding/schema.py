"""Protobuf messages from a few lines of text, in a pool that no other code shares.

The text is a subset of proto3: `message Name { field; ... }` with no nesting. A field is
`[repeated|optional|oneof] TYPE name = NUMBER` or `map<KEY, TYPE> name = NUMBER`. Write an enum as `int32`.
A message's `oneof` fields form one group, named `value`. Fields that are left out survive a round trip.
"""

import re
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto

_PACKAGE = "tfconform"
_MESSAGE = re.compile(r"message (\w+) \{([^}]*)\}")
_FIELD = re.compile(r"(?:(repeated|optional|oneof) )?(?:map<(\w+), (\w+)>|(\w+)) (\w+) = (\d+)")
_pool = descriptor_pool.DescriptorPool()
_files: list[str] = []


def define(text: str) -> None:
    """Add messages. They may refer to each other, and to any that were defined earlier."""
    file = FileDescriptorProto(
        name=f"{len(_files)}.proto", package=_PACKAGE, syntax="proto3", dependency=_files
    )
    for name, body in _MESSAGE.findall(text):
        descriptor = file.message_type.add(name=name)
        fields = [field.strip() for field in body.split(";")]
        # Protobuf wants the real oneof before those that stand for optional fields.
        for field in sorted(filter(None, fields), key=lambda field: not field.startswith("oneof ")):
            _add_field(descriptor, field)
    _pool.Add(file)
    _files.append(file.name)


def message(name: str) -> Any:
    """The class of a message that has been defined."""
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"{_PACKAGE}.{name}"))


def _add_field(descriptor: DescriptorProto, text: str) -> None:
    parsed = _FIELD.fullmatch(text)
    if parsed is None:
        raise ValueError(f"cannot read the field {text!r} of {descriptor.name}")
    label, key_type, value_type, type_name, name, number = parsed.groups()
    if key_type:
        label, type_name = "repeated", f"{name.title().replace('_', '')}Entry"
        entry = descriptor.nested_type.add(name=type_name, options={"map_entry": True})
        _add_field(entry, f"{key_type} key = 1")
        _add_field(entry, f"{value_type} value = 2")
    field = descriptor.field.add(name=name, number=int(number))
    field.label = field.LABEL_REPEATED if label == "repeated" else field.LABEL_OPTIONAL
    if type_name.islower():
        field.type = FieldDescriptorProto.Type.Value(f"TYPE_{type_name.upper()}")
    else:
        field.type, field.type_name = field.TYPE_MESSAGE, type_name
    if label == "optional":
        field.proto3_optional, field.oneof_index = True, len(descriptor.oneof_decl)
        descriptor.oneof_decl.add(name=f"_{name}")
    elif label == "oneof":
        field.oneof_index = 0
        if not descriptor.oneof_decl:
            descriptor.oneof_decl.add(name="value")
