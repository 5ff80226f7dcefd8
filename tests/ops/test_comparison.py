"""What counts as a wrong result, and how a finding words it."""

import numpy as np
import pytest

from tfconform.binding import DType
from tfconform_checks.ops import tolerances
from tfconform_checks.ops.cases import case
from tfconform_checks.ops.comparison import fault_in
from tfconform_checks.ops.entries import Op
from tfconform_checks.ops.tolerances import ELEMENTARY, EXACT, SUM, Tolerance

ALL_TOLERANCES = {name: value for name, value in vars(tolerances).items() if isinstance(value, Tolerance)}


def fault(seen, required, tolerance=EXACT, dtype=DType.float32):
    op = Op("Op", list, lambda x: x, tolerance)
    with np.errstate(all="ignore"):
        return fault_in(op, case(np.asarray(required)), [np.asarray(seen).astype(dtype.numpy)])


@pytest.mark.parametrize("name", ALL_TOLERANCES)
def test_every_tolerance_takes_a_rounded_result_and_refuses_a_thousandth(name):
    required = np.array([1 / 3, -2.7, 3.1])
    assert not fault(required, required, ALL_TOLERANCES[name])
    assert "(1 of 3 elements are wrong)" in fault(required * [1.001, 1, 1], required, ALL_TOLERANCES[name])


@pytest.mark.parametrize("dtype", [DType.float16, DType.bfloat16, DType.float32, DType.float64], ids=str)
def test_an_exact_op_may_not_be_one_place_off(dtype):
    one = np.ones(1, dtype.numpy)
    assert fault(np.nextafter(one, one + one), [1.0], EXACT, dtype)


def test_the_limit_is_in_epsilons_of_the_output():
    assert not fault([1 + 8 * 2.0**-23], [1.0], ELEMENTARY)
    assert fault([1 + 9 * 2.0**-23], [1.0], ELEMENTARY)
    assert fault([1 + 2.0**-23], [1.0], ELEMENTARY, DType.float64)


@pytest.mark.parametrize("name", ALL_TOLERANCES)
@pytest.mark.parametrize(
    ("seen", "required"),
    [(np.nan, 1.0), (1, np.nan), (np.inf, 1.0), (3e38, np.inf), (-np.inf, np.inf), (0, np.inf)],
)
def test_no_tolerance_covers_a_wrong_nan_or_infinity(name, seen, required):
    assert fault([seen, 1], [required, 1], ALL_TOLERANCES[name])


def test_nan_overflow_and_flushed_subnormals_are_right():
    assert not fault([-np.nan, np.inf, 0], [np.nan, 1e39, 1e-40])


def test_integers_are_exact_under_any_tolerance():
    assert fault([2**62], [2**62 + 1], ELEMENTARY, DType.int64)


def test_a_wrong_shape_is_not_broadcast_away():
    assert fault([[1.0]], [1.0]) == "output 0 has shape [1, 1]; [1] is required"


def test_a_missing_output():
    op = Op("Op", list, lambda x: (x, None))
    assert fault_in(op, case(1.0), [np.float32(1)]) == "there are 1 outputs; 2 are required"


def test_a_sum_is_measured_against_its_terms():
    op, terms = Op("Sum", list, np.sum, SUM), case((1e4, 1.5, -1e4))
    assert not fault_in(op, terms, [np.array(1.501, np.float32)])
    assert fault_in(op, terms, [np.array(1.6, np.float32)])


def test_narrow_sums_of_whole_numbers_are_exact_while_they_fit():
    op, bfloat16 = Op("Sum", list, np.sum, SUM), DType.bfloat16.numpy
    assert fault_in(op, case(np.array([1, -1] * 100, bfloat16)), [np.array(1, bfloat16)])
    assert not fault_in(op, case(np.ones(301, bfloat16)), [np.array(302, bfloat16)])


def test_an_elementwise_finding_names_the_operands():
    op = Op("Add", list, np.add, elementwise=True)
    text = fault_in(op, case((1.0, 2.0), 0.5), [np.array([1.5, 3], np.float32)])
    assert text == "output 0[1] is 3.0; 2.5 is required, for 2.0, 0.5 (1 of 2 elements are wrong)"


def test_a_property_that_does_not_hold_is_named():
    op = Op("Root", list, properties=lambda outputs, x: [("the square", outputs[0] ** 2, x)])
    assert not fault_in(op, case((4.0,)), [np.array([-2], np.float32)])
    assert fault_in(op, case((4.0,)), [np.array([3], np.float32)]).startswith("the square[0] is 9.0; 4.0 is")
