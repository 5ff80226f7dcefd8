"""TF_Tensor: allocation, borrowed memory, views and data types."""

import math

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, Context, DType, Graph, Tensor, ffi
from tfconform.binding.attributes import tensor_proto
from tfconform.binding.dtypes import VALUE_DTYPES
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import debug_string
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, same
from tfconform_checks.capi.lending import Loan
from tfconform_checks.expect import refused

VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)
SCHEMA_NAMES = {DType.float16: "HALF", DType.float32: "FLOAT", DType.float64: "DOUBLE"}
# Every supported release has these. Later ones add narrow types.
ESTABLISHED_DTYPES = [dtype for dtype in VALUE_DTYPES if dtype <= DType.float8_e4m3fn]


@pytest.mark.upstream("c_api_test.AllocateTensor")
def test_allocate(api: Api, findings: Findings) -> None:
    """An allocated tensor reports its type, shape, element count and size in bytes."""
    for each in findings.sweep([(), (1,), (2, 3), (2, 0, 3), (1, 2, 3, 4, 5, 6, 7), (2**33, 0)]):
        with each as shape:
            count = math.prod(shape)
            with Tensor(api, api.TF_AllocateTensor(DType.float32, shape, len(shape), 4 * count)) as tensor:
                assert (tensor.dtype, tensor.shape) == (DType.float32, shape)
                assert (api.TF_TensorElementCount(tensor), api.TF_TensorByteSize(tensor)) == (
                    count,
                    4 * count,
                )


def test_every_dtype(api: Api, eager: Context, findings: Findings) -> None:
    """Each data type has NumPy's size, and a tensor of it keeps its bytes through an eager handle."""
    for each in findings.sweep(dtype for dtype in VALUE_DTYPES if dtype is not DType.string):
        with each as dtype:
            if dtype not in ESTABLISHED_DTYPES and not api.TF_DataTypeSize(dtype):
                pytest.skip(f"this release has no {dtype}")
            size = dtype.numpy.itemsize
            assert api.TF_DataTypeSize(dtype) == size
            content = bytes(index % 2 if size == 1 else index for index in range(6 * size))
            values = eager.handle(np.frombuffer(content, dtype.numpy).reshape(3, 2)).numpy()
            assert (DType.of(values.dtype), values.shape, values.tobytes()) == (dtype, (3, 2), content)


@pytest.mark.upstream("c_api_test.DataTypeEnum")
def test_dtype_numbers(api: Api, findings: Findings) -> None:
    """Each TF_DataType number means the same type in the protobuf schema."""
    for each in findings.sweep(ESTABLISHED_DTYPES):
        with each as dtype, Graph(api) as graph:
            graph.placeholder(dtype)
            name = SCHEMA_NAMES.get(dtype, dtype.name.upper())
            assert f"DT_{name}" in debug_string(api.TF_GraphDebugString, graph).split()


@pytest.mark.upstream("c_api_test.DataTypeEnum")
def test_types_with_no_fixed_size(api: Api) -> None:
    """TF_DataTypeSize is 0 for strings, resources, variants and the invalid type."""
    assert [api.TF_DataTypeSize(each) for each in (DType.string, DType.resource, DType.variant, 0)] == [0] * 4


@pytest.mark.upstream("c_api_test.Tensor")
def test_borrows_aligned_memory(api: Api) -> None:
    """TF_NewTensor uses aligned memory in place, and gives it back once, when the tensor is deleted."""
    loan = Loan(api, VALUES)
    with loan.tensor() as tensor:
        assert (api.TF_TensorData(tensor), api.TF_TensorByteSize(tensor)) == (loan.pointer, 24)
        same(tensor, VALUES)
        loan.assert_outstanding()
    loan.assert_returned()


def test_realigns_other_memory(api: Api) -> None:
    """TF_NewTensor makes an aligned tensor from memory that is not, and still gives that memory back once."""
    loan = Loan(api, VALUES, offset=4)
    with loan.tensor() as tensor:
        assert api.TF_TensorIsAligned(tensor)
        same(tensor, VALUES)
    loan.assert_returned()


def test_memory_outlives_the_tensor_while_shared(api: Api, eager: Context) -> None:
    """Borrowed memory is given back only when the last handle on it has gone."""
    loan = Loan(api, VALUES)
    with loan.tensor() as tensor:
        handle = api.checked.TFE_NewTensorHandle(tensor)
    loan.assert_outstanding()
    api.TFE_DeleteTensorHandle(handle)
    loan.assert_returned()


