"""Run by test_on_a_library.py."""

import json
import os

import numpy as np
import psutil
import pytest

from tfconform.binding import (
    Code,
    Context,
    DType,
    Graph,
    MissingFunctionError,
    Session,
    StatusError,
    Tensor,
    ffi,
    load,
)
from tfconform.binding.dtypes import VALUE_DTYPES
from tfconform.binding.tensor import aligned_bytes
from tfconform.targets.model import Library
from tfconform.trace import Trace

TRACE = Trace()


@pytest.fixture(scope="module")
def api():
    threads = psutil.Process().num_threads()
    loaded = load(Library(**json.loads(os.environ["LIBRARY_AS_JSON"])), TRACE)
    assert psutil.Process().num_threads() == threads, "a worker could not fork after this"
    return loaded


@pytest.mark.parametrize("dtype", [dtype for dtype in VALUE_DTYPES if dtype <= DType.uint4], ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_tensors_round_trip(api, dtype, shape):
    items = [b"", b"zero\0", b"long" * 20] if dtype is DType.string else [1, 0, 1]
    array = np.resize(np.array(items, object if dtype is DType.string else int).astype(dtype.numpy), shape).T
    tensor = Tensor.of(api, array)
    assert (tensor.dtype, tensor.numpy().dtype, tensor.shape) == (dtype, array.dtype, array.shape)
    assert tensor.numpy().tolist() == array.tolist()


def test_a_status_becomes_an_exception_and_calls_are_traced(api):
    TRACE.begin_check()
    with Context(api) as context, pytest.raises(StatusError) as raised:
        context.run("NoSuchOp")
    assert (raised.value.function, raised.value.code) == ("TFE_NewOp", Code.NOT_FOUND)
    assert {"TFE_NewOp", "TF_Message", "TFE_DeleteContext"} <= TRACE.called


def test_a_missing_function_fails_only_when_called(api):
    assert "TF_VLog" not in api.exported
    function = api.TF_VLog
    with pytest.raises(MissingFunctionError, match="TF_VLog"):
        function(1, "text")
    assert not hasattr(api, "TF_Mistyped")


def test_an_exception_in_a_callback_comes_out_of_the_call(api):
    def deallocate(*_):
        raise KeyError("in the callback")

    memory = aligned_bytes(4)
    callback = api.callback("void(void *, size_t, void *)", deallocate)
    tensor = api.TF_NewTensor(DType.float32, None, 0, ffi.from_buffer(memory), 4, callback, None)
    with pytest.raises(KeyError, match="in the callback"):
        api.TF_DeleteTensor(tensor)

    Tensor(api, api.TF_NewTensor(DType.float32, None, 0, ffi.from_buffer(memory), 4, callback, None))
    with pytest.raises(KeyError):  # kept from the deletion of the unreferenced tensor
        api.raise_deferred()


def test_a_context_closes_its_handles_first(api):
    with Context(api) as context:
        handle = context.handle([1.0])
    with pytest.raises(ValueError, match="closed"):
        handle.numpy()


def test_lists_attributes_functions_and_gradients(api):
    graph = Graph(api)
    x = graph.placeholder(np.float64, (None,))
    y = graph.op("Square", graph.op("ConcatV2", [x, x], np.int32(0)))
    function = graph.to_function("twice_squared", [x], [y])
    (slope,) = graph.gradients([y], [x])
    assert Session(graph).run([slope], {x: [3.0]})[0].tolist() == [12]
    with Context(api) as context:
        context.add_function(function)
        halves = context.execute("Split", np.int32(0), context.run("twice_squared", [3.0]), num_split=2)
        assert [half.numpy().tolist() for half in halves] == [[9], [9]]
