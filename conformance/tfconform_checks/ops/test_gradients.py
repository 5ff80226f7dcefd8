"""The C++ gradients are right."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from tfconform.worker.checking import Findings, Record
from tfconform_checks.ops.table import FAMILIES, ops_of

if TYPE_CHECKING:
    from tfconform.binding import Api


@pytest.mark.parametrize("family", FAMILIES)
def test_match_differences(family: str, api: Api, findings: Findings, record: Record) -> None:
    """For each op that has a C++ gradient, TF_AddGradients matches central differences of its reference.

    Why: bindings other than Python's train with these gradients, and a wrong one gives no error.

    Fix: if `ops.values` finds a fault in an op that the gradient is built from, start there. Otherwise read
    the op's function under `tensorflow/cc/gradients`. If none is defined, that folder was not linked in.
    """
    from tfconform_checks.ops.gradients import Gradients

    sweep = Gradients(api, findings)
    sweep.run(ops_of(family))
    sweep.report(record, "gradients", family)
