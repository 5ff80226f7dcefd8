"""Registering a custom device, and which ops and copies reach it."""

import numpy as np
import pytest

from tfconform.binding import Api, Code, Context, DType, ffi, text
from tfconform_checks.capi.custom_devices.parallel import CPU0, CPU1, ParallelDevice, live_tensors
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.variables import new_variable, read
from tfconform_checks.expect import refused

MATRIX = np.array([[1, 2, 3], [4, 5, 6]], np.float32)


@pytest.fixture
def custom(eager: Context) -> ParallelDevice:
    return ParallelDevice(eager).register()


@pytest.mark.upstream("eager/custom_device_test.RegisterSimpleDevice")
def test_copies_and_ops_reach_it(eager: Context, custom: ParallelDevice) -> None:
    """Copies to and from a custom device, and ops placed on it with their attributes, go to its callbacks."""
    copy = eager.handle(MATRIX).copy_to(custom.name)
    assert custom.calls == ["copy in"]
    product = eager.run("MatMul", copy, copy, transpose_b=True, device=custom.name)
    same(product.copy_to(CPU1), MATRIX @ MATRIX.T)
    assert custom.calls == ["copy in", "MatMul", f"copy to {CPU1}"]


def test_handle_is_described(api: Api, custom: ParallelDevice) -> None:
    """A custom device's handle has that device, its dtype, and the shape that its callbacks give."""
    handle = custom.tensor(MATRIX)
    assert (handle.device, handle.backing_device) == (custom.name, custom.name)
    assert (handle.dtype, handle.shape) == (DType.float32, MATRIX.shape)
    assert api.checked.TFE_TensorHandleNumElements(handle) == MATRIX.size


def test_handle_is_deallocated_once(eager: Context, custom: ParallelDevice) -> None:
    """A custom handle's deallocator runs when its last user goes, or at once if its device is unknown."""
    before, handle = live_tensors(), custom.tensor(MATRIX)
    with eager.op("Neg", handle):
        handle.close()
        assert live_tensors() == before + 1
    assert live_tensors() == before
    with refused("unknown device"):
        ParallelDevice(eager).tensor(MATRIX)
    assert live_tensors() == before


def test_deleted_with_its_context(eager: Context, custom: ParallelDevice) -> None:
    """A custom device is deleted once, when its context is."""
    assert custom.calls == []
    eager.close()
    assert custom.calls == ["delete"]


def test_is_custom_device(api: Api, eager: Context, custom: ParallelDevice) -> None:
    """TFE_IsCustomDevice is true only of a registered custom device."""
    names = (custom.name, CPU0, ParallelDevice(eager).name)
    assert [api.TFE_IsCustomDevice(eager, name) for name in names] == [True, False, False]


@pytest.mark.upstream("eager/custom_device_test.InvalidRegistrationError")
def test_bad_name_is_refused(eager: Context, custom: ParallelDevice) -> None:
    """A name that is incomplete or taken is refused, and the device that asked for it is deleted."""
    taken = Code.ALREADY_EXISTS
    for name, code in {"/device:CUSTOM:0": Code.INVALID_ARGUMENT, custom.name: taken, CPU0: taken}.items():
        device = ParallelDevice(eager, name=name)
        with refused(code=code):
            device.register()
        assert device.calls == ["delete"]
    assert custom.calls == []


@pytest.mark.upstream("eager/custom_device_test.ResetOperation")
def test_op_is_reset(api: Api, eager: Context, custom: ParallelDevice) -> None:
    """TFE_OpReset moves an op onto a custom device and off it again."""
    with eager.op("Identity") as op:
        for device in (custom.name, CPU0):
            api.checked.TFE_OpReset(op, "Identity", device)
            assert text(api.checked.TFE_OpGetDevice(op)) == device


@pytest.mark.upstream(
    "eager/custom_device_test.MakeVariable", "eager/custom_device_test.AccessVariableOnCustomDevice"
)
def test_variable_lives_on_it(eager: Context, custom: ParallelDevice) -> None:
    """A variable can live on a custom device, and an op that uses it goes there without being placed."""
    variable = new_variable(eager, 111, custom.name)
    for value in (read(variable, custom.name), read(variable)):
        assert value.backing_device == custom.name
        same(custom.parts(value)[0], np.float32(111))
    eager.execute("DestroyResourceOp", variable, device=custom.name)
    assert custom.calls == ["VarHandleOp", "AssignVariableOp", *["ReadVariableOp"] * 2, "DestroyResourceOp"]
    with refused(code=None):
        read(variable)


@pytest.mark.upstream("eager/custom_device_test.InputBasedPlacement")
def test_op_follows_its_inputs(eager: Context, custom: ParallelDevice) -> None:
    """An unplaced op goes to the custom device of its inputs; inputs on two such devices are refused."""
    mine, other = custom.tensor(MATRIX), ParallelDevice(eager).register()
    for inputs in ((mine, mine), (MATRIX, mine)):
        (product,) = custom.parts(eager.run("Mul", *inputs))
        same(product, MATRIX**2)
    assert custom.calls == ["Mul", "Mul"]
    with refused(custom.name, other.name):
        eager.run("Mul", mine, other.tensor(MATRIX))
    custom.needs_explicit_placement = True
    with refused("explicitly", code=Code.FAILED_PRECONDITION):
        eager.run("Mul", mine, mine)


@pytest.mark.upstream("eager/custom_device_test.InputBasedPlacement")
def test_op_placed_elsewhere_copies_its_inputs(eager: Context, custom: ParallelDevice) -> None:
    """An op placed on a physical device runs there on a copy, and fails if the custom device gives none."""
    same(eager.run("Neg", custom.tensor(MATRIX), device=CPU1), -MATRIX)
    assert custom.calls == [f"copy to {CPU1}"]
    unwilling = ParallelDevice(eager, [CPU0, CPU1]).register()
    with refused("no single value", code=Code.UNIMPLEMENTED):
        eager.run("Neg", unwilling.tensor(MATRIX, MATRIX), device=CPU0)
    assert unwilling.calls == [f"copy to {CPU0}"]


def test_device_chooses_its_ops(api: Api, eager: Context) -> None:
    """`shall_pin_to_this_device` decides where an op with a custom device's input runs."""
    choosy = ParallelDevice(eager).register(
        shall_pin_to_this_device=lambda op, _: text(api.checked.TFE_OpGetName(op)) == "Neg"
    )
    handle = choosy.tensor(MATRIX)
    assert [eager.run(op, handle).device == choosy.name for op in ("Neg", "Square")] == [True, False]


def test_packing_is_optional(api: Api, eager: Context) -> None:
    """Packing the handles of a custom device that has no `pack` callback is UNIMPLEMENTED."""
    handle = ParallelDevice(eager).register(pack=None).tensor(MATRIX)
    with refused(code=Code.UNIMPLEMENTED):
        api.checked.TFE_CreatePackedTensorHandle(eager, [handle], ffi.new("int *", 1))
