"""Eager tensor handles: making, describing, copying and wrapping."""

import numpy as np
import pytest

from tfconform.binding import Api, Code, Context, DType, Handle, Owned, Status, Tensor, ffi, text
from tfconform_checks.capi.expect import case, same
from tfconform_checks.capi.lending import Loan
from tfconform_checks.devices import CPU, SECOND_CPU, Device
from tfconform_checks.expect import refused

VALUES = np.arange(6, dtype=np.float32).reshape(3, 2)
OLD, NEW = "eager/c_api_test.", "eager/c_api_experimental_test."


def place(handle: Handle) -> Device:
    checked = handle.api.checked
    return Device(text(checked.TFE_TensorHandleDeviceType(handle)), checked.TFE_TensorHandleDeviceID(handle))


@pytest.mark.upstream(OLD + "TensorHandle")
def test_describes_its_tensor(api: Api, eager: Context) -> None:
    """A handle has its tensor's type, shape, element count and values."""
    for array in (VALUES, np.array(7, np.int64), np.zeros((2, 0), np.bool_)):
        handle = eager.handle(array)
        assert (handle.dtype, handle.shape) == (DType.of(array.dtype), array.shape)
        assert api.checked.TFE_TensorHandleNumElements(handle) == array.size
        same(handle, array)


def test_status(api: Api, eager: Context) -> None:
    """A sound handle's status is OK, whatever the status object held."""
    with Status(api) as status:
        api.TF_SetStatus(status, Code.UNKNOWN, "stale")
        api.TFE_TensorHandleGetStatus(eager.handle(VALUES), status)
        assert status.code is Code.OK


def test_from_a_scalar(api: Api, eager: Context) -> None:
    """TFE_NewTensorHandleFromScalar copies one value."""
    value = ffi.new("double *", 2.5)
    handle = Handle(eager, api.checked.TFE_NewTensorHandleFromScalar(DType.float64, value, 8))
    value[0] = 0
    same(handle, np.float64(2.5))


def test_from_a_host_tensor(api: Api, eager: Context) -> None:
    """A context allocates a host tensor, and makes a handle of it that outlives the tensor."""
    with Tensor(api, api.checked.TFE_AllocateHostTensor(eager, DType.float32, VALUES.shape, 2)) as tensor:
        assert api.TF_TensorByteSize(tensor) == VALUES.nbytes
        ffi.memmove(api.TF_TensorData(tensor), VALUES.tobytes(), VALUES.nbytes)
        handle = Handle(eager, api.checked.TFE_NewTensorHandleFromTensor(eager, tensor))
    same(handle, VALUES)
    with refused():
        api.checked.TFE_AllocateHostTensor(None, DType.float32, VALUES.shape, 2)


@pytest.mark.upstream(OLD + "TestTFE_TensorHandleCopySharingUnderlyingTensorHandle")
def test_shared_copy(api: Api, eager: Context) -> None:
    """A sharing copy has the same memory, and keeps it after the original has gone."""
    loan = Loan(api, VALUES)
    with loan.handle(eager, eager.devices[0]) as original:
        copy = Handle(eager, api.checked.TFE_TensorHandleCopySharingTensor(original))
    loan.assert_outstanding()
    assert api.checked.TFE_TensorHandleDevicePointer(copy) == loan.pointer
    copy.close()
    loan.assert_returned()


@pytest.mark.upstream(OLD + "TensorHandleDevices", NEW + "TensorHandleDevices", NEW + "TensorHandleDefaults")
def test_devices(eager: Context) -> None:
    """A new handle is on the first CPU; a copy or a result is where it was placed."""
    host = eager.handle(VALUES)
    for handle, device in [
        (host, CPU),
        (host.copy_to(CPU.name), CPU),
        (host.copy_to(SECOND_CPU.name), SECOND_CPU),
        (eager.run("Neg", host, device=SECOND_CPU.name), SECOND_CPU),
    ]:
        assert place(device.confirm(handle)) == device
        assert handle.backing_device == handle.device


def test_host_memory_of_a_gpu_op(eager: Context, gpu: Device) -> None:
    """A shape that is computed on a GPU belongs to the GPU, and lives in the host's memory."""
    shape = gpu.confirm(eager.run("Shape", eager.handle(VALUES).copy_to(gpu.name), device=gpu.name))
    assert place(shape) == gpu
    assert shape.backing_device.endswith(CPU.name)


