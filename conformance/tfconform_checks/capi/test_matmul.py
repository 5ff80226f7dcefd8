"""Matrix products: right values, and for bad operands an error that says what is wrong."""

from collections.abc import Callable, Iterator
from itertools import cycle

import numpy as np
import pytest

from tfconform.binding import Api, Code, Context, DType, Graph, Owned, Session, StatusError
from tfconform.worker.checking import Findings
from tfconform_checks.capi import matmul_support
from tfconform_checks.capi.matmul_support import (
    BROADCASTING_OPS,
    FLIPS,
    OPS,
    Multiply,
    Product,
    add_to_graph,
    signatures,
    with_batch,
)
from tfconform_checks.devices import CPU, SECOND_CPU, Device, with_onednn_too
from tfconform_checks.expect import assert_nowhere, assert_same, refused, shape_text

Ways = dict[str, Callable[..., object]]  # to execute an op, or add it to a graph

SQUARE = np.array([[1, 2], [3, 4]], np.float32)
SQUARED = SQUARE @ SQUARE
TALL = np.ones((3, 2), np.float32)
INNER_SIZE_MESSAGE = "Matrix size-incompatible: In[0]: [2,2], In[1]: [3,2]"

# Rows, inner size and columns: the vector special cases, then sizes that leave a tail after each SIMD width.
SIZES = ((1, 1, 1), (1, 33, 19), (19, 33, 1), (1, 17, 1), (7, 5, 3), (17, 31, 33), (67, 129, 65))
EMPTY_SIZES = ((0, 3, 2), (2, 3, 0), (2, 0, 3), (0, 0, 0))
WRONG_RANKS = [
    Product(op, a, b) for op in OPS for a, b in (((2,), (2, 2)), ((2, 2), (2,)), ((2,), (2,)), ((), ()))
]
WRONG_BATCHES = [
    *(Product(op, (2, 4, 3), (5, 3, 4)) for op in OPS[1:]),
    *(Product(op, (3, 2, 4, 3), (5, 3, 4)) for op in BROADCASTING_OPS),
]
# What only the op's definition forbids. Eager execution skips shape functions, so a kernel may compute these.
BEYOND_THE_DEFINITION = [
    Product("MatMul", (2, 4, 3), (2, 3, 4)),
    Product("MatMul", (2, 4, 3), (3, 4)),
    Product("BatchMatMul", (1, 4, 3), (2, 3, 4)),
    Product("BatchMatMul", (2, 4, 3), (3, 4)),
]


@pytest.fixture(params=["sync", "async", "session"])
def multiply(request: pytest.FixtureRequest, api: Api, device: Device) -> Iterator[Multiply]:
    if request.param == "session":
        yield from matmul_support.in_a_session(api, device)
    else:
        yield from matmul_support.eagerly(api, device, asynchronous=request.param == "async")


def with_sizes(op: str, sizes: tuple[int, int, int]) -> tuple[str, tuple[int, ...], tuple[int, ...]]:
    return op, with_batch(op, sizes[:2]), with_batch(op, sizes[1:])


def wrong_inner_sizes(api: Api, device: Device) -> Iterator[Product]:
    """Every kernel with one choice of flips, float32 with each, and empty operands."""
    for (op, dtypes), flips in zip(signatures(api, device.type), cycle(FLIPS)):
        yield Product(op, with_batch(op, (4, 3)), with_batch(op, (5, 4)), dtypes, flips)
    for op in OPS:
        for flips in FLIPS:
            yield Product(op, with_batch(op, (4, 3)), with_batch(op, (4, 3)), flips=flips)
        for a, b in (((0, 2), (3, 2)), ((2, 0), (3, 2)), ((2, 2), (3, 0))):
            yield Product(op, with_batch(op, a), with_batch(op, b))


def check_values(
    findings: Findings,
    multiply: Multiply,
    products: list[Product],
    key: Callable[[Product], str] = Product.op_and_dtypes,
) -> None:
    for case in findings.sweep(products, key=key, detail=str):
        with case as product:
            assert_same(multiply(product, product.operands()), product.required())


