"""A custom device over two CPU devices, which uses the eager API as TensorFlow's own parallel device does."""

from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Code, Context, Graph, Handle
from tfconform_checks.capi.cluster.programs import all_reduce, pack
from tfconform_checks.capi.custom_devices.parallel import CPU0, CPU1, ParallelDevice
from tfconform_checks.capi.variables import new_variable, read
from tfconform_checks.expect import refused


@pytest.fixture
def parallel(eager: Context) -> ParallelDevice:
    return ParallelDevice(eager, [CPU0, CPU1]).register()


def floats(device: ParallelDevice, *values: Any) -> Handle:
    return device.tensor(*(np.array(value, np.float32) for value in values))


def unpacked(device: ParallelDevice, handle: Handle) -> list[Any]:
    """The components' values, each of which must lie on its own device."""
    parts = device.parts(handle)
    assert [part.device for part in parts] == list(device.components)
    return [part.numpy().tolist() for part in parts]


def test_variable_has_a_value_on_each_device(eager: Context, parallel: ParallelDevice) -> None:
    """A variable on a parallel device is one variable on each component."""
    variable = new_variable(eager, 20, parallel.name)
    eager.execute("AssignAddVariableOp", variable, floats(parallel, 3, -2))
    assert unpacked(parallel, read(variable)) == [23, 18]


def test_packing(eager: Context, parallel: ParallelDevice) -> None:
    """Packing a custom device's handles calls its `pack`, and gives that result or that error."""
    handles = [floats(parallel, 1, 2), floats(parallel, 3, 4)]
    assert unpacked(parallel, pack(eager, handles)) == [1, 4]
    with refused("one for each component"):
        pack(eager, handles[:1])


def test_refused_copy(eager: Context, parallel: ParallelDevice) -> None:
    """The error of a custom device's copy callback reaches the caller, with no handle."""
    with refused("no single value", code=Code.UNIMPLEMENTED) as refusal:
        floats(parallel, 1, 2).copy_to(CPU0)
    assert not refusal.returned


def test_different_shapes(api: Api, eager: Context, parallel: ParallelDevice) -> None:
    """Components may differ in shape: ops run on each, and only a question with no one answer is refused."""
    lengths, ranks = floats(parallel, [1, 2], [3, 4, 5]), floats(parallel, 1, [2, 3])
    assert api.checked.TFE_TensorHandleNumDims(lengths) == 1
    with refused("differ in shape", code=Code.UNIMPLEMENTED):
        api.checked.TFE_TensorHandleDim(lengths, 0)
    with refused("differ in shape", code=Code.UNIMPLEMENTED):
        api.checked.TFE_TensorHandleNumDims(ranks)
    assert unpacked(parallel, eager.run("Neg", lengths)) == [[-1, -2], [-3, -4, -5]]
    sizes = eager.run("Size", ranks)
    assert (sizes.shape, unpacked(parallel, sizes)) == ((), [1, 2])


def test_nested(eager: Context, parallel: ParallelDevice) -> None:
    """A custom device can be a component of another."""
    outer = ParallelDevice(eager, [parallel.name, CPU0]).register()
    nested = outer.wrap([floats(parallel, 1, 2), eager.handle(3, np.float32)])
    inner, plain = outer.parts(eager.run("Mul", nested, np.float32(3)))
    assert (unpacked(parallel, inner), plain.numpy().item()) == ([3, 6], 9)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_error_in_one_component(eager: Context, parallel: ParallelDevice, mode: str) -> None:
    """An error in one component fails the op, and the next op works."""
    parallel.asynchronous = mode == "async"
    with refused("not a number"):
        eager.run("CheckNumerics", floats(parallel, 1, np.nan), message="not a number")
    assert unpacked(parallel, eager.run("Neg", floats(parallel, 1, 2))) == [-1, -2]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_collective_sum(eager: Context, parallel: ParallelDevice, mode: str) -> None:
    """A collective sum over two CPU devices gives the total on both."""
    parallel.asynchronous = mode == "async"
    assert unpacked(parallel, all_reduce(eager.run, floats(parallel, [1, 10], [2, 20]))) == [[3, 30]] * 2


def test_failure_cancels_a_collective(api: Api, eager: Context, parallel: ParallelDevice) -> None:
    """A function's collective completes on both devices; if one fails first, the other can be cancelled."""
    body = Graph(api)
    value = body.placeholder(np.float32)
    product = all_reduce(body.op, body.op("CheckNumerics", value, message="not a number"), "Mul")
    eager.add_function(body.to_function("product", [value], [product]))
    assert unpacked(parallel, eager.run("product", floats(parallel, 7, 9))) == [63, 63]
    with refused("not a number"):
        eager.run("product", floats(parallel, 7, np.nan))
