"""Resource variables in an eager context."""

import numpy as np
import pytest

from tfconform.binding import Api, Context
from tfconform_checks.capi.building import MATRIX
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.lending import Loan
from tfconform_checks.capi.variables import new_variable, read
from tfconform_checks.devices import CPU, SECOND_CPU
from tfconform_checks.expect import refused

# The shared name that makes a variable belong to its handle alone.
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"


@pytest.mark.upstream("eager/c_api_test.Variables")
def test_holds_its_value(eager: Context) -> None:
    """A variable has no value until it is assigned one, and then gives that back."""
    handle = new_variable(eager)
    with refused("Could not find variable", code=None):
        read(handle)
    eager.execute("AssignVariableOp", handle, np.float32(12))
    same(read(handle), np.float32(12))


def test_updates_leave_earlier_reads(eager: Context) -> None:
    """An update changes neither a value that was read before it nor the tensor that was assigned."""
    initial = eager.handle(MATRIX)
    handle = new_variable(eager, initial)
    before = read(handle)
    eager.execute("AssignAddVariableOp", handle, MATRIX)
    same(read(handle), 2 * MATRIX)
    same(before, MATRIX)
    same(initial, MATRIX)


def test_shared_by_name(eager: Context) -> None:
    """Handles of one name on one device are one variable, and its ops run on that device."""
    new_variable(eager, MATRIX, CPU.name, "v")
    elsewhere = new_variable(eager, -MATRIX, SECOND_CPU.name, "v")
    same(read(new_variable(eager, None, CPU.name, "v")), MATRIX)
    same(SECOND_CPU.confirm(read(elsewhere)), -MATRIX)


def test_wrong_type(eager: Context) -> None:
    """Reading a variable as another type is refused."""
    with refused("dtype"):
        eager.run("ReadVariableOp", new_variable(eager, MATRIX), dtype=np.float64)


@pytest.mark.parametrize("ending", ["destroy_op", "last_handle", "context"])
def test_destruction_frees_the_value(api: Api, ending: str) -> None:
    """A variable's memory goes with DestroyResourceOp, with its context, or if anonymous with its handle."""
    loan = Loan(api, MATRIX)
    with Context(api) as context:
        with loan.handle(context, context.devices[0]) as value:
            handle = new_variable(context, value, CPU.name, ANONYMOUS if ending == "last_handle" else "v")
        loan.assert_outstanding()
        if ending == "destroy_op":
            context.execute("DestroyResourceOp", handle, ignore_lookup_error=False)
            same(context.run("VarIsInitializedOp", handle), False)
        else:
            (handle if ending == "last_handle" else context).close()
        loan.assert_returned()