@with_onednn_too
def test_products_equal_numpy(
    api: Api, device: Device, multiply: Multiply, findings: Findings, request: pytest.FixtureRequest
) -> None:
    """Every matmul kernel gives NumPy's product, with each operand transposed or not.

    Why: vector loops, their tails and the threaded path are separate code, and a compiler or a CPU can
    break any one of them. The operands are small integers, so the comparison is exact.
    """
    # The kernels are the same in every mode, so only one mode needs every size with every flip.
    is_exhaustive = request.node.callspec.params["multiply"] == "sync"
    products = [
        Product(*with_sizes(op, sizes), dtypes, flips)
        for (op, dtypes), chosen in zip(signatures(api, device.type), cycle(FLIPS))
        for flips in (FLIPS if is_exhaustive else [chosen])
        for sizes in (SIZES if is_exhaustive else SIZES[-2:-1])
    ]
    assert products, f"no matmul op has a {device.type} kernel"
    check_values(findings, multiply, products)


@with_onednn_too
def test_products_keep_their_precision(eager: Context, device: Device, findings: Findings) -> None:
    """A float32 or float64 product is computed in that precision.

    Why: a build that quietly multiplies in bfloat16 or TF32 is exact on small integers and wrong on real
    data. The bound is the classical one for a sum of n products in any order: n epsilon |A| |B|.
    """
    generator, inner = np.random.default_rng(0), 37
    products = [
        Product(*with_sizes(op, (19, inner, 21)), (dtype, dtype, dtype))
        for op in OPS
        for dtype in (DType.float32, DType.float64)
    ]
    for case in findings.sweep(products, key=Product.op_and_dtypes):
        with case as product:
            dtype = product.dtypes[0].numpy
            a, b = (generator.standard_normal(shape).astype(dtype) for shape in product.shapes)
            seen = device.confirm(eager.run(product.op, a, b, device=device.name, **product.attrs)).numpy()
            required = a.astype(np.longdouble) @ b.astype(np.longdouble)
            bound = inner * np.finfo(dtype).eps * (abs(a) @ abs(b))
            assert_nowhere(~(abs(seen - required) <= bound), seen, required)


@with_onednn_too
def test_batches_broadcast(multiply: Multiply, findings: Findings) -> None:
    """BatchMatMulV2 and V3 broadcast batch dimensions as NumPy does."""
    batches = (((1,), (3,)), ((3,), ()), ((), (3,)), ((2, 1), (1, 3)), ((2, 3), (3,)), ((0,), (1,)), ((), ()))
    products = [
        Product(op, (*a, 5, 7), (*b, 7, 3), flips=flips)
        for op in BROADCASTING_OPS
        for a, b in batches
        for flips in (FLIPS[0], FLIPS[3])
    ]
    check_values(findings, multiply, products, key=Product.op_and_batches)


@with_onednn_too
def test_empty_operands(api: Api, device: Device, multiply: Multiply, findings: Findings) -> None:
    """Empty operands give an empty product, or zeros when only the inner size is 0."""
    products = [
        Product(*with_sizes(op, sizes), dtypes)
        for op, dtypes in signatures(api, device.type)
        for sizes in EMPTY_SIZES
    ]
    check_values(findings, multiply, products)


@with_onednn_too
def test_inner_size_error(api: Api, device: Device, multiply: Multiply, findings: Findings) -> None:
    """Operands whose inner sizes differ give INVALID_ARGUMENT with both shapes, for every kernel.

    Why: this is the error that TensorFlow's users meet most, and the shapes are how they find the cause.
    """
    for case in findings.sweep(wrong_inner_sizes(api, device), key=Product.op_and_dtypes, detail=str):
        with case as product:
            a, b = product.shape_texts
            sentence = [f"Matrix size-incompatible: In[0]: {a}, In[1]: {b}"] if product.op == "MatMul" else []
            with refused(a, b, *sentence):
                multiply(product, product.operands())


@with_onednn_too
def test_rank_error(multiply: Multiply, findings: Findings) -> None:
    """An operand that is a vector or a scalar gives INVALID_ARGUMENT with its shape or its rank."""
    for case in findings.sweep(WRONG_RANKS, key=Product.op_and_shapes):
        with case as product:
            with refused() as refusal:
                multiply(product, [np.ones(shape, np.float32) for shape in product.shapes])
            culprit = min(product.shapes, key=len)
            if shape_text(culprit) not in refusal.message and f": {len(culprit)}" not in refusal.message:
                pytest.fail(f"the message names neither the shape nor the rank: {refusal.message}")


