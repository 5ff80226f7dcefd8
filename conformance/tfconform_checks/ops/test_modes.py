"""Ops compute the same values however they are executed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from tfconform.worker.checking import Findings, Record
from tfconform_checks.devices import CPU
from tfconform_checks.ops.table import FAMILIES, ops_of

if TYPE_CHECKING:
    from tfconform.binding import Api, Context

pytestmark = [pytest.mark.thorough, pytest.mark.parametrize("family", FAMILIES)]


def test_asynchronous(family: str, async_eager: Context, findings: Findings, record: Record) -> None:
    """In an asynchronous context, each op computes what its NumPy reference does.

    Why: kernels then run on another thread, and their outputs are read through handles that were made first.
    """
    from tfconform_checks.ops import modes, values

    sweep = values.Values(async_eager.api, findings, "asynchronous", modes.asynchronous(async_eager, CPU))
    sweep.run(ops_of(family))
    sweep.report(record, "values", family)


def test_session(family: str, onednn: bool, api: Api, findings: Findings, record: Record) -> None:
    """In a graph session, each op computes what its NumPy reference does.

    Why: a session optimises its graph first, and oneDNN replaces more ops there than in eager mode.
    """
    from tfconform_checks.ops import modes, values

    mode = "session with oneDNN" if onednn else "session"
    sweep = values.SampledValues(api, findings, mode, modes.session(api, CPU))
    sweep.run(ops_of(family))
    sweep.report(record, "values", family)


def test_function(family: str, eager: Context, findings: Findings, record: Record) -> None:
    """Called inside a function, each op computes what its NumPy reference does.

    Why: this is how `tf.function` runs, through its own placement and optimisation passes.
    """
    from tfconform_checks.ops import modes, values

    sweep = values.SampledValues(eager.api, findings, "function", modes.function(eager, CPU))
    sweep.run(ops_of(family))
    sweep.report(record, "values", family)


@pytest.mark.timeout_factor(3)
def test_xla(family: str, eager: Context, findings: Findings, record: Record) -> None:
    """Compiled by XLA, each op that it supports computes what its NumPy reference does.

    Why: XLA shares no arithmetic with the ordinary kernels, and generates code for the CPU that it runs on.
    """
    from tfconform.binding import registry
    from tfconform_checks.ops import modes, values

    if not any(kernel.device_type == "CPU" for kernel in registry.kernels_for(eager.api, "XlaLaunch")):
        pytest.skip("the build has no XLA")
    sweep = values.CompiledValues(eager.api, findings, "XLA", modes.function(eager, CPU, compiled=True))
    sweep.run(ops_of(family))
    sweep.report(record, "values", family)
