"""Shape functions agree with the kernels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from tfconform.worker.checking import Findings, Record
from tfconform_checks.ops.table import FAMILIES, ops_of

if TYPE_CHECKING:
    from tfconform.binding import Context, Graph


@pytest.mark.parametrize("family", FAMILIES)
def test_inference_agrees(
    family: str, eager: Context, graph: Graph, findings: Findings, record: Record
) -> None:
    """The shape inferred for each op, from full, partial or unknown input shapes, fits the shape it gives.

    Why: graph optimisers and compilers trust inferred shapes, and turn a wrong one into wrong values or a
    crash. Given all but the data, inference must leave nothing unknown, unless sizes depend on the data.
    Input that eager mode accepts and inference rejects is listed in the report, and is no failure.

    Fix: compare the op's shape function (its `SetShapeFn`) with its kernel.
    """
    from tfconform_checks.ops.shapes import Shapes

    sweep = Shapes(eager, graph, findings)
    sweep.run(ops_of(family))
    sweep.report(record, "shapes", family)
    record.inventory("eager_only", sweep.eager_only)
