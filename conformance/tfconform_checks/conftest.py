"""Fixtures of the groups that call the C API. Imports wait inside them, so other groups pay nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pytest

from tfconform.worker.checking import Record, blocked_by
from tfconform_checks import devices, gpus

if TYPE_CHECKING:
    from tfconform.binding import Api, Context, Graph
    from tfconform.options import CheckOptions
    from tfconform.targets.model import Library, Target


@pytest.fixture
def api(loaded_api: Api, target: Target) -> Iterator[Api]:
    """The C API. A check that needs a function or a kernel that the library lacks is skipped."""
    from tfconform_checks import absences

    loaded_api.on_missing = partial(absences.skip_for_function, loaded_api, target)
    loaded_api.on_error = partial(absences.skip_if_for_a_kernel, loaded_api, target)
    yield loaded_api
    loaded_api.raise_deferred()


@pytest.fixture
def eager(api: Api) -> Iterator[Context]:
    """A synchronous context with two CPU devices."""
    from tfconform.binding import Context

    with Context(api) as context:
        yield context


@pytest.fixture
def async_eager(api: Api) -> Iterator[Context]:
    """An asynchronous context with two CPU devices."""
    from tfconform.binding import Context

    with Context(api, asynchronous=True) as context:
        yield context


@pytest.fixture
def graph(api: Api) -> Iterator[Graph]:
    from tfconform.binding import Graph

    with Graph(api) as empty:
        yield empty


@pytest.fixture
def gpu(eager: Context, library: Library, options: CheckOptions, record: Record) -> devices.Device:
    """The first GPU. Skips the check if the library lists none."""
    if not any(name.endswith(devices.GPU.name) for name in eager.devices):
        record.note("GPU not tested")
        if gpus.why_a_gpu_is_due(library.files, options.require_device):
            blocked_by(devices.GPU_CHECK, "the library cannot use a GPU")
        pytest.skip("there is no GPU that this build could use")
    return devices.GPU


@pytest.fixture(params=["CPU", "GPU"])
def device(request: pytest.FixtureRequest) -> devices.Device:
    """Runs the check on the CPU, and again on a GPU if there is one. See also `devices.with_onednn_too`."""
    if request.param == devices.CPU_WITH_ONEDNN:
        _require_onednn(request.getfixturevalue("api"))
    chosen: devices.Device = request.getfixturevalue("gpu") if request.param == "GPU" else devices.CPU
    return chosen


@pytest.fixture(
    params=[pytest.param(False, id="onednn_off"), pytest.param(True, id="onednn_on", marks=devices.ONEDNN_ON)]
)
def onednn(request: pytest.FixtureRequest, api: Api) -> bool:
    """Runs the check with oneDNN off, and again with it on if the build has it."""
    if request.param:
        _require_onednn(api)
    return bool(request.param)


def _require_onednn(api: Api) -> None:
    from tfconform.binding import registry

    if not any(registry.kernels_for(api, op) for op in ("_MklMatMul", "_MklNativeConv2D")):
        pytest.skip("the build has no oneDNN")