@with_onednn_too
def test_batch_error(multiply: Multiply, findings: Findings) -> None:
    """Batch dimensions that do not broadcast give INVALID_ARGUMENT with both shapes."""
    for case in findings.sweep(WRONG_BATCHES, key=Product.op_and_shapes):
        with case as product, refused(*product.shape_texts):
            multiply(product, product.operands())


@with_onednn_too
def test_undefined_batches_are_refused_or_right(multiply: Multiply, findings: Findings) -> None:
    """Batches that the op does not define give INVALID_ARGUMENT or NumPy's product, never another value."""
    for case in findings.sweep(BEYOND_THE_DEFINITION, key=Product.op_and_shapes):
        with case as product:
            try:
                assert_same(multiply(product, product.operands()), product.required())
            except StatusError as error:
                assert error.code is Code.INVALID_ARGUMENT, f"{error}; the code must be INVALID_ARGUMENT"


def test_graph_construction_errors(graph: Graph, findings: Findings) -> None:
    """With known shapes, a graph refuses bad operands as the node is added, and names both shapes."""
    products = [*wrong_inner_sizes(graph.api, CPU), *WRONG_RANKS, *WRONG_BATCHES, *BEYOND_THE_DEFINITION]
    for case in findings.sweep(products, key=lambda product: product.op, detail=str):
        with case as product, refused(*product.shape_texts):
            add_to_graph(graph, product)
    left = {operation.type for operation in graph.operations} - {"Placeholder"}
    assert findings.all() or not left, f"refused nodes stay in the graph: {sorted(left)}"


@pytest.mark.upstream("eager/c_api_test.Execute_MatMul_CPU_Type_Error")
def test_dtype_error(eager: Context, async_eager: Context, graph: Graph, findings: Findings) -> None:
    """Operands of different dtypes give INVALID_ARGUMENT with both types, at once even in async mode."""
    ways: Ways = {"sync": eager.execute, "async": async_eager.execute, "graph": graph.add}
    others = {"double": np.float64, "int32": np.int32}
    for case in findings.sweep([(op, way) for op in OPS[:3] for way in ways], key=" ".join):
        with case as (op, way):
            for name, dtype in others.items():
                with refused("float", name):
                    ways[way](op, SQUARE, SQUARE.astype(dtype))


def test_unsupported_dtype_error(eager: Context, graph: Graph, findings: Findings) -> None:
    """A dtype that matmul does not define gives INVALID_ARGUMENT with its name."""
    ways: Ways = {"sync": eager.execute, "graph": graph.add}
    for case in findings.sweep([(op, way) for op in OPS[:3] for way in ways], key=" ".join):
        with case as (op, way), refused("bool"):
            ways[way](op, SQUARE > 1, SQUARE > 2)


def test_fed_dtype_error(graph: Graph) -> None:
    """A session refuses an operand of another dtype than its placeholder's, and runs again afterwards."""
    operand = graph.placeholder(np.float32)
    product, session = graph.op("MatMul", operand, operand), Session(graph)
    with refused("float", "double"):
        session.run([product], {operand: SQUARE.astype(np.float64)})
    assert_same(session.run([product], {operand: SQUARE})[0], SQUARED)


@pytest.mark.upstream("eager/c_api_test.Execute_MatMul_CPU")
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_result_outlives_its_context(api: Api, mode: str) -> None:
    """With room for two results MatMul reports one, and its tensor outlives the context."""
    with Context(api, asynchronous=mode == "async") as context:
        results = context.op("MatMul", SQUARE, SQUARE).execute(capacity=2)
        assert len(results) == 1, f"TFE_Execute reports {len(results)} results; MatMul has 1"
        tensor = results[0].resolve()
    assert_same(tensor.numpy(), SQUARED)


