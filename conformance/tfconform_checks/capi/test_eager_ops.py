"""Eager ops: executing, inputs, reuse, and results that share their inputs' memory."""

import numpy as np
import pytest

from tfconform.binding import Api, Code, Context, DType, EagerOp, text
from tfconform_checks.capi.building import MATRIX
from tfconform_checks.capi.expect import same
from tfconform_checks.devices import CPU, SECOND_CPU
from tfconform_checks.expect import refused

UPSTREAM = "eager/c_api_test."
ONES = np.ones((100, 100), np.float32)
both_modes = pytest.mark.parametrize("asynchronous", [False, True], ids=["sync", "async"])


@pytest.mark.upstream(UPSTREAM + "Execute_MatMul_CPU")
@both_modes
def test_counts_its_results(api: Api, asynchronous: bool) -> None:
    """TFE_Execute says how many results it wrote, and a resolved one outlives the context."""
    with Context(api, asynchronous=asynchronous) as context:
        (product,) = context.op("MatMul", MATRIX, MATRIX).execute(capacity=2)
        tensor = product.resolve()
    same(tensor, MATRIX @ MATRIX)


def test_too_little_room(eager: Context) -> None:
    """Room for fewer results than the op has is refused."""
    with refused("outputs"):
        eager.op("Unique", np.array([1, 1], np.int32)).execute(capacity=1)


def test_wrong_inputs(eager: Context) -> None:
    """Too few inputs, a type with no kernel and a missing attribute are refused."""
    with refused("inputs"):
        eager.run("AddV2", MATRIX)
    with refused("Sqrt", code=None):
        eager.run("Sqrt", "text")
    with refused("DstT", code=None):
        eager.run("Cast", MATRIX)


def test_unknown_op_or_device(api: Api, eager: Context) -> None:
    """An op that does not exist, and a device name that does not parse, are refused."""
    with refused("NoSuchOp", code=Code.NOT_FOUND):
        EagerOp(eager, "NoSuchOp").execute(capacity=1)
    with refused("Malformed device"):
        api.checked.TFE_OpSetDevice(EagerOp(eager, "Neg"), "not a device")


@pytest.mark.upstream(UPSTREAM + "ExecuteAdd")
def test_keeps_a_held_input(api: Api, eager: Context) -> None:
    """An input that the caller still holds is not overwritten."""
    held = eager.handle(ONES)
    total = eager.run("AddV2", held, ONES, device=CPU.name)
    same(total, 2 * ONES)
    same(held, ONES)


@pytest.mark.upstream(UPSTREAM + "ExecuteAddForward")
@both_modes
def test_reuses_a_released_input(api: Api, asynchronous: bool) -> None:
    """The memory of an input that the caller has released becomes the result's."""
    with Context(api, asynchronous=asynchronous) as context:
        held = context.handle(ONES)
        with context.handle(ONES) as released:
            address = api.checked.TFE_TensorHandleDevicePointer(released)
            op = context.op("AddV2", released, held, device=CPU.name)
        (total,) = op.execute()
        same(total, 2 * ONES)
        assert api.checked.TFE_TensorHandleDevicePointer(total) == address


@pytest.mark.upstream(UPSTREAM + "TestTFE_OpGetInputAndOutputLengths")
def test_argument_lengths(api: Api, eager: Context) -> None:
    """The length of a list argument is unknown until it is added, and then stays, also after execution."""
    op = EagerOp(eager, "IdentityN")
    queries = [(api.checked.TFE_OpGetInputLength, "input"), (api.checked.TFE_OpGetOutputLength, "output")]
    for query, name in queries:
        with refused(code=None) as refusal:
            query(op, name)
        assert refusal.returned == -1
    op.add_input_list([MATRIX, MATRIX])
    assert [query(op, name) for query, name in queries] == [2, 2]
    op.execute()
    assert [query(op, name) for query, name in queries] == [2, 2]


@pytest.mark.upstream(UPSTREAM + "TestTFE_OpGetInputAndOutputLengthsFailForUnknownArguments")
def test_length_of_an_unknown_argument(api: Api, eager: Context) -> None:
    """The length of an argument that the op lacks is -1, with INVALID_ARGUMENT."""
    op = eager.op("IdentityN", [MATRIX])
    for query in (api.checked.TFE_OpGetInputLength, api.checked.TFE_OpGetOutputLength):
        with refused("bogus") as refusal:
            query(op, "bogus")
        assert refusal.returned == -1


def test_list_where_one_input_is_due(eager: Context) -> None:
    """A list is refused for an argument that takes a single tensor."""
    with refused():
        EagerOp(eager, "Neg").add_input_list([MATRIX, MATRIX])


def rebuilt(original: EagerOp) -> EagerOp:
    api, checked = original.api, original.api.checked
    assert checked.TFE_OpGetContext(original) == original.context.ptr
    copy = EagerOp(original.context, text(checked.TFE_OpGetName(original)))
    checked.TFE_OpSetDevice(copy, checked.TFE_OpGetDevice(original))
    api.TFE_OpAddAttrs(copy, api.TFE_OpGetAttrs(original))
    for index in range(checked.TFE_OpGetFlatInputCount(original)):
        checked.TFE_OpAddInput(copy, checked.TFE_OpGetFlatInput(original, index))
    return copy


@pytest.mark.upstream(UPSTREAM + "TestTFE_OpRecreation")
def test_rebuilt_from_its_parts(api: Api, eager: Context) -> None:
    """An op's name, device, attributes and inputs are enough to make an equal one."""
    variable = eager.op("VarHandleOp", dtype=np.int64, shape=(), device=SECOND_CPU.name)
    assert SECOND_CPU.confirm(*rebuilt(variable).execute()).dtype is DType.resource
    pair = eager.op("IdentityN", [MATRIX, np.int32(3)])
    assert (text(api.checked.TFE_OpGetDevice(pair)), api.checked.TFE_OpGetFlatInputCount(pair)) == ("", 2)
    first, second = rebuilt(pair).execute()
    same(first, MATRIX)
    same(second, np.int32(3))


def test_reset(api: Api, eager: Context) -> None:
    """TFE_OpReset makes another op of the object, with none of the old inputs and attributes."""
    op = eager.op("Cast", MATRIX, DstT=np.int32, device=CPU.name)
    api.checked.TFE_OpReset(op, "Neg", SECOND_CPU.name)
    op.add_input(np.float64(2))
    same(SECOND_CPU.confirm(*op.execute(capacity=1)), np.float64(-2))
    with refused():
        api.checked.TFE_OpReset(None, "Neg", "")
