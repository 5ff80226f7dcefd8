"""C types, read from the tokens of one declaration. Unknown type names need no typedef to be read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfconform.headers.tokens import group_end, split

_QUALIFIERS = frozenset({"const", "volatile", "restrict"})
_TAGS = frozenset({"struct", "union", "enum", "class"})
_NUMBER_WORDS = frozenset({"bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"})
# Spellings that mean the same on every platform that TensorFlow supports.
_SAME_NUMBER = {
    "bool": "uint8_t",
    "unsigned char": "uint8_t",
    "signed char": "int8_t",
    "int32_t": "int",
    "unsigned": "uint32_t",
    "unsigned int": "uint32_t",
    "long long": "int64_t",
    "unsigned long long": "uint64_t",
}
_MAX_NESTING = 8


class CType(NamedTuple):
    words: tuple[str, ...]  # such as const, char, *; of a function, what it returns
    array: str = ""  # such as [4]; or a bit field's width
    parameters: "tuple[CType, ...] | None" = None  # of a function, or of a pointer to one
    is_function_pointer: bool = False

    def __str__(self) -> str:
        text = " ".join(self.words).replace(" *", "*").replace(" &", "&") + self.array
        if self.parameters is None:
            return text
        pointer = "(*)" if self.is_function_pointer else ""
        return f"{text} {pointer}({', '.join(map(str, self.parameters)) or 'void'})"

    def abi(self, typedefs: Mapping[str, "CType"], depth: int = 0) -> str:
        """The type with typedefs resolved and qualifiers dropped, for comparing two declarations."""
        if self.parameters is not None:
            parts = (part.abi(typedefs, depth + 1) for part in (CType(self.words), *self.parameters))
            return f"function({', '.join(parts)})"
        stars = "*" * sum(word in "*&" for word in self.words)
        words = [word for word in self.words if word not in _QUALIFIERS and word not in "*&"]
        name = " ".join(word for word in words if word not in _TAGS)
        meaning = typedefs.get(name)
        if "enum" in words:
            name = "int"
        elif meaning and meaning.words[-1:] != (name,) and depth < _MAX_NESTING:
            name = meaning.abi(typedefs, depth + 1)
        elif meaning and "enum" in meaning.words:
            name = "int"
        return _SAME_NUMBER.get(name, name) + stars + self.array


def declarator(tokens: Sequence[str], depth: int = 0) -> tuple[str, CType]:
    """The declared name, which is empty if there is none, and its type."""
    tokens = next(split(tokens, "="), ())
    start = group_end(tokens, tokens.index("{")) + 1 if "{" in tokens else 0
    end = next((index for index in range(start, len(tokens)) if tokens[index] in "([:"), len(tokens))
    head, tail = tuple(tokens[:end]), tokens[end:]
    if tuple(tail[:2]) == ("(", "*"):
        close = group_end(tail, 0)
        name = next((word for word in tail[:close] if word.isidentifier() and word not in _QUALIFIERS), "")
        return name, CType(head, "", _parameters(tail[close + 1 :], depth), is_function_pointer=True)
    name = head[-1] if _ends_with_name(head) else ""
    words = head[:-1] if name else head
    if tail and tail[0] == "(":
        return name, CType(words, "", _parameters(tail, depth))
    return name, CType(words, "".join(tail))


def _ends_with_name(words: Sequence[str]) -> bool:
    rest = [word for word in words if word not in _QUALIFIERS and word not in _TAGS]
    return (
        len(rest) > 1 and rest[-1] == words[-1] and rest[-1].isidentifier() and rest[-1] not in _NUMBER_WORDS
    )


def _parameters(tokens: Sequence[str], depth: int) -> tuple[CType, ...]:
    inside = tokens[1 : group_end(tokens, 0)]
    if list(inside) == ["void"] or depth > _MAX_NESTING:
        return ()
    declared = (declarator(part, depth + 1)[1] for part in split(inside, ","))
    # An array parameter is a pointer.
    return tuple(CType((*each.words, "*")) if each.array else each for each in declared)
