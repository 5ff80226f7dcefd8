"""What the C API checks add to the suite's own assertions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Array, Handle, Tensor
from tfconform.binding.tensor import as_array
from tfconform_checks.expect import assert_same

# Starts a field of 127 bytes and then ends, so that it parses as no message at all.
MALFORMED_MESSAGE = b"\x0a\x7f\x01"


def same(actual: Array | Handle | Tensor, expected: Any) -> None:
    """Equal shapes and values; equal dtypes too, if `expected` is NumPy's."""
    seen = actual if isinstance(actual, np.ndarray) else actual.numpy()
    if isinstance(expected, np.ndarray | np.generic):
        assert_same(seen, expected)
    elif seen.tolist() != as_array(expected).tolist():
        pytest.fail(f"the value is {seen.tolist()}; it must be {expected}")


def case(name: str, *values: Any, covers: str | Sequence[str] = ()) -> Any:
    """One row of a parametrised check. `covers` names the upstream behaviours that the row stands for."""
    behaviours = [covers] if isinstance(covers, str) else covers
    return pytest.param(*values, id=name, marks=[pytest.mark.upstream(each) for each in behaviours])
