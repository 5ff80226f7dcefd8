"""Integer constant expressions, as in `#if` and in enums. None stands for a value that cannot be known."""

import operator
import re
from collections import deque
from collections.abc import Callable, Sequence

from tfconform.headers.tokens import group_end

_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda left, right: left << right % 64, ">>": lambda left, right: left >> right % 64},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
)
_BINARY = {sign: (level, apply) for level, signs in enumerate(_LEVELS) for sign, apply in signs.items()}
_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "~": operator.invert,
    "-": operator.neg,
    "+": operator.pos,
}
_NUMBER = re.compile(r"(?:(0[0-7]+)|(0[xX][0-9a-fA-F]+|\d+))[uUlL]*")
_MAX_TOKENS = 400  # which also bounds the depth of recursion


def evaluate(tokens: Sequence[str], value_of: Callable[[str], int | None]) -> int | None:
    """`value_of` gives the value of a name. A call, such as `__has_include(...)`, has none."""
    if len(tokens) > _MAX_TOKENS:
        return None
    rest = deque(tokens)
    try:
        value = _binary(rest, value_of, 0)
    except (IndexError, ValueError, ZeroDivisionError):
        return None
    return None if rest or value is None else int(value)


def _binary(rest: deque[str], value_of: Callable[[str], int | None], lowest: int) -> int | None:
    left = _operand(rest, value_of)
    while rest and rest[0] in _BINARY and _BINARY[rest[0]][0] >= lowest:
        sign = rest.popleft()
        level, apply = _BINARY[sign]
        right = _binary(rest, value_of, level + 1)
        if left is not None and right is not None:
            left = apply(left, right)
        elif sign == "||" and (left or right):
            left = 1
        else:
            left = 0 if sign == "&&" and 0 in (left, right) else None
    return left


def _operand(rest: deque[str], value_of: Callable[[str], int | None]) -> int | None:
    token = rest.popleft()
    if token in _UNARY:
        value = _operand(rest, value_of)
        return None if value is None else _UNARY[token](value)
    if token == "(":
        value = _binary(rest, value_of, 0)
        return value if rest.popleft() == ")" else None
    if number := _NUMBER.fullmatch(token):
        return int(number[1], 8) if number[1] else int(number[2], 0)
    if rest and rest[0] == "(":
        for _ in range(group_end(rest, 0) + 1):
            rest.popleft()
        return None
    return value_of(token) if token.isidentifier() else None
