"""Changes in the C API: its exports, and the functions, enums and structs of its headers."""

import re
from collections.abc import Iterator
from typing import Any

from tfconform.diff.model import Change, Impact

_QUALIFIER = re.compile(r"\b(const|struct|enum)\b|\s+")
_WORD = re.compile(r"\w+")
_TAGGED = re.compile(r"\b(?:(struct|union|enum) )+\w+")
_TYPEDEF_DEPTH, _MAX_TYPE_LENGTH = 4, 2000


def exports(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    still_declared, was_declared = new.get("declarations", {}), old.get("declarations", {})
    for name in sorted(set(old["exports"]) - set(new["exports"])):
        summary = "Still declared, but no longer exported" if name in still_declared else "No longer exported"
        header = (still_declared.get(name) or was_declared.get(name) or {}).get("header", "")
        yield Change(Impact.BREAKING, "functions", summary, name, header)
    for name in sorted(set(new["exports"]) - set(old["exports"])):
        yield Change(Impact.SAFE, "functions", "Newly exported", name)


def declarations(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """A function that comes or goes with its export is reported there."""
    before, after = old["declarations"], new["declarations"]
    was_exported, is_exported = set(old.get("exports", before)), set(new.get("exports", before))
    for name in sorted(before.keys() - after.keys()):
        if name not in was_exported:
            yield Change(Impact.INFORMATIONAL, "headers", "No longer declared, and was not exported", name)
        elif name in is_exported:
            yield Change(Impact.BREAKING, "headers", "No longer declared", name, before[name]["header"])
    for name in sorted(after.keys() - before.keys() - (is_exported - was_exported)):
        yield Change(Impact.SAFE, "headers", "Newly declared", name, after[name]["header"])
    for name in sorted(before.keys() & after.keys()):
        was, now = before[name], after[name]
        if was["signature"] != now["signature"]:
            detail = f"{was['signature']} is now {now['signature']}"
            if _same_type(was["signature"], now["signature"], old, new):
                yield Change(Impact.INFORMATIONAL, "headers", "Signature respelt", name, detail)
            else:
                yield Change(Impact.BREAKING, "headers", "Signature changed", name, detail)
        if was["header"] != now["header"]:
            detail = f"from {was['header']} to {now['header']}"
            yield Change(Impact.INFORMATIONAL, "headers", "Moved to another header", name, detail)


def enums(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """By member, as C has it: a renamed enum whose members stay changes no value."""
    before, after = _members(old["enums"]), _members(new["enums"])
    for member, (enum, value) in before.items():
        if member not in after:
            yield Change(Impact.BREAKING, "enums", "Member removed", member, f"of {enum}")
        elif value != (now := after[member][1]) and None not in (value, now):
            yield Change(
                Impact.BREAKING, "enums", "Value changed", member, f"of {enum}: {value} is now {now}"
            )
    for member in sorted(after.keys() - before.keys()):
        yield Change(Impact.SAFE, "enums", "Member added", member, f"of {after[member][0]}")


def structs(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    before, after = old["structs"], new["structs"]
    for name in sorted(before.keys() - after.keys()):
        yield Change(Impact.BREAKING, "structs", "Removed", name)
    for name in sorted(after.keys() - before.keys()):
        yield Change(Impact.SAFE, "structs", "Added", name)
    for name in sorted(before.keys() & after.keys()):
        yield from _struct_changes(name, old, new)


def typedefs(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """Such as a callback's. A struct or an enum behind a typedef may be renamed freely."""
    for name in sorted(old["typedefs"].keys() & new["typedefs"].keys()):
        was, now = old["typedefs"][name], new["typedefs"][name]
        before, after = (_TAGGED.sub(r"\1_", _resolved(name, side)) for side in (old, new))
        if was != now and _QUALIFIER.sub("", before) != _QUALIFIER.sub("", after):
            yield Change(Impact.BREAKING, "headers", "Type changed", name, f"{was} is now {now}")


def _struct_changes(name: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    was, now = old["structs"][name], new["structs"][name]
    for position, (field, kind) in enumerate(was):
        found = now[position] if position < len(now) else None
        if not found or found[0] != field or not _same_type(kind, found[1], old, new):
            there = f"`{found[1]} {found[0]}`" if found else "gone"
            detail = f"field {position + 1}, `{kind} {field}`, is now {there}"
            yield Change(Impact.BREAKING, "structs", "Layout changed", name, detail)
            return
    if added := ", ".join(field for field, _ in now[len(was) :]):
        # The plug-in structs state their own size so that they can grow.
        if was and was[0][0] == "struct_size":
            yield Change(Impact.SAFE, "structs", "Grew at the end, behind struct_size", name, added)
        else:
            yield Change(Impact.BREAKING, "structs", "Size changed", name, f"added {added}")


def _members(by_enum: dict[str, dict[str, int | None]]) -> dict[str, tuple[str, int | None]]:
    return {name: (enum, value) for enum, members in by_enum.items() for name, value in members.items()}


def _same_type(was: str, now: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """As written or as meant. A change behind a name that both use is reported once, by `typedefs`."""
    spellings = ((was, now), (_resolved(was, old), _resolved(now, new)))
    return any(_QUALIFIER.sub("", one) == _QUALIFIER.sub("", other) for one, other in spellings)


def _resolved(kind: str, parts: dict[str, Any]) -> str:
    meanings = parts.get("typedefs", {})
    for _ in range(_TYPEDEF_DEPTH):
        kind = _WORD.sub(lambda word: meanings.get(word[0], word[0]), kind[:_MAX_TYPE_LENGTH])
    return kind
