"""DLPack between TensorFlow and NumPy. The `capi` group covers layouts, lifetimes and refusals."""

from typing import Any

from tfconform_checks.python.interpreter import in_target


@in_target
def test_from_numpy(tf: Any, np: Any) -> None:
    """A NumPy array's DLPack capsule becomes a tensor with the same values.

    Why: this is how data enters TensorFlow without a copy.

    Fix: see the `capi.dlpack` checks; if they pass, look at the Python wrapper.
    """
    for dtype in (np.float32, np.float64, np.int64, np.uint8):
        # Aligned, as the `capi` group already reports what happens to a buffer that is not.
        memory = np.zeros(256, np.uint8)
        array = memory[-memory.ctypes.data % 64 :][: 6 * dtype().itemsize].view(dtype).reshape(2, 3)
        array[:] = [[1, 2, 3], [4, 5, 6]]
        tensor = tf.experimental.dlpack.from_dlpack(array.__dlpack__())
        assert tensor.dtype == dtype, f"an array of {dtype.__name__} becomes a tensor of {tensor.dtype.name}"
        np.testing.assert_array_equal(tensor + tensor, array + array, f"twice a {dtype.__name__} array")


@in_target
def test_capsule_to_numpy(tf: Any, np: Any) -> None:
    """NumPy reads the same values from the capsule that `to_dlpack` makes.

    Why: this is how data leaves TensorFlow without a copy.

    Fix: see the `capi.dlpack` checks; if they pass, look at the Python wrapper.
    """

    class Exporter:
        def __dlpack__(self, **_options: Any) -> Any:
            return tf.experimental.dlpack.to_dlpack(tensor)

    for dtype in (np.float32, np.float64, np.int64, np.uint8):
        values = np.arange(6, dtype=dtype).reshape(2, 3)
        with tf.device("CPU"):
            tensor = tf.identity(values)
        seen = np.from_dlpack(Exporter())
        assert seen.dtype == dtype, f"a tensor of {dtype.__name__} becomes an array of {seen.dtype}"
        np.testing.assert_array_equal(seen, values, f"a {dtype.__name__} tensor")


@in_target
def test_protocol(tf: Any, np: Any) -> None:
    """A tensor has `__dlpack__` and `__dlpack_device__`, so `np.from_dlpack(tensor)` works.

    Why: NumPy, PyTorch and JAX take other libraries' arrays through these two methods.

    Fix: give EagerTensor both methods, as the array API standard describes them.
    """
    with tf.device("CPU"):
        tensor = tf.identity([1.0, 2.0, 3.0])
    assert hasattr(tensor, "__dlpack__"), "a tensor has no __dlpack__, so np.from_dlpack(tensor) fails"
    device = tuple(tensor.__dlpack_device__())
    assert device == (1, 0), f"__dlpack_device__ of a CPU tensor is {device}; it must be (1, 0)"
    np.testing.assert_array_equal(np.from_dlpack(tensor), [1, 2, 3], "np.from_dlpack(tensor)")
