"""DLPack in both directions. The rule for any input: right values or a clear status, never a crash."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pytest

from tfconform.binding import Api, Array, Code, Context, DType, Handle, StatusError, ffi
from tfconform.binding.tensor import aligned_bytes
from tfconform.worker.checking import Findings
from tfconform_checks.capi import dlpack_support
from tfconform_checks.capi.dlpack_support import (
    OPTIONAL_TYPE_CODES,
    TYPE_CODES,
    DeviceType,
    Offer,
    TypeCode,
    address,
    compact_strides,
    export_tensor,
    from_numpy,
    import_tensor,
    read,
    sample,
    to_numpy,
)
from tfconform_checks.devices import CPU, SECOND_CPU, Device
from tfconform_checks.expect import assert_same, refused, shape_text

SHAPES = ((), (1,), (7,), (2, 3), (4, 1, 3), (1, 1, 1), (2, 3, 4, 5), (0,), (2, 0, 3))
NUMPY_DTYPES = [dtype for dtype in TYPE_CODES if dtype is not DType.bfloat16]


@pytest.fixture(autouse=True)
def dlpack_functions(api: Api) -> None:
    api.require(*dlpack_support.FUNCTIONS)


@contextmanager
def unless_refused() -> Iterator[None]:
    """The block may end in a status that blames the input, with a message."""
    try:
        yield
    except StatusError as error:
        is_clear = error.code in (Code.INVALID_ARGUMENT, Code.UNIMPLEMENTED) and error.message
        assert is_clear, f"{error}; a refusal must be INVALID_ARGUMENT or UNIMPLEMENTED, with a message"


def assert_deletions(offer: Offer, required: int, when: str) -> None:
    __tracebackhide__ = True
    assert offer.deletions == required, f"the deleter has run {offer.deletions} times {when}, not {required}"


def assert_import_is_refused(eager: Context, offer: Offer) -> None:
    __tracebackhide__ = True
    with refused():
        import_tensor(eager, offer.managed)
    assert_deletions(offer, 0, "after a refusal, which leaves the tensor with its producer")


def assert_right_or_refused(eager: Context, offer: Offer, required: Array) -> None:
    """An op reads the values too, since a kernel demands more of its input than a copy does."""
    __tracebackhide__ = True
    handle = None
    with unless_refused():
        handle = import_tensor(eager, offer.managed)
    if handle is None:
        assert_deletions(offer, 0, "after a refusal, which leaves the tensor with its producer")
        return
    with handle:
        assert_same(handle.numpy(), required)
        if required.dtype == np.float32:
            assert_same(eager.run("Neg", handle, device=CPU.name).numpy(), -required)
    assert_deletions(offer, 1, "after the handle was deleted")


def assert_describes(handle: Handle, required: Array, code: TypeCode) -> None:
    """Each field of the handle's export is right for these values."""
    __tracebackhide__ = True
    with export_tensor(handle) as exported:
        tensor = exported.ptr.dl_tensor
        seen = {
            "device": (tensor.device.device_type, tensor.device.device_id),
            "dtype": (tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
            "shape": tuple(tensor.shape[axis] for axis in range(tensor.ndim)),
            "byte_offset": tensor.byte_offset,
            "has a deleter": bool(exported.ptr.deleter),
        }
        fields = ((DeviceType.CPU.value, 0), (code.value, required.itemsize * 8, 1), required.shape, 0, True)
        for (field, value), right in zip(seen.items(), fields, strict=True):
            assert value == right, (
                f"for shape {shape_text(required.shape)}, {field} is {value}; it must be {right}"
            )
        if tensor.strides and required.size:
            strides, compact = list(tensor.strides[0 : tensor.ndim]), compact_strides(required.shape)
            assert strides == compact, (
                f"the strides of {shape_text(required.shape)} are {strides}, not {compact}"
            )
        assert_same(read(tensor, required.dtype), required)


@pytest.mark.upstream("eager/dlpack.export_dtype_mapping")
def test_export_fields(eager: Context, findings: Findings) -> None:
    """An export states the device, dtype, shape and strides of its tensor, for every dtype of DLPack."""
    for case in findings.sweep(list(TYPE_CODES)):
        with case as dtype:
            for shape in SHAPES:
                assert_describes(eager.handle(sample(shape, dtype)), sample(shape, dtype), TYPE_CODES[dtype])


def test_export_of_a_view(eager: Context) -> None:
    """The export of a slice or a reshape, which share their input's buffer, describes only the result."""
    whole = sample((4, 16))
    assert_describes(eager.run("Slice", whole, [1, 0], [2, 16], device=CPU.name), whole[1:3], TypeCode.FLOAT)
    assert_describes(
        eager.run("Reshape", whole, [8, 8], device=CPU.name), whole.reshape(8, 8), TypeCode.FLOAT
    )


@pytest.mark.upstream("eager/dlpack.export_unsupported_dtype")
def test_export_refuses_other_dtypes(eager: Context, findings: Findings) -> None:
    """Exporting a dtype that DLPack cannot describe gives INVALID_ARGUMENT.

    Why: a library that hands any tensor to another framework relies on the status to fall back to a copy.
    """
    quantised = (DType.qint8, DType.quint8, DType.qint16, DType.quint16, DType.qint32)
    handles = {
        **{dtype.name: eager.handle(np.zeros(2, dtype.numpy)) for dtype in quantised},
        "string": eager.handle(["one", "two"]),
        "variant": eager.run("OptionalNone", device=CPU.name),
        "resource": eager.run("VarHandleOp", dtype=np.float32, shape=(), device=CPU.name),
    }
    for case in findings.sweep(handles):
        with case as handle, refused():
            export_tensor(handle)


def test_float8_is_right_or_refused(api: Api, eager: Context, findings: Findings) -> None:
    """The 8-bit floats, which DLPack gained late, travel under their own codes or are refused."""
    for case in findings.sweep([DType.float8_e5m2, DType.float8_e4m3fn]):
        with case as dtype:
            values = sample((2, 3), dtype)
            with unless_refused():
                assert_describes(eager.handle(values), values, OPTIONAL_TYPE_CODES[dtype])
            assert_right_or_refused(eager, Offer(api, values), values)


@pytest.mark.upstream("eager/dlpack.export_device")
def test_export_names_the_device(api: Api, eager: Context, device: Device, findings: Findings) -> None:
    """An export, and TFE_GetDLDevice, name the device whose memory holds the values.

    Why: int32 results of a GPU op lie in host memory, and a consumer that is told otherwise reads garbage.
    """
    handles = {
        "copy": eager.handle(sample((2,))).copy_to(device.name),
        "second CPU": eager.handle(sample((2,))).copy_to(SECOND_CPU.name),
        "int32 result": device.confirm(eager.run("Shape", sample((2,)), device=device.name)),
    }
    for case in findings.sweep(handles):
        with case as handle, export_tensor(handle) as exported:
            kind, number = handle.backing_device.split(":")[-2:]
            types = [DeviceType.CPU] if kind == "CPU" else [DeviceType.CUDA, DeviceType.ROCM]
            asked = ffi.cast("DLDevice *", api.checked.TFE_GetDLDevice(handle))
            for source, stated in {
                "the export": exported.ptr.dl_tensor.device,
                "TFE_GetDLDevice": asked,
            }.items():
                assert stated.device_type in types and stated.device_id == int(number), (
                    f"{source} gives type {stated.device_type}, id {stated.device_id} for {kind}:{number}"
                )


def test_export_refuses_a_custom_device(api: Api, eager: Context) -> None:
    """Exporting a handle of a device that DLPack has no name for gives INVALID_ARGUMENT."""
    name = "/job:localhost/replica:0/task:0/device:CUSTOM:0"
    do_nothing = api.callback("void(void *)", lambda _: None)
    api.checked.TFE_RegisterCustomDevice(eager, {"version": 4, "delete_device": do_nothing}, name, None)
    methods = {"version": 4, "deallocator": do_nothing}
    handle = Handle(
        eager, api.checked.TFE_NewCustomDeviceTensorHandle(eager, name, DType.float32, None, methods)
    )
    with refused():
        export_tensor(handle)


def test_export_waits_for_an_async_result(async_eager: Context) -> None:
    """Exporting a pending result gives its values, and exporting a failed one gives its error."""
    square = np.eye(64, dtype=np.float32)
    assert_describes(async_eager.run("MatMul", square, square, device=CPU.name), square, TypeCode.FLOAT)
    failed = async_eager.run("MatMul", square, sample((2, 2)), device=CPU.name)
    with refused("[64,64]", "[2,2]"):
        export_tensor(failed)


@pytest.mark.upstream("eager/dlpack.export_layout_and_lifetime")
def test_export_shares_and_holds_the_buffer(api: Api) -> None:
    """An export points at the handle's own memory, and keeps it past the handle and the context."""
    offer = Offer(api, sample((2, 3)))  # its deleter shows when TensorFlow lets the buffer go
    with Context(api) as context:
        handle = import_tensor(context, offer.managed)
        first, second = export_tensor(handle), export_tensor(handle)
        own = api.checked.TFE_TensorHandleDevicePointer(handle)
        assert first.ptr.dl_tensor.data == own, "the export points at a copy; it must share the buffer"
    first.close()
    assert_deletions(offer, 0, "while an export is alive")
    assert_same(read(second.ptr.dl_tensor, offer.array.dtype), offer.array)
    second.close()
    assert_deletions(offer, 1, "after the last export was deleted")


def test_shared_buffers_are_not_overwritten(api: Api, eager: Context, findings: Findings) -> None:
    """An op never reuses for its output a buffer that another framework can still see."""
    values, offer = sample((64,)), Offer(api, sample((64,)))
    computed = eager.run("Neg", -values, device=CPU.name)
    exported = export_tensor(computed)
    shared = {
        "export": (computed, exported.ptr.dl_tensor),
        "import": (import_tensor(eager, offer.managed), offer.tensor),
    }
    for case in findings.sweep(shared):
        with case as (handle, tensor), eager.op("Neg", handle, device=CPU.name) as op:
            handle.close()  # the op now has the only handle, which invites it to work in place
            assert_same(op.execute()[0].numpy(), -values)
            assert_same(read(tensor, values.dtype), values)


@pytest.mark.upstream("eager/dlpack.import_dtype_mapping")
def test_import_values(api: Api, eager: Context, findings: Findings) -> None:
    """An import has the producer's dtype, shape and values, in the producer's own memory."""
    for case in findings.sweep(list(TYPE_CODES)):
        with case as dtype:
            for shape in SHAPES:
                offer = Offer(api, sample(shape, dtype))
                with import_tensor(eager, offer.managed) as handle:
                    assert (handle.dtype, handle.shape) == (dtype, shape), (
                        f"{dtype}{shape_text(shape)} is imported as {handle.dtype}{shape_text(handle.shape)}"
                    )
                    assert_same(handle.numpy(), offer.array)
                    if offer.array.size:
                        data = api.checked.TFE_TensorHandleDevicePointer(handle)
                        assert address(data) == offer.array.ctypes.data, (
                            "the import is a copy; it must share the buffer"
                        )


@pytest.mark.upstream("eager/dlpack_test.HandleFromDLPackStrides")
def test_import_accepts_compact_layouts(api: Api, eager: Context, findings: Findings) -> None:
    """Null or compact strides are accepted, with any stride on an axis of size 1 or in an empty tensor.

    Why: PyTorch and NumPy give such axes strides of their own choosing.
    """
    layouts: dict[str, list[tuple[tuple[int, ...], list[int] | None]]] = {
        "null strides": [(shape, None) for shape in SHAPES],
        "compact strides": [(shape, compact_strides(shape)) for shape in SHAPES],
        "size-1 axis": [((1,), [5]), ((4, 1, 3), [3, 1, 1]), ((4, 1, 3), [3, 99, 1]), ((1, 3, 1), [0, 1, 7])],
        "empty tensor": [((0,), [9]), ((4, 0, 3), [3, 3, 1]), ((4, 3, 0), [1, 1, 1]), ((0, 2), [0, 0])],
    }
    for case in findings.sweep(layouts):
        with case as variants:
            for shape, strides in variants:
                offer = Offer(api, sample(shape))
                if strides is not None:
                    offer.set_strides(strides)
                assert_describes(import_tensor(eager, offer.managed), offer.array, TypeCode.FLOAT)


def test_import_of_an_empty_tensor_without_data(api: Api, eager: Context) -> None:
    """An empty tensor may have a null data pointer, as the DLPack header advises."""
    offer = Offer(api, sample((0, 3)))
    offer.tensor.data = ffi.NULL
    with import_tensor(eager, offer.managed) as handle:
        assert_same(eager.run("Neg", handle).numpy(), offer.array)
    assert_deletions(offer, 1, "after the handle was deleted")


@pytest.mark.upstream("eager/dlpack.import_strides")
def test_import_of_strided_layouts(api: Api, eager: Context, findings: Findings) -> None:
    """A layout that is not compact and row-major gives its true values or a clear status."""
    whole = sample((4, 16))
    views = {
        "column-major": whole.T,
        "padded rows": whole[:, :5],
        "every other element": whole[0, ::2],
        "reversed rows": whole[::-1],
        "broadcast": np.broadcast_to(whole[0], (3, 16)),
        "size-1 axis beside a gap": whole[::2, np.newaxis],
    }
    for case in findings.sweep(views):
        with case as view:
            offer = Offer(api, view)
            offer.set_strides([stride // view.itemsize for stride in view.strides])
            assert_right_or_refused(eager, offer, view)


@pytest.mark.upstream("eager/dlpack.import_byte_offset")
def test_import_with_a_byte_offset(api: Api, eager: Context, findings: Findings) -> None:
    """A tensor that starts at a byte offset gives the values from there or a clear status."""
    whole = sample((32,))
    for case in findings.sweep({"byte_offset": 16}):
        with case as skipped:
            offer = Offer(api, whole[:-skipped])
            offer.tensor.byte_offset = skipped * whole.itemsize
            assert_right_or_refused(eager, offer, whole[skipped:])


def test_import_of_vector_lanes(api: Api, eager: Context, findings: Findings) -> None:
    """A dtype with several lanes gives all its values, as a last axis, or a clear status.

    Why: reading `float32x4` as `float32` silently drops three quarters of the data.
    """
    for case in findings.sweep({"lanes": 4}):
        with case as lanes:
            offer = Offer(api, sample((3, lanes)))
            offer.set_shape((3,))
            offer.tensor.dtype.lanes = lanes
            assert_right_or_refused(eager, offer, offer.array)


def test_import_of_an_unaligned_buffer(api: Api, eager: Context, findings: Findings) -> None:
    """A buffer that is not 64-byte aligned can be computed on, or is refused with a clear status.

    Why: NumPy aligns to 16 bytes, and a slice of any framework's tensor only to its element.

    Fix: copy such a buffer on import, as TF_NewTensor does.
    """
    values = sample((33,))
    for case in findings.sweep(
        [4, 16, 32], key=lambda _: "unaligned", detail="{} bytes past alignment".format
    ):
        with case as offset:
            shifted = aligned_bytes(values.nbytes, offset).view(values.dtype)
            shifted[...] = values
            assert_right_or_refused(eager, Offer(api, shifted), values)


@pytest.mark.upstream("eager/dlpack.import_unsupported_dtype")
def test_import_refuses_other_dtypes(api: Api, eager: Context, findings: Findings) -> None:
    """A type code or a width that TensorFlow has no dtype for gives INVALID_ARGUMENT."""
    dtypes = {
        **{
            f"{code.name.lower()} of 24 bits": (code.value, 24) for code in dict.fromkeys(TYPE_CODES.values())
        },
        "float of 128 bits": (TypeCode.FLOAT, 128),
        "bfloat of 32 bits": (TypeCode.BFLOAT, 32),
        "bool of 32 bits": (TypeCode.BOOL, 32),
        "opaque handle": (TypeCode.OPAQUE_HANDLE, 64),
        "unknown code": (200, 32),
    }
    for case in findings.sweep(dtypes):
        with case as (code, bits):
            offer = Offer(api, sample((2,), DType.complex128))
            offer.tensor.dtype = (code, bits, 1)
            assert_import_is_refused(eager, offer)


@pytest.mark.upstream("eager/dlpack.import_device")
def test_import_devices(api: Api, eager: Context, findings: Findings) -> None:
    """Host memory lands on CPU:0; a device that TensorFlow does not have gives INVALID_ARGUMENT."""
    landed = import_tensor(eager, Offer(api, sample((2,))).managed).backing_device
    assert landed.endswith(CPU.name), f"a kDLCPU tensor lands on {landed}"
    for case in findings.sweep([kind for kind in DeviceType if kind > 1], key=lambda kind: kind.name):
        with case as kind:
            offer = Offer(api, sample((2,)))
            offer.tensor.device = (kind, 99)
            if kind in (DeviceType.CUDA, DeviceType.ROCM):
                with refused("GPU:99"):
                    import_tensor(eager, offer.managed)
                assert offer.deletions <= 1, f"the deleter has run {offer.deletions} times"
            else:
                assert_import_is_refused(eager, offer)


def test_import_refuses_impossible_shapes(api: Api, eager: Context, findings: Findings) -> None:
    """A shape that no tensor can have gives INVALID_ARGUMENT."""
    for case in findings.sweep({"negative size": (2, -3), "too many elements": (1 << 40, 1 << 40)}):
        with case as shape:
            offer = Offer(api, sample((2, 3)))
            offer.set_shape(shape)
            with refused():
                import_tensor(eager, offer.managed)


@pytest.mark.upstream("eager/dlpack.import_ownership")
def test_deleter_runs_once_and_not_early(api: Api, eager: Context, findings: Findings) -> None:
    """The producer's deleter runs exactly once, when the last user of the buffer has gone."""
    users = {
        "shared handle": lambda handle: Handle(eager, api.checked.TFE_TensorHandleCopySharingTensor(handle)),
        "resolved tensor": Handle.resolve,
        "reshaped result": lambda handle: eager.run("Reshape", handle, [2, 3], device=CPU.name),
    }
    for case in findings.sweep(users):
        with case as share:
            offer = Offer(api, sample((2, 3)))
            with import_tensor(eager, offer.managed) as handle:
                assert_deletions(offer, 0, "while the handle is alive")
                user = share(handle)
            with user:
                assert_deletions(offer, 0, "while the buffer is still in use")
                assert_same(user.numpy(), offer.array)
            assert_deletions(offer, 1, "after its last user was deleted")


@pytest.mark.upstream("eager/dlpack.import_ownership")
def test_deleter_is_optional(api: Api, eager: Context) -> None:
    """TFE_CallDLManagedTensorDeleter calls a deleter once, and it and an import tolerate a null one."""
    offer = Offer(api, sample((2,)))
    api.TFE_CallDLManagedTensorDeleter(offer.managed)
    assert_deletions(offer, 1, "after TFE_CallDLManagedTensorDeleter")
    offer.managed.deleter = ffi.NULL
    api.TFE_CallDLManagedTensorDeleter(offer.managed)
    with import_tensor(eager, offer.managed) as handle:
        assert_same(handle.numpy(), offer.array)


def test_round_trip(eager: Context, device: Device, findings: Findings) -> None:
    """Importing an export gives the same values in the same memory, on the same device."""
    pointer_of = eager.api.checked.TFE_TensorHandleDevicePointer
    for case in findings.sweep(list(TYPE_CODES)):
        with case as dtype:
            values = sample((2, 3), dtype)
            with eager.handle(values).copy_to(device.name) as original:
                data, exported = pointer_of(original), export_tensor(original)
            returned = import_tensor(eager, exported.release())
            assert returned.backing_device.endswith(device.name), f"it came back on {returned.backing_device}"
            assert pointer_of(returned) == data, "the round trip made a copy; it must share the buffer"
            assert_same(returned.numpy(), values)


def test_numpy_consumes_an_export(api: Api, eager: Context, findings: Findings) -> None:
    """NumPy reads an export without a copy, and keeps it after the handle is deleted."""
    for case in findings.sweep(NUMPY_DTYPES):
        with case as dtype:
            for shape in SHAPES:
                with eager.handle(sample(shape, dtype)) as handle:
                    data, array = api.checked.TFE_TensorHandleDevicePointer(handle), to_numpy(handle)
                assert_same(array, sample(shape, dtype))
                assert not array.size or array.ctypes.data == address(data), "NumPy was given a copy"


def test_numpy_produces_an_import(eager: Context, findings: Findings) -> None:
    """TensorFlow reads what NumPy exports, sees later writes to it, and releases it with the handle."""
    for case in findings.sweep(NUMPY_DTYPES):
        with case as dtype:
            for shape in SHAPES:
                array = sample(shape, dtype)
                alive = weakref.ref(array)
                with from_numpy(eager, array) as handle:
                    assert_same(handle.numpy(), array)
                    array[...] = 0
                    del array
                    assert alive() is not None, "the array was released while its handle was alive"
                    assert_same(handle.numpy(), np.zeros(shape, dtype.numpy))
                assert alive() is None, "the array was not released when its handle was deleted"