@pytest.mark.upstream(OLD + "TensorHandleCopyBetweenDevices", OLD + "TensorHandleCopyBetweenDevicesError")
@pytest.mark.parametrize("mode", ["eager", "async_eager"])
def test_copies(request: pytest.FixtureRequest, mode: str) -> None:
    """Values survive copies to each device and back; an unknown device is refused at once, harmlessly."""
    context: Context = request.getfixturevalue(mode)
    with refused("NoSuchDevice:0"):
        context.handle(VALUES).copy_to("NoSuchDevice:0")
    for device in context.devices:
        # Each handle is deleted as soon as the next copy has been asked for.
        same(context.handle(VALUES).copy_to(device).copy_to(device).copy_to("CPU:0"), VALUES)
    context.wait()


@pytest.mark.upstream(NEW + "TensorHandleOnDeviceMemory")
def test_alias_of_device_memory(api: Api, eager: Context) -> None:
    """On each device, a handle's memory can be wrapped by another, whose deallocator releases the first."""
    release = api.callback(
        "void(void *, size_t, void *)",
        lambda _data, _size, owner: api.TFE_DeleteTensorHandle(ffi.cast("TFE_TensorHandle *", owner)),
    )
    for device in eager.devices:
        original = eager.handle(VALUES).copy_to(device)
        pointer = api.checked.TFE_TensorHandleDevicePointer(original)
        size = api.checked.TFE_TensorHandleDeviceMemorySize(original)
        assert size == VALUES.nbytes
        layout = (DType.float32, VALUES.shape, 2, pointer, size)
        wrapped = api.checked.TFE_NewTensorHandleFromDeviceMemory(
            eager, device, *layout, release, original.release()
        )
        with Handle(eager, wrapped) as alias:
            assert alias.device == device
            same(alias.copy_to(CPU.name), VALUES)


def test_borrowed_memory(api: Api, eager: Context) -> None:
    """Wrapped memory is read in place, never written by an op, and given back once."""
    loan = Loan(api, VALUES)
    with loan.handle(eager, eager.devices[0]) as handle:
        loan.array[0, 0] = 100
        op = eager.op("Neg", handle, device=CPU.name)
    with op:
        (negated,) = op.execute()
    same(negated, -loan.array)
    assert loan.array[0, 0] == 100
    loan.assert_returned()


def test_borrowed_memory_on_an_unknown_device(api: Api, eager: Context) -> None:
    """Memory on a device that does not exist is refused, and given back."""
    loan = Loan(api, VALUES)
    with refused("CPU:7"):
        loan.handle(eager, "/device:CPU:7")
    loan.assert_returned()


@pytest.mark.parametrize(
    "shape",
    [
        case("scalar", (), covers="eager/c_api_debug_test.ScalarCPU"),
        case("matrix", (3, 2), covers="eager/c_api_debug_test.2DCPU"),
    ],
)
def test_debug_info(api: Api, eager: Context, shape: tuple[int, ...]) -> None:
    """On a CPU, a tensor's shape on the device is its own."""
    made = api.checked.TFE_TensorHandleTensorDebugInfo(eager.handle(np.zeros(shape)))
    with Owned(api, made, api.TFE_DeleteTensorDebugInfo) as info:
        rank = api.TFE_TensorDebugInfoOnDeviceNumDims(info)
        assert rank == len(shape)
        assert tuple(api.TFE_TensorDebugInfoOnDeviceDim(info, axis) for axis in range(rank)) == shape


@pytest.mark.upstream(OLD + "TensorHandleNullptr", NEW + "TensorHandleNullptr")
@pytest.mark.parametrize(
    ("query", "nothing"),
    [
        *(case(query, query, -1) for query in ("NumDims", "NumElements", "Dim", "DeviceID")),
        *(
            case(query, query, ffi.NULL)
            for query in (
                "Resolve",
                "DeviceName",
                "BackingDeviceName",
                "DeviceType",
                "DevicePointer",
                "CopySharingTensor",
            )
        ),
        case("DeviceMemorySize", "DeviceMemorySize", 0),
    ],
)
def test_null_handle(api: Api, query: str, nothing: object) -> None:
    """A query about a null handle gives null or -1, and INVALID_ARGUMENT."""
    with refused("Invalid handle") as refusal:
        getattr(api.checked, f"TFE_TensorHandle{query}")(None, *([0] if query == "Dim" else []))
    assert refusal.returned == nothing
