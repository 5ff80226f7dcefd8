"""The generated declarations as data: each function's prototype, and the header that it comes from."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).with_name("declarations.h")
HEADER_MARK = "// header: "
_PROTOTYPE = re.compile(r"^(?:// before (\d+)\.(\d+): )?([^(\n]*?\b(\w+)\(.*)", re.MULTILINE)


class Declaration(NamedTuple):
    name: str
    header: str
    prototype: str  # one line of C
    before: tuple[int, ...] = ()  # of an older form: the first release line that no longer has it

    @property
    def pointer_type(self) -> str:
        """The name that `ffi` knows a pointer to this function by."""
        return "_".join([self.name, "fn", *map(str, self.before)])


def types() -> str:
    """Every typedef, struct and enum, as C."""
    return SOURCE.read_text(encoding="utf-8").partition(HEADER_MARK)[0]


@cache
def forms() -> dict[str, list[Declaration]]:
    """By function: its current declaration, then any older ones with other arguments, newest first."""
    found: dict[str, list[Declaration]] = {}
    for section in SOURCE.read_text(encoding="utf-8").split(HEADER_MARK)[1:]:
        header, _, body = section.partition("\n")
        for major, minor, prototype, name in _PROTOTYPE.findall(body):
            before = (int(major), int(minor)) if major else ()
            found.setdefault(name, []).append(Declaration(name, header, prototype, before))
    return found


def functions(version: str = "") -> dict[str, Declaration]:
    """Every function that any supported release declares, in the form that this version has."""
    line = tuple(map(int, re.findall(r"\d+", version)[:2]))
    return {
        name: next((form for form in reversed(older) if line and line < form.before), current)
        for name, (current, *older) in forms().items()
    }


def cdef() -> str:
    """What cffi compiles. Functions become pointer types, as their addresses are looked up by symbol."""
    pointers = (
        "typedef " + form.prototype.replace(f"{form.name}(", f"(*{form.pointer_type})(", 1)
        for all_forms in forms().values()
        for form in all_forms
    )
    return types() + "\n".join(pointers)