@pytest.mark.upstream("eager/c_api_test.Execute_MatMul_CPU_Runtime_Error")
@with_onednn_too
def test_sync_error_is_immediate(eager: Context, device: Device) -> None:
    """A synchronous context reports the error from TFE_Execute, and the next product succeeds."""
    with refused(INNER_SIZE_MESSAGE):
        eager.execute("MatMul", SQUARE, TALL, device=device.name)
    assert_same(device.confirm(eager.run("MatMul", SQUARE, SQUARE, device=device.name)).numpy(), SQUARED)


@with_onednn_too
def test_async_error_is_deferred(async_eager: Context, device: Device) -> None:
    """An asynchronous context accepts a bad product, and reports it on resolving or waiting."""
    result = async_eager.run("MatMul", SQUARE, TALL, device=device.name)
    with refused(INNER_SIZE_MESSAGE):
        result.resolve()
    with refused(INNER_SIZE_MESSAGE):
        async_eager.wait()
    with refused(INNER_SIZE_MESSAGE):
        async_eager.api.checked.TFE_TensorHandleNumDims(result)


@with_onednn_too
def test_async_error_reaches_dependent_ops(async_eager: Context, device: Device) -> None:
    """An op that takes a failed product fails with that product's error, even after it has been cleared."""
    failed = async_eager.run("MatMul", SQUARE, TALL, device=device.name)
    # Whether the error comes from executing or from resolving depends on which thread is quicker.
    with refused(INNER_SIZE_MESSAGE):
        async_eager.run("Neg", async_eager.run("MatMul", failed, SQUARE, device=device.name)).resolve()
    with refused(INNER_SIZE_MESSAGE):
        async_eager.wait()
    async_eager.clear_error()
    with refused(INNER_SIZE_MESSAGE):
        async_eager.run("Neg", failed).resolve()


@pytest.mark.upstream("eager/c_api_test.Execute_MatMul_CPU_Runtime_ErrorAsync")
@with_onednn_too
def test_async_error_sticks_until_cleared(async_eager: Context, device: Device) -> None:
    """After an asynchronous error valid products fail too, until it is cleared; earlier results stay."""
    earlier = async_eager.run("MatMul", SQUARE, SQUARE, device=device.name)
    async_eager.run("MatMul", SQUARE, TALL, device=device.name)
    with refused(INNER_SIZE_MESSAGE):
        async_eager.wait()
    with refused(INNER_SIZE_MESSAGE):
        async_eager.run("MatMul", SQUARE, SQUARE, device=device.name).resolve()

    async_eager.clear_error()
    later = async_eager.run("MatMul", earlier, SQUARE, device=device.name)
    async_eager.wait()
    assert_same(device.confirm(later).numpy(), SQUARED @ SQUARE)


@pytest.mark.upstream("eager/c_api_experimental_test.Executor_MatMul_CPU")
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_own_executor(api: Api, eager: Context, mode: str) -> None:
    """A product runs on the executor that its thread installs, and an error there spares the old one."""
    original = Owned(api, api.TFE_ContextGetExecutorForThread(eager), api.TFE_DeleteExecutor, eager)
    installed = Owned(api, api.TFE_NewExecutor(mode == "async", True, 0), api.TFE_DeleteExecutor)
    api.TFE_ContextSetExecutorForThread(eager, installed)
    try:
        product = eager.run("MatMul", SQUARE, SQUARE)
        api.checked.TFE_ExecutorWaitForAllPendingNodes(installed)
        if mode == "async":
            eager.run("MatMul", SQUARE, TALL)
            with refused(INNER_SIZE_MESSAGE):
                api.checked.TFE_ExecutorWaitForAllPendingNodes(installed)
    finally:
        api.TFE_ContextSetExecutorForThread(eager, original)
        installed.close()
    eager.wait()
    assert_same(product.numpy(), SQUARED)


def test_operands_on_two_devices(eager: Context, device: Device) -> None:
    """A product runs where it is placed, with an operand that is copied there from another device."""
    elsewhere = SECOND_CPU.confirm(eager.handle(SQUARE).copy_to(SECOND_CPU.name))
    for place in (device, SECOND_CPU):
        product = eager.run("MatMul", elsewhere, eager.handle(SQUARE).copy_to(device.name), device=place.name)
        assert_same(place.confirm(product).numpy(), SQUARED)
