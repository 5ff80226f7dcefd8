"""Asynchronous execution: executors, and errors that arrive late."""

import numpy as np
import pytest

from tfconform.binding import Api, Context, Handle
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import MATRIX, owned
from tfconform_checks.capi.executors import is_asynchronous, stalled
from tfconform_checks.capi.expect import same
from tfconform_checks.devices import CPU
from tfconform_checks.expect import refused

UPSTREAM = "eager/c_api_experimental_test."


def failing_product(context: Context) -> Handle:
    """The handle of a product whose kernel has failed, or is about to."""
    with stalled(context):
        return context.run("MatMul", MATRIX, np.ones((3, 2), np.float32))


def test_mode_follows_the_options(eager: Context, async_eager: Context) -> None:
    """A context's own executor is asynchronous only if its options said so."""
    assert (is_asynchronous(eager), is_asynchronous(async_eager)) == (False, True)


def test_returns_before_running(async_eager: Context) -> None:
    """TFE_Execute returns while the op is still queued, and its result can feed later ops."""
    with stalled(async_eager):
        product = async_eager.run("MatMul", async_eager.run("Neg", MATRIX), MATRIX)
        assert product.dtype.numpy == MATRIX.dtype
    same(product, -MATRIX @ MATRIX)


@pytest.mark.upstream("eager/c_api_test.DISABLED_ExecuteAddAsync")
def test_input_released_while_queued(api: Api, async_eager: Context) -> None:
    """An input that is released while its op is queued stays valid, and its memory becomes the result's."""
    held = async_eager.handle(MATRIX)
    with stalled(async_eager), async_eager.handle(MATRIX) as released:
        address = api.checked.TFE_TensorHandleDevicePointer(released)
        total = async_eager.run("AddV2", released, held, device=CPU.name)
    same(total, 2 * MATRIX)
    assert api.checked.TFE_TensorHandleDevicePointer(total) == address


def test_failed_result(api: Api, async_eager: Context, findings: Findings) -> None:
    """Every query that needs a failed result's value gives the kernel's error."""
    failed = failing_product(async_eager)
    with refused():
        async_eager.wait()
    queries = ("NumDims", "NumElements", "DevicePointer", "DeviceMemorySize", "TensorDebugInfo")
    for each in findings.sweep(f"TFE_TensorHandle{query}" for query in queries):
        with each as name, refused("[3,2]"):
            getattr(api.checked, name)(failed)


def test_context_wait(api: Api, async_eager: Context) -> None:
    """TFE_ContextAsyncWait reports a pending op's error once, and leaves the context usable."""
    failing_product(async_eager)
    with refused("[3,2]"):
        api.checked.TFE_ContextAsyncWait(async_eager)
    api.checked.TFE_ContextAsyncWait(async_eager)
    same(async_eager.run("Neg", MATRIX), -MATRIX)


@pytest.mark.upstream(UPSTREAM + "ExecutorContextDestructionOrder")
@pytest.mark.parametrize("first", ["context", "executor"])
def test_order_of_deletion(api: Api, first: str) -> None:
    """A context and the executor that was set on it can be deleted in either order."""
    context, own = Context(api), owned(api, "TFE_Executor", False, True, 0)
    api.TFE_ContextSetExecutorForThread(context, own)
    result = context.run("Neg", MATRIX).resolve()
    for each in (context, own) if first == "context" else (own, context):
        each.close()
    same(result, -MATRIX)
