"""The functions, enums, structs and typedefs that headers declare.

Five public headers are C++, and any may be damaged, so what is not understood is passed over.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tfconform.headers.expressions import evaluate
from tfconform.headers.public import EXPORT_MACRO
from tfconform.headers.tokens import OPENING, expand, group_end, split, tokenize
from tfconform.headers.types import CType, declarator

_ATTRIBUTES = frozenset({"__attribute__", "__attribute", "__declspec"})
_NOT_FOR_EXPORT = frozenset({"static", "inline", "template", "using", "class", "constexpr", "static_assert"})


class Function(NamedTuple):
    header: str
    type: CType


@dataclass
class Declarations:
    functions: dict[str, Function] = field(default_factory=dict)
    enums: dict[str, dict[str, int | None]] = field(default_factory=dict)  # None: the value cannot be read
    structs: dict[str, dict[str, CType]] = field(default_factory=dict)  # fields in order
    typedefs: dict[str, CType] = field(default_factory=dict)


def parse_declarations(code: Mapping[str, str], macros: Mapping[str, str | None]) -> Declarations:
    """`code` has each header's text, with no comments or directives."""
    declarations = Declarations()
    macros = {**macros, EXPORT_MACRO: ""}
    for header, text in code.items():
        for statement in _statements(list(_without_attributes(expand(tokenize(text), macros)))):
            if _NOT_FOR_EXPORT.isdisjoint(statement):
                _declare(
                    declarations, header, [token for token in statement if token not in ("extern", '"C"')]
                )
    return declarations


def _without_attributes(tokens: Sequence[str]) -> Iterator[str]:
    index = 0
    while index < len(tokens):
        if tokens[index] in _ATTRIBUTES and index + 1 < len(tokens):
            index = group_end(tokens, index + 1)
        else:
            yield tokens[index]
        index += 1


def _statements(tokens: Sequence[str]) -> Iterator[Sequence[str]]:
    """Those at file level, or in a namespace or an extern block. Functions with a body are left out."""
    start = index = 0
    while index < len(tokens):
        token = tokens[index]
        if token == ";" and index > start:
            yield tokens[start:index]
        opens_scope = token == "{" and (tokens[start] == "namespace" or tokens[index - 1] == '"C"')
        is_body = token == "{" and tokens[index - 1] == ")"
        if token in OPENING and not opens_scope:
            index = group_end(tokens, index)
        index += 1
        if token in ";}" or opens_scope or is_body:
            start = index


def _declare(declarations: Declarations, header: str, tokens: list[str]) -> None:
    is_typedef = tokens[:1] == ["typedef"]
    tokens = tokens[is_typedef:]
    if "{" in tokens and tokens[0] in ("enum", "struct", "union"):
        opening = tokens.index("{")
        closing = group_end(tokens, opening)
        body, aliases = tokens[opening + 1 : closing], tokens[closing + 1 :] if is_typedef else []
        name = next((word for word in [*aliases, *tokens[1:opening]] if word.isidentifier()), "")
        if not name:
            return
        declarations.typedefs[name] = CType((tokens[0], name))
        if tokens[0] == "enum":
            declarations.enums[name] = _enumerators(body)
        else:
            declarations.structs[name] = dict(map(declarator, split(body, ";")))
        return
    name, declared = declarator(tokens)
    if name and is_typedef:
        declarations.typedefs.setdefault(name, declared)
    elif name and declared.parameters is not None and not declared.is_function_pointer:
        declarations.functions.setdefault(name, Function(header, declared))


def _enumerators(body: Sequence[str]) -> dict[str, int | None]:
    values: dict[str, int | None] = {}
    following: int | None = 0
    for name, *assigned in split(body, ","):
        value = values[name] = evaluate(assigned[1:], values.get) if assigned else following
        following = None if value is None else value + 1
    return values
