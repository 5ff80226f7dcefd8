"""Split C text into tokens, and token lists at their brackets."""

import re
from collections.abc import Iterator, Mapping, Sequence

_LITERAL = r""""(?:\\.|[^"\\\n])*"?|(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n]){1,4}'"""
_COMMENT_OR_LITERAL = re.compile(rf"//[^\n]*|/\*.*?(?:\*/|\Z)|{_LITERAL}", re.DOTALL)
_TOKEN = re.compile(rf"{_LITERAL}|\w+(?:::\w+)*|\.\.\.|<<|>>|[<>=!]=|&&|\|\||\S")
_MAX_EXPANSION_TOKENS = 256

OPENING = frozenset("([{")
CLOSING = frozenset(")]}")


def without_comments(text: str) -> str:
    """Line numbers stay as they were."""

    def blank(match: re.Match[str]) -> str:
        return " " + "\n" * match[0].count("\n") if match[0].startswith("/") else match[0]

    return _COMMENT_OR_LITERAL.sub(blank, text)


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text)


def expand(tokens: Sequence[str], macros: Mapping[str, str | None]) -> list[str]:
    """Replace object-like macros. One that grows past any sensible size is left as it is."""
    result: list[str] = []
    for token in tokens:
        result += _expansion(token, macros) if macros.get(token) is not None else [token]
    return result


def _expansion(name: str, macros: Mapping[str, str | None]) -> list[str]:
    result: list[str] = []
    waiting: list[tuple[str, frozenset[str]]] = [(name, frozenset())]
    for _ in range(_MAX_EXPANSION_TOKENS):
        if not waiting:
            return result
        token, inside = waiting.pop()
        body = macros.get(token)
        if body is None or token in inside:
            result.append(token)
        else:
            waiting += [(part, inside | {token}) for part in reversed(tokenize(body))]
    return [name]


def group_end(tokens: Sequence[str], start: int) -> int:
    """The index of the bracket that closes the one at `start`; past the end if none does."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in OPENING) - (tokens[index] in CLOSING)
        if not depth:
            return index
    return len(tokens)


def split(tokens: Sequence[str], separator: str) -> Iterator[Sequence[str]]:
    """The non-empty parts between separators that lie outside all brackets."""
    start = index = 0
    while index < len(tokens):
        if tokens[index] in OPENING:
            index = group_end(tokens, index)
        elif tokens[index] == separator:
            if index > start:
                yield tokens[start:index]
            start = index + 1
        index += 1
    if start < len(tokens):
        yield tokens[start:]
