"""stream_executor.h and pluggable_profiler.h: a device plug-in, from loading to running its kernel."""

import numpy as np
import pytest

from tfconform.binding import Api, CData, Context, DType, Tensor
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.plugins.authoring import Kernel, define_op, fill, kernel_builder
from tfconform_checks.capi.plugins.hardware import DEVICE_COUNT, DEVICE_TYPE, Hardware
from tfconform_checks.capi.plugins.shared_objects import Workshop, do_nothing, implement, lasting_text

VALUES = np.array([[1, 2, 3], [4, 5, 6]], np.float32)


@pytest.mark.isolated
@pytest.mark.upstream("c_api_experimental_test.LibraryPluggableDeviceLoadFunctions")
def test_runs_its_kernel(api: Api, workshop: Workshop) -> None:
    """A device plug-in's devices are listed, and its kernel runs with their memory, copies and streams."""
    hardware, op, started, owners = Hardware(api), define_op(api, ["x: float"], ["y: float"]), [], []

    def square(kernel: Kernel) -> None:
        source = kernel.input(0)
        layout = (DType.float32, VALUES.shape, VALUES.ndim, VALUES.nbytes)
        result = Tensor(api, api.checked.TF_AllocateOutput(kernel, 0, *layout))
        fill(result, source.numpy() ** 2)
        memory = [hardware.owner_of(api.TF_TensorData(tensor)) for tensor in (source, result)]
        owners.append([hardware.streams.get(api.checked.TF_GetStream(kernel)), *memory])

    def start_kernels() -> None:
        started.append("kernels")
        api.checked.TF_RegisterKernelBuilder(op, kernel_builder(api, op, square, DEVICE_TYPE))

    def start_profiler(parameters: CData, _: CData) -> None:
        started.append("profiler")
        parameters.profiler.device_type = lasting_text(DEVICE_TYPE)
        implement(api, parameters, destroy_profiler=do_nothing, destroy_profiler_fns=do_nothing)
        implement(
            api, parameters.profiler_fns, start=do_nothing, stop=do_nothing, collect_data_xspace=do_nothing
        )

    path = workshop.shared_object(
        SE_InitPlugin=hardware.start, TF_InitKernel=start_kernels, TF_InitProfiler=start_profiler
    )
    api.TF_DeletePluggableDeviceLibraryHandle(api.checked.TF_LoadPluggableDeviceLibrary(path))
    assert started == ["kernels", "profiler"]

    with Context(api) as eager:
        devices = [name for name in eager.devices if DEVICE_TYPE in name]
        assert [name.partition("device:")[2] for name in devices] == [
            f"{DEVICE_TYPE}:{n}" for n in range(DEVICE_COUNT)
        ]
        first = eager.run(op, VALUES)
        second = eager.run(op, first, device=devices[1])
        assert [first.backing_device, second.backing_device] == devices
        same(second, VALUES**4)
    assert owners == [[0, 0, 0], [1, 1, 1]], (
        "by kernel run: the devices of its stream, its input and its output"
    )
    assert hardware.copies == [(direction, VALUES.nbytes) for direction in ("htod", "dtod", "dtoh")]
