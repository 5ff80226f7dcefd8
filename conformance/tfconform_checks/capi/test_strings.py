"""TF_TString, and tensors of strings."""

from collections.abc import Iterator

import pytest

from tfconform.binding import Api, CData, Context, DType, Graph, Tensor, ffi
from tfconform.binding.objects import read_bytes
from tfconform_checks.capi.building import evaluate
from tfconform_checks.capi.expect import same

STRING_BYTES = ffi.sizeof("TF_TString")
INLINE_CAPACITY = STRING_BYTES - 2  # one byte for the size and one for the terminator
AWKWARD = [[b"", b"a\0b\0"], [b"\xff" * INLINE_CAPACITY, b"long" * 1000]]


@pytest.fixture
def string(api: Api) -> Iterator[CData]:
    made = ffi.new("TF_TString *")
    ffi.memmove(made, b"\xfc" * STRING_BYTES, STRING_BYTES)  # an inline string of an impossible size
    api.TF_StringInit(made)
    yield made
    api.TF_StringDealloc(made)


def read(api: Api, string: CData) -> tuple[str, bytes]:
    kind = ffi.typeof("TF_TString_Type").elements[api.TF_StringGetType(string)]
    return kind, read_bytes(api.TF_StringGetDataPointer(string), api.TF_StringGetSize(string))


def test_starts_empty(api: Api, string: CData) -> None:
    """TF_StringInit makes an empty inline string of whatever the memory held."""
    assert read(api, string) == ("TF_TSTR_SMALL", b"")
    assert api.TF_StringGetCapacity(string) == INLINE_CAPACITY


def test_grows_and_shrinks(api: Api, string: CData) -> None:
    """A copy is inline while it fits and on the heap beyond that, with its bytes and a terminator."""
    for size in (1, INLINE_CAPACITY, INLINE_CAPACITY + 1, 5000, 100, 3, 0):
        content = (bytes(range(256)) * 20)[:size]
        api.TF_StringCopy(string, content, size)
        assert read(api, string) == ("TF_TSTR_SMALL" if size <= INLINE_CAPACITY else "TF_TSTR_LARGE", content)
        assert api.TF_StringGetCapacity(string) >= size
        assert api.TF_StringGetDataPointer(string)[size] == b"\0"


def test_view(api: Api, string: CData) -> None:
    """A view points at the caller's bytes, and owns none."""
    source = ffi.new("char[]", b"borrowed text")
    api.TF_StringAssignView(string, source, 8)
    assert read(api, string) == ("TF_TSTR_VIEW", b"borrowed")
    assert (api.TF_StringGetDataPointer(string), api.TF_StringGetCapacity(string)) == (source, 0)


def test_dealloc_empties(api: Api, string: CData) -> None:
    """TF_StringDealloc leaves a heap string empty, so that a second call is safe."""
    api.TF_StringCopy(string, bytes(100), 100)
    api.TF_StringDealloc(string)
    assert read(api, string) == ("TF_TSTR_SMALL", b"")


def test_pass_through_ops(eager: Context, graph: Graph) -> None:
    """Empty, binary, inline and long strings are unchanged by an eager op and by a session."""
    same(eager.run("Identity", AWKWARD), AWKWARD)
    fed = graph.placeholder(DType.string)
    same(evaluate(graph.op("Identity", fed), feeds={fed: AWKWARD})[0], AWKWARD)


@pytest.mark.isolated
@pytest.mark.upstream("c_api_test.AllocateStringTensorUninitializedDelete")
def test_unfilled_tensor_can_be_deleted(api: Api) -> None:
    """A string tensor from TF_AllocateTensor can be deleted before its elements are initialised.

    Why: a binding does so when it meets an error between allocating a tensor and filling it.
    """
    count, size = 100, 100 * STRING_BYTES
    # Leave the allocator with freed blocks that read as heap strings at a wild address.
    for used in [Tensor.of(api, [1] * size, DType.uint8) for _ in range(32)]:
        used.close()
    unfilled = [Tensor(api, api.TF_AllocateTensor(DType.string, [count], 1, size)) for _ in range(32)]
    # Before any is deleted: a bad deletion damages the others, and the crash would name the wrong call.
    assert {tensor.shape for tensor in unfilled} == {(count,)}
    for tensor in unfilled:
        tensor.close()
