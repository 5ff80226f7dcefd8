"""TF_Buffer."""

from tfconform.binding import Api, Buffer, Context, Graph, ffi
from tfconform.binding.objects import read_bytes
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import unary_function
from tfconform_checks.expect import refused


def test_starts_empty(api: Api) -> None:
    """A new buffer has no data, no length and no deallocator."""
    with Buffer(api) as buffer:
        assert (buffer.ptr.data, buffer.ptr.length, buffer.ptr.data_deallocator) == (ffi.NULL, 0, ffi.NULL)


def test_copies_its_content(api: Api) -> None:
    """TF_NewBufferFromString copies exactly the given bytes, zeros included."""
    source = ffi.new("char[]", b"a\0b\xffextra")
    with Buffer(api, api.TF_NewBufferFromString(source, 4)) as buffer:
        source[0] = b"?"
        assert buffer.read() == b"a\0b\xff"


def test_by_value(api: Api) -> None:
    """TF_GetBuffer gives the same memory, not a copy."""
    with Buffer.of(api, b"content") as buffer:
        value = api.TF_GetBuffer(buffer)
        assert (value.data, read_bytes(value.data, value.length)) == (buffer.ptr.data, b"content")


def test_runs_the_deallocator(api: Api) -> None:
    """Deleting a buffer calls its deallocator once, with its data and length."""
    content, calls = ffi.new("char[]", 5), []
    with Buffer(api) as buffer:
        buffer.ptr.data, buffer.ptr.length = content, 5
        buffer.ptr.data_deallocator = api.callback("void(void *, size_t)", lambda *call: calls.append(call))
    assert calls == [(content, 5)]


def test_a_full_one_is_not_overwritten(api: Api, graph: Graph, eager: Context, findings: Findings) -> None:
    """A function that writes a message refuses a buffer that holds data, which would leak."""
    op = eager.op("NoOp")
    subjects = {
        "TF_GraphToGraphDef": graph,
        "TF_GraphVersions": graph,
        "TF_OperationToNodeDef": graph.add("NoOp"),
        "TF_FunctionToFunctionDef": unary_function(api, "f"),
        "TFE_ContextExportRunMetadata": eager,
        "TFE_OpAttrsSerialize": api.TFE_OpGetAttrs(op),
    }
    for each in findings.sweep(list(subjects)):
        with each as name, Buffer.of(api, b"content") as buffer:
            with refused():
                getattr(api.checked, name)(subjects[name], buffer)
            assert buffer.read() == b"content"
