"""Ops compute the right values. Imports wait inside the checks, so that collecting them costs nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from tfconform.worker.checking import Findings, Record
from tfconform_checks.devices import CPU, Device
from tfconform_checks.ops.table import FAMILIES, ops_of

if TYPE_CHECKING:
    from tfconform.binding import Api, Context
    from tfconform.options import CheckOptions
    from tfconform_checks.ops.entries import Op


@pytest.mark.parametrize("family", FAMILIES)
def test_eager(
    family: str, device: Device, eager: Context, options: CheckOptions, findings: Findings, record: Record
) -> None:
    """Each op computes what its NumPy reference does, in every dtype that it has a kernel for.

    Why: a build with another compiler, other flags or a new CPU can load well and compute wrongly.

    Fix: repeat the call in the finding. If many ops fail only at NaN or infinities, look for `-ffast-math`;
    if only long inputs fail, suspect the vector code.
    """
    from tfconform_checks.ops import modes, values

    sweep = values.Values(eager.api, findings, "eager", modes.eager(eager, device), device, options.thorough)
    sweep.run(ops_of(family))
    sweep.report(record, "values", family)
    record.inventory("op_table" if device == CPU else "op_table_gpu", sweep.outcomes)


@pytest.mark.environment(TF_ENABLE_ONEDNN_OPTS="1")
@pytest.mark.parametrize("family", ["convolution", "normalisation", "pooling", "products"])
def test_onednn(
    family: str, eager: Context, options: CheckOptions, findings: Findings, record: Record
) -> None:
    """With oneDNN on, each op that it replaces still computes what its NumPy reference does.

    Why: oneDNN is on by default on many CPUs, and generates different code for each of them.

    Fix: set `ONEDNN_MAX_CPU_ISA=AVX2` to see whether the fault belongs to one instruction set.
    `TF_ENABLE_ONEDNN_OPTS=0` avoids it meanwhile.
    """
    from tfconform_checks.ops import modes, values

    sweep = values.Values(
        eager.api, findings, "eager with oneDNN", modes.eager(eager, CPU), CPU, options.thorough
    )
    sweep.run(_replaced_by_onednn(eager.api, family))
    sweep.report(record, "values", family)
    record.inventory("op_table_onednn", sweep.outcomes)


def _replaced_by_onednn(api: Api, family: str) -> list[Op]:
    from tfconform_checks.ops.kernels import kernel_defs

    registered = kernel_defs(api)
    ops = [
        op for op in ops_of(family) if f"_Mkl{op.name}" in registered or f"_MklNative{op.name}" in registered
    ]
    if not ops:
        pytest.skip("the build has no oneDNN kernels for these ops")
    return ops