@pytest.mark.upstream("c_api_test.MalformedTensor")
def test_too_little_memory(api: Api) -> None:
    """Memory that is too small for the shape gives a null tensor, and is given back."""
    ignore = api.callback("void(void *, size_t, void *)", lambda *_: None)
    assert not api.TF_NewTensor(DType.float32, None, 0, None, 0, ignore, None)
    loan = Loan(api, np.zeros(23, np.uint8))
    assert not api.TF_NewTensor(DType.float32, [2, 3], 2, *loan.memory)
    loan.assert_returned()
    assert not api.TF_AllocateTensor(DType.float32, [2, 3], 2, 23)


@pytest.mark.upstream("c_api_test.TestTensorAligned")
def test_allocations_are_aligned(api: Api) -> None:
    """Allocated tensors are aligned for vector instructions, and say so."""
    for tensor in [Tensor.of(api, np.zeros(count, np.float32)) for count in range(1, 9)]:
        assert api.TF_TensorIsAligned(tensor)
        assert int(ffi.cast("uintptr_t", api.TF_TensorData(tensor))) % 16 == 0


def test_default_alignment(api: Api) -> None:
    """TF_TensorDefaultAlignment is exactly what memory needs for TF_NewTensor to use it in place."""
    alignment = api.TF_TensorDefaultAlignment()
    assert alignment in (16, 32, 64)
    for offset, in_place in [(alignment, True), (alignment // 2, False)]:
        loan = Loan(api, VALUES, offset)
        with loan.tensor() as tensor:
            assert (api.TF_TensorData(tensor) == loan.pointer) is in_place


@pytest.mark.upstream("c_api_test.TestTensorIsNotAligned")
def test_reports_misalignment(api: Api, eager: Context) -> None:
    """TF_TensorIsAligned is false for a tensor that starts one element into aligned memory."""
    with Loan(api, VALUES, offset=4).handle(eager, eager.devices[0]).resolve() as tensor:
        address = int(ffi.cast("uintptr_t", api.TF_TensorData(tensor)))
        assert api.TF_TensorIsAligned(tensor) == (address % 16 == 0)


@pytest.mark.upstream("c_api_test.MaybeMove")
def test_borrowed_memory_cannot_move(api: Api) -> None:
    """TF_TensorMaybeMove leaves a tensor over the caller's memory untouched."""
    loan = Loan(api, VALUES)
    with loan.tensor() as tensor:
        assert not api.TF_TensorMaybeMove(tensor)
        same(tensor, VALUES)
    loan.assert_returned()


def test_only_a_sole_owner_moves(api: Api, eager: Context) -> None:
    """TF_TensorMaybeMove refuses while a handle shares the memory, and succeeds afterwards."""
    tensor = Tensor.of(api, VALUES)
    handle = api.checked.TFE_NewTensorHandle(tensor)
    assert not api.TF_TensorMaybeMove(tensor)
    api.TFE_DeleteTensorHandle(handle)
    same(Tensor(api, api.TF_TensorMaybeMove(tensor.release())), VALUES)


def test_set_shape(api: Api) -> None:
    """TF_SetShape changes the shape and keeps the type and the values."""
    with Tensor.of(api, VALUES) as tensor:
        api.TF_SetShape(tensor, [3, 1, 2], 3)
        same(tensor, VALUES.reshape(3, 1, 2))


@pytest.mark.upstream("c_api_test.TestBitcastFrom_Reshape")
def test_bitcast_shares_memory(api: Api) -> None:
    """A bitcast is a view with another type and shape, which outlives its source."""
    with Tensor.of(api, np.uint64(0)) as view:
        with Tensor.of(api, VALUES) as source:
            api.checked.TF_TensorBitcastFrom(source, DType.uint16, view, [3, 4], 2)
            assert api.TF_TensorData(view) == api.TF_TensorData(source)
            assert (api.TF_TensorElementCount(view), api.TF_TensorByteSize(view)) == (12, 24)
        same(view, VALUES.view(np.uint16).reshape(3, 4))


def test_bitcast_keeps_the_size(api: Api) -> None:
    """A bitcast to another number of bytes is refused."""
    with Tensor.of(api, VALUES) as source, Tensor.of(api, 0.0) as view, refused():
        api.checked.TF_TensorBitcastFrom(source, DType.float64, view, [2, 3], 2)


@pytest.mark.upstream("c_api_test.TestFromProto")
def test_from_proto(api: Api) -> None:
    """TF_TensorFromProto fills a tensor from a TensorProto, and refuses a malformed or short one."""
    proto = tensor_proto(VALUES)
    with Tensor.of(api, np.zeros_like(VALUES)) as tensor:
        api.checked.TF_TensorFromProto(Buffer.of(api, proto), tensor)
        same(tensor, VALUES)
        proto.tensor_content = proto.tensor_content[:-4]
        for content in (proto, MALFORMED_MESSAGE):
            with refused():
                api.checked.TF_TensorFromProto(Buffer.of(api, content), tensor)
