"""The longer references against definitions, published values and each other. No TensorFlow is involved."""

import numpy as np
import pytest
import scipy.signal
import scipy.special

from tfconform.binding import DType
from tfconform_checks.ops.cases import Draw, case
from tfconform_checks.ops.gradients import HAVE_GRADIENTS, gradient_fault
from tfconform_checks.ops.table import FAMILIES, ops_of
from tfconform_checks.ops.table._windows import Window
from tfconform_checks.ops.table.sampling import philox

OPS = {op.name: op for family in FAMILIES for op in reversed(ops_of(family))}


def cases_of(name):
    return list(OPS[name].cases(Draw(DType.float64, name)))


def result(name, *inputs, **attrs):
    return OPS[name].required(case(*inputs, **attrs))[0]


def is_the_gradient(name, call, dy, at, gradient):
    return not gradient_fault(OPS[name], call, {0: dy}, at, gradient)


def test_each_op_is_in_one_family():
    names = [name for family in FAMILIES for name in {op.name for op in ops_of(family)}]
    assert len(names) == len(set(names))


def test_ops_that_must_have_a_gradient_have_a_reference():
    assert not [name for name in HAVE_GRADIENTS if not OPS[name].reference]


def test_inputs_depend_on_the_seed_alone():
    first, again, other = (Draw(DType.float32, seed)(9).tolist() for seed in ("Abs", "Abs", "Neg"))
    assert first == again != other


@pytest.mark.parametrize(
    ("size", "taps", "stride", "expected"), [(5, 3, 2, [1, 6, 7]), (4, 3, 2, [3, 5]), (2, 4, 1, [1, 1])]
)
def test_same_padding_puts_the_odd_element_after(size, taps, stride, expected):
    x = np.arange(size).reshape(1, size, 1)
    assert Window(x.shape, [taps], [1, stride, 1], "SAME").patches(x).sum(-2).ravel().tolist() == expected


def test_convolution_is_scipys_correlation():
    d = Draw(DType.float64, "")
    x, weights = d(1, 7, 8, 3), d(2, 3, 3, 2)
    dilated = np.zeros((3, 3, 3, 2))
    dilated[::2] = weights
    expected = [scipy.signal.correlate(x[0], dilated[..., out], "valid")[:, ::2, 0] for out in range(2)]
    seen = result("Conv2D", x, weights, strides=[1, 1, 2, 1], dilations=[1, 2, 1, 1], padding="VALID")
    np.testing.assert_allclose(seen[0], np.stack(expected, -1), atol=1e-12)


@pytest.mark.parametrize(
    ("forward", "suffix"), [("Conv2D", ""), ("Conv3D", "V2"), ("DepthwiseConv2dNative", "")]
)
def test_convolution_gradients_are_the_derivatives_of_the_forward_op(forward, suffix):
    for call in cases_of(forward):
        x, weights = call.inputs
        dy = Draw(DType.float64, "")(*OPS[forward].required(call)[0].shape)
        dx = result(f"{forward}BackpropInput{suffix}", x.shape, weights, dy, **call.attrs)
        dw = result(f"{forward}BackpropFilter{suffix}", x, weights.shape, dy, **call.attrs)
        assert is_the_gradient(forward, call, dy, 0, dx)
        assert is_the_gradient(forward, call, dy, 1, dw)


@pytest.mark.parametrize(
    ("forward", "backward", "inputs"),
    [
        ("AvgPool", "AvgPoolGrad", lambda x, y, dy: (x.shape, dy)),
        ("MaxPool3D", "MaxPool3DGrad", lambda x, y, dy: (x, y, dy)),
        ("LRN", "LRNGrad", lambda x, y, dy: (dy, x, y)),
        ("Softplus", "SoftplusGrad", lambda x, y, dy: (dy, x)),
        ("Selu", "SeluGrad", lambda x, y, dy: (dy, y)),
        ("Rsqrt", "RsqrtGrad", lambda x, y, dy: (y, dy)),
    ],
)
def test_gradient_ops_are_the_derivatives_of_their_forward_ops(forward, backward, inputs):
    for call in (each for each in cases_of(forward) if not each.corner):
        y = OPS[forward].required(call)[0]
        dy = Draw(DType.float64, "")(*y.shape)
        assert is_the_gradient(
            forward, call, dy, 0, result(backward, *inputs(call.inputs[0], y, dy), **call.attrs)
        )


def test_a_wrong_gradient_is_found_at_its_element():
    call, dy = case(np.array([0.5, 1.0, 2.0])), np.ones(3)
    gradient = np.cos(call.inputs[0]) * [1, 1.001, 1]
    assert gradient_fault(OPS["Sin"], call, {0: dy}, 0, gradient).startswith("[1] is 0.5408")
    assert gradient_fault(OPS["Sin"], call, {0: dy}, 0, gradient * [np.inf, 1, 1]).startswith("[0] is inf")


def test_complex_gradients_are_conjugated():
    z = np.array([1 + 2j])
    assert is_the_gradient("Square", case(z), np.ones(1, complex), 0, np.conj(2 * z))
    assert not is_the_gradient("Square", case(z), np.ones(1, complex), 0, 2 * z)


def test_the_ctc_gradient_is_the_derivative_of_the_loss():
    for call in cases_of("CTCLoss"):
        assert is_the_gradient("CTCLoss", call, np.ones(2), 0, OPS["CTCLoss"].required(call)[1])


def test_the_incomplete_gamma_series_is_the_derivative_of_scipys_function():
    a, x = np.array([0.6, 2.0, 4.5]), np.array([3.0, 0.2, 4.9])
    expected = (scipy.special.gammainc(a + 1e-6, x) - scipy.special.gammainc(a - 1e-6, x)) / 2e-6
    np.testing.assert_allclose(result("IgammaGradA", a, x), expected, atol=1e-8)


def test_philox_gives_the_known_answer_for_a_zero_key_and_counter():
    words = philox(np.zeros(1, np.uint64), np.zeros(2, np.uint64), 4)
    assert words.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_strided_slice_masks_mean_numpys_subscripts():
    x = np.arange(24.0).reshape(2, 3, 4)
    masks = {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4, "end_mask": 8}
    seen = result("StridedSlice", x, (1, 0, 0, 2), (2, 0, 0, 0), (1, 1, 1, -1), **masks)
    assert seen.tolist() == x[1, None, ..., 2::-1].tolist()
