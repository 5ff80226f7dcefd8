"""Asking about ops: definitions, API definitions, and whether a kernel fits."""

from collections.abc import Iterator

import pytest

from tfconform.binding import (
    Api,
    Buffer,
    Code,
    DType,
    Graph,
    Owned,
    fetch_message,
    protos,
    registry,
    sized,
    text,
)
from tfconform_checks.capi import messages
from tfconform_checks.capi.building import owned
from tfconform_checks.capi.expect import MALFORMED_MESSAGE
from tfconform_checks.expect import refused


@pytest.fixture
def api_defs(api: Api) -> Iterator[Owned]:
    ops = protos.OpList(op=[{"name": "Documented", "summary": "As registered."}])
    made = api.checked.TF_NewApiDefMap(Buffer.of(api, ops))
    with Owned(api, made, api.TF_DeleteApiDefMap) as definitions:
        yield definitions


def look_up(api_defs: Owned, name: bytes) -> tuple[str, str]:
    api = api_defs.api
    found = Buffer(api, api.checked.TF_ApiDefMapGet(api_defs, *sized(name))).parse(messages.ApiDef)
    return found.graph_op_name, found.summary


@pytest.mark.upstream("c_api_test.GetOpDef")
def test_op_def(api: Api, graph: Graph) -> None:
    """TF_GraphGetOpDef gives an op's signature, and NOT_FOUND for an unknown name."""
    add = fetch_message(api, protos.OpDef, api.checked.TF_GraphGetOpDef, graph, "Add")
    arguments = [(each.name, each.type_attr) for each in (*add.input_arg, *add.output_arg)]
    assert (add.name, arguments) == ("Add", [("x", "T"), ("y", "T"), ("z", "T")])
    with refused("Op type not registered 'NoSuchOp'", code=Code.NOT_FOUND):
        api.checked.TF_GraphGetOpDef(graph, "NoSuchOp", Buffer(api))


@pytest.mark.upstream("c_api_experimental_test.IsStateful")
def test_statefulness(api: Api) -> None:
    """TF_OpIsStateful tells an assignment from a pure op, and refuses an unknown one."""
    assert [api.checked.TF_OpIsStateful(op) for op in ("AssignAddVariableOp", "Identity")] == [1, 0]
    with refused(code=Code.NOT_FOUND):
        api.checked.TF_OpIsStateful("NoSuchOp")


def test_length_attribute(api: Api) -> None:
    """TF_GetNumberAttrForOpListInput names the attribute that counts a list input, and only that."""
    assert text(api.checked.TF_GetNumberAttrForOpListInput("Concat", 1)) == "N"
    for op, index, code in [
        ("Concat", 0, Code.NOT_FOUND),
        ("Concat", 2, Code.INVALID_ARGUMENT),
        ("NoSuchOp", 0, Code.NOT_FOUND),
    ]:
        with refused(op, code=code):
            api.checked.TF_GetNumberAttrForOpListInput(op, index)


@pytest.mark.upstream(
    "c_api_test.TestGetAllRegisteredKernels", "c_api_test.TestGetRegisteredKernelsForOpNoKernels"
)
def test_kernel_lists(api: Api) -> None:
    """An op's kernels are its share of all the kernels, and an unknown op has none."""
    listed = [kernel for kernel in registry.all_kernels(api) if kernel.op == "Identity"]
    assert listed
    assert sorted(map(str, registry.kernels_for(api, "Identity"))) == sorted(map(str, listed))
    assert not registry.kernels_for(api, "NoSuchOp")


def test_kernel_fits_a_type(api: Api) -> None:
    """An attribute builder finds a kernel only for a type and a device that have one."""
    with owned(api, "TF_AttrBuilder", "Sqrt") as builder:
        api.TF_AttrBuilderSetType(builder, "T", DType.float32)
        api.checked.TF_AttrBuilderCheckCanRunOnDevice(builder, "CPU")
        with refused(code=Code.NOT_FOUND):
            api.checked.TF_AttrBuilderCheckCanRunOnDevice(builder, "NO_SUCH_DEVICE")
    with owned(api, "TF_AttrBuilder", "Sqrt") as builder, refused(code=Code.NOT_FOUND):
        api.TF_AttrBuilderSetType(builder, "T", DType.string)
        api.checked.TF_AttrBuilderCheckCanRunOnDevice(builder, "CPU")


def test_kernel_fits_a_type_list(api: Api) -> None:
    """A list of types fits a kernel only if each of them does."""

    def find_kernel(*dtypes: DType) -> None:
        with owned(api, "TF_AttrBuilder", "Sqrt") as builder:
            api.TF_AttrBuilderSetTypeList(builder, "T", dtypes, len(dtypes))
            api.checked.TF_AttrBuilderCheckCanRunOnDevice(builder, "CPU")

    find_kernel(DType.float32, DType.float32)
    with refused(code=Code.NOT_FOUND):
        find_kernel(DType.float32, DType.string)


@pytest.mark.upstream("c_api_test.TestCreateApiDef")
def test_api_def(api_defs: Owned) -> None:
    """An API definition starts from the op's own name and summary."""
    assert look_up(api_defs, b"Documented") == ("Documented", "As registered.")


@pytest.mark.upstream("c_api_test.TestCreateApiDefWithOverwrites")
def test_api_def_override(api: Api, api_defs: Owned) -> None:
    """An override replaces the summary; one that is malformed, or comes after a look-up, is refused."""
    override = sized(b'op { graph_op_name: "Documented" summary: "Rewritten." }')
    with refused():
        api.checked.TF_ApiDefMapPut(api_defs, *sized(b"op {"))
    api.checked.TF_ApiDefMapPut(api_defs, *override)
    assert look_up(api_defs, b"Documented") == ("Documented", "Rewritten.")
    with refused(code=Code.FAILED_PRECONDITION):
        api.checked.TF_ApiDefMapPut(api_defs, *override)


def test_api_def_of_an_unknown_op(api: Api, api_defs: Owned) -> None:
    """There is no API definition for an op that was not in the list."""
    assert not api.checked.TF_ApiDefMapGet(api_defs, *sized(b"Other"))


def test_api_defs_from_malformed_bytes(api: Api) -> None:
    """Bytes that are no OpList are refused."""
    with refused():
        api.checked.TF_NewApiDefMap(Buffer.of(api, MALFORMED_MESSAGE))
