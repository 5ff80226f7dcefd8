"""Assertions that state what was seen and what is required."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Array, Code, DType, StatusError


def shape_text(shape: Sequence[int] | None) -> str:
    """As TensorFlow writes a shape: `[2,?]`, or `?` for an unknown rank."""
    return "?" if shape is None else f"[{','.join('?' if size < 0 else str(size) for size in shape)}]"


class Refusal:
    """Filled in once the block has ended."""

    message = ""
    returned: Any = None


@contextmanager
def refused(*naming: str, code: Code | None = Code.INVALID_ARGUMENT) -> Iterator[Refusal]:
    """The block must end in this code (any error, for None), with these texts in any letter case."""
    __tracebackhide__ = True
    refusal = Refusal()
    try:
        yield refusal
    except StatusError as error:
        refusal.message, refusal.returned = error.message, error.returned
        if code is not None and error.code is not code:
            pytest.fail(f"{error}; the code must be {code.name}")
        if absent := [text for text in naming if text.lower() not in error.message.lower()]:
            pytest.fail(f"{error}; the message does not name {' or '.join(absent)}")
    else:
        pytest.fail(f"the status is OK; it must be {code.name if code else 'an error'}")


def assert_same(seen: Array, required: Any) -> None:
    """The same dtype, shape and values; NaN equals NaN."""
    __tracebackhide__ = True
    required = np.asarray(required)
    if seen.dtype != required.dtype:
        pytest.fail(f"the dtype is {DType.of(seen.dtype)}; it must be {DType.of(required.dtype)}")
    if seen.shape != required.shape:
        pytest.fail(f"the shape is {shape_text(seen.shape)}; it must be {shape_text(required.shape)}")
    if seen.tobytes() != required.tobytes():
        both_nan = (seen != seen) & (required != required)
        assert_nowhere((seen != required) & ~both_nan, seen, required)


def assert_nowhere(is_wrong: Array, seen: Array, required: Array) -> None:
    """Fail with the first element that `is_wrong` marks."""
    __tracebackhide__ = True
    if np.any(is_wrong):
        first = tuple(np.argwhere(is_wrong)[0].tolist())
        pytest.fail(
            f"element {list(first)} is {seen[first]}; it must be {required[first]} "
            f"({np.count_nonzero(is_wrong)} of {seen.size} are wrong)"
        )
