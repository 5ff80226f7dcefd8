"""What a first program does. Each check runs in the target's interpreter and is judged there by NumPy."""

from typing import Any

from tfconform_checks.python.interpreter import in_target


@in_target
def test_matmul_values(tf: Any, np: Any) -> None:
    """A small computation gives the values, dtype and shape that NumPy gives.

    Why: a wheel can import and still pair its Python code with the wrong native code.

    Fix: if the `ops` group passes, look at the Python layer and at the NumPy that the wheel was built with.
    """
    for dtype in (np.float32, np.float64, np.int32):
        left, right = np.arange(-3, 3, dtype=dtype).reshape(2, 3), np.arange(12, dtype=dtype).reshape(3, 4)
        seen = (tf.matmul(tf.constant(left), right) + tf.constant(right[1])).numpy()
        np.testing.assert_array_equal(seen, left @ right + right[1], "matmul(a, b) + row")
        assert seen.dtype == dtype, f"the result of {dtype.__name__} operands is {seen.dtype}"


@in_target
def test_equality_of_incompatible_shapes(tf: Any, np: Any) -> None:
    """`==` on tensors whose shapes do not broadcast gives False, and `!=` gives True.

    Why: `tensor in some_list` relies on it, in Keras among other places.

    Fix: the Equal and NotEqual kernels must honour `incompatible_shape_error=False`.
    """
    two, three = tf.constant([1, 2]), tf.constant([1, 2, 3])
    for operator, result, required in (("==", two == three, False), ("!=", two != three, True)):
        seen = np.asarray(result).tolist()
        assert seen is required, f"[1, 2] {operator} [1, 2, 3] gives {seen}; it must give {required}"
    np.testing.assert_array_equal(two == tf.constant([1, 3]), [True, False], "[1, 2] == [1, 3]")


@in_target
def test_errors_become_exceptions(tf: Any) -> None:
    """An op that fails raises the exception for its status.

    Why: programs catch `tf.errors` classes. With a C++ runtime that does not match, they abort instead.

    Fix: build all native modules with one compiler, C++ library and pybind11.
    """
    try:
        product = tf.matmul(tf.ones((2, 3)), tf.ones((2, 3)))
    except tf.errors.InvalidArgumentError:
        return
    raise AssertionError(f"matmul of two 2x3 matrices gives {product!r}; it must raise InvalidArgumentError")


@in_target
def test_function(tf: Any, np: Any) -> None:
    """`tf.function` traces once for a signature, and turns Python's control flow into the graph's.

    Why: Keras and SavedModel run all their code this way.

    Fix: AutoGraph depends on the versions of Python and gast; check the bounds on gast.
    """
    traces: list[None] = []

    def double_until_large(values: Any) -> Any:
        traces.append(None)
        while tf.reduce_sum(values) < 20:
            values = values * 2
        return values

    traced = tf.function(double_until_large)
    np.testing.assert_array_equal(traced(tf.constant([1.0, 2.0])), [8, 16], "doubling [1, 2] to a sum of 20")
    np.testing.assert_array_equal(traced(tf.constant([5.0, 6.0])), [10, 12], "doubling [5, 6] to a sum of 20")
    assert len(traces) == 1, f"two calls with one signature traced {len(traces)} times; they must trace once"


@in_target
def test_gradient_step(tf: Any, np: Any) -> None:
    """A step of gradient descent moves a variable to where the derivative says.

    Why: all training does this.

    Fix: look at the gradients registered for MatMul, Square and Sum, and at the variable kernels.
    """
    inputs, start = np.float32([[1, 2], [3, -4], [0, 1]]), np.float32([[0.5], [-1]])
    weights = tf.Variable(start)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(tf.matmul(inputs, weights)))
    weights.assign_sub(0.25 * tape.gradient(loss, weights))
    required = start - 0.25 * 2 * inputs.T @ inputs @ start
    np.testing.assert_allclose(weights.numpy(), required, rtol=1e-5, err_msg="the weights after one step")


@in_target
def test_keras(tf: Any, np: Any) -> None:
    """A `tf.keras` model predicts, and trains for one batch, as its formula says.

    Why: Keras is a separate package, and one that does not match the wheel fails only when it is used.

    Fix: check the wheel's requirement on keras.
    """
    inputs, labels = np.float32([[1, 2], [3, -4]]), np.float32([[1], [0]])
    kernel, bias = np.float32([[0.5], [-1]]), np.float32([0.25])
    model = tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)])
    model.set_weights([kernel, bias])
    predicted = inputs @ kernel + bias
    np.testing.assert_allclose(model(inputs), predicted, rtol=1e-5, err_msg="the output of a Dense layer")

    model.compile(optimizer=tf.keras.optimizers.SGD(0.125), loss="mse")
    model.train_on_batch(inputs, labels)
    required = kernel - 0.125 * 2 * inputs.T @ (predicted - labels) / len(inputs)
    np.testing.assert_allclose(model.get_weights()[0], required, rtol=1e-5, err_msg="the kernel after SGD")


@in_target
def test_saved_model_round_trip(tf: Any, np: Any) -> None:
    """A SavedModel that is written and read back keeps its variables and its function.

    Why: this is how models leave Python. It needs the file system code and protobuf on both sides to agree.

    Fix: check the wheel's bounds on protobuf and wrapt.
    """
    import tempfile

    weights, inputs = np.float32([[1, 2], [3, 4]]), np.float32([[5, 6], [7, 8], [9, 0]])
    model = tf.Module()
    model.weights = tf.Variable(weights)

    def apply(rows: Any) -> Any:
        return tf.matmul(rows, model.weights)

    model.apply = tf.function(apply, input_signature=[tf.TensorSpec([None, 2])])
    folder = tempfile.mkdtemp()
    tf.saved_model.save(model, folder)
    loaded = tf.saved_model.load(folder)
    np.testing.assert_array_equal(loaded.weights.numpy(), weights, "the loaded variable")
    np.testing.assert_array_equal(loaded.apply(inputs), inputs @ weights, "the loaded function")
