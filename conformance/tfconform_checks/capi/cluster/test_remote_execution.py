"""Eager ops and functions on other tasks."""

import numpy as np
import pytest

from tfconform.binding import Api, Context, DType, Graph, Handle
from tfconform_checks.capi.building import MATRIX
from tfconform_checks.capi.cluster.programs import add_packed_sum, assert_multiplies, pack
from tfconform_checks.capi.cluster.servers import NEEDS_SERVERS, Cluster, cpu, task_name
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.variables import new_variable
from tfconform_checks.expect import refused

pytestmark = NEEDS_SERVERS

OTHER = np.array([[0, 5], [-1, 2]], np.float32)
FUNCTIONS = "eager/c_api_remote_function_test.RemoteExecuteSilentCopies"


@pytest.mark.upstream("eager/c_api_remote_test.RemoteExecute")
def test_op(cluster: Cluster, asynchronous: bool) -> None:
    """A context lists another task's device, and runs an op on tensors that were copied there."""
    with cluster.with_workers(1, asynchronous, "EXPLICIT") as context:
        assert sorted(context.devices) == [cpu(0), cpu(1)]
        assert_multiplies(context, cpu(1))


def test_error(api: Api, cluster: Cluster, asynchronous: bool) -> None:
    """The error of an op on another task reaches the caller with its code and message."""
    with cluster.with_workers(1, asynchronous) as context, refused("not a number"):
        context.run("CheckNumerics", np.float32(np.nan), message="not a number", device=cpu(1))
        api.checked.TFE_ContextAsyncWait(context)


@pytest.mark.upstream(
    "eager/c_api_remote_test.RemoteExecuteSilentCopies",
    "eager/c_api_remote_test.RemoteExecuteSilentCopiesLocal",
)
def test_silent_copies(cluster: Cluster, asynchronous: bool) -> None:
    """An op takes inputs from two tasks, whether it runs on a third, locally, or wherever it is put."""
    with cluster.with_workers(2, asynchronous) as context:
        for device in (cpu(1), cpu(0), ""):
            remote = context.handle(OTHER).copy_to(cpu(2))
            same(context.run("MatMul", MATRIX, remote, device=device), MATRIX @ OTHER)


@pytest.mark.upstream(f"{FUNCTIONS}AsyncFunc")
def test_function(cluster: Cluster, asynchronous: bool) -> None:
    """A function takes inputs from two tasks, whether it is called on a third or locally."""
    with cluster.with_workers(2, asynchronous) as context:
        multiply = _add_multiply(context)
        for device in (cpu(1), ""):
            remote = context.handle(OTHER).copy_to(cpu(2))
            same(context.run(multiply, MATRIX, remote, device=device), MATRIX @ OTHER)


@pytest.mark.upstream(f"{FUNCTIONS}FuncRemoteOutputs")
def test_function_output_stays_remote(cluster: Cluster, asynchronous: bool) -> None:
    """A function's result stays on the task that computed it, and can be copied home."""
    with cluster.with_workers(2, asynchronous) as context:
        multiply = _add_multiply(context, cpu(2))
        for device in (cpu(1), ""):
            product = context.run(multiply, MATRIX, context.handle(OTHER).copy_to(cpu(2)), device=device)
            assert product.backing_device == cpu(2)
            same(product.copy_to(cpu(0)), MATRIX @ OTHER)


@pytest.mark.upstream(f"{FUNCTIONS}LocalAsyncFuncOrdering")
def test_function_waits_for_its_input(cluster: Cluster) -> None:
    """An asynchronous function call waits for an input that is queued behind many other copies."""
    with cluster.with_workers(2, asynchronous=True) as context:
        same(context.run(_add_multiply(context), MATRIX, _delayed(context)), MATRIX @ OTHER)


@pytest.mark.upstream(f"{FUNCTIONS}RemoteAsyncPackedInputFuncOrdering")
def test_function_waits_for_a_packed_input(cluster: Cluster) -> None:
    """A function on another task waits for a queued input that is inside a packed handle."""
    with cluster.with_workers(2, asynchronous=True) as context:
        multiply = _add_multiply(context, cpu(2))
        product = context.run(multiply, MATRIX, pack(context, [_delayed(context)]), device=cpu(1))
        assert product.backing_device == cpu(2)
        same(product.copy_to(cpu(0)), MATRIX @ OTHER)


@pytest.mark.upstream("eager/c_api_distributed_test.TestLocalFunctionWithPackedInput")
def test_packed_variables(api: Api, cluster: Cluster) -> None:
    """Variables on three tasks pack into one handle, which a local or remote function reads on each task."""
    with cluster.with_workers(2) as context:
        devices = [cpu(task) for task in range(3)]
        variables = [new_variable(context, value, device) for value, device in enumerate(devices, 1)]
        api.checked.TFE_ContextAsyncWait(context)
        packed, total = pack(context, variables), add_packed_sum(context, devices)
        assert (packed.dtype, packed.shape, api.checked.TFE_TensorHandleNumElements(packed)) == (
            DType.resource,
            (),
            1,
        )
        assert packed.device == packed.backing_device == f"{task_name(0)}/device:COMPOSITE:0"
        for device in ("", cpu(1)):
            same(context.run(total, packed, device=device), np.float32(6))


@pytest.mark.upstream("eager/c_api_distributed_test.DistributedFunctionNoError")
def test_function_spans_tasks(api: Api, cluster: Cluster) -> None:
    """One function reads a variable on one task, computes on another, and returns through a third."""
    with cluster.with_workers(2) as context:
        body = Graph(api)
        argument = body.placeholder(DType.resource)
        value = body.op("ReadVariableOp", argument, dtype=np.float32, device=cpu(2))
        result = body.op("Identity", body.op("AddV2", value, value, device=cpu(1)), device=cpu(0))
        context.add_function(body.to_function("twice", [argument], [result]))
        variable = new_variable(context, 2, cpu(2))
        api.checked.TFE_ContextAsyncWait(context)
        same(context.run("twice", variable), np.float32(4))


@pytest.mark.upstream("eager/c_api_distributed_test.RemoteExecuteDeleteContextWithOutstandingRPC")
def test_context_deleted_during_a_call(cluster: Cluster, asynchronous: bool) -> None:
    """Deleting a context while another task works for it harms neither this process nor that task."""
    with cluster.with_workers(1, asynchronous) as context:
        large = context.handle(np.ones((100, 100), np.float32)).copy_to(cpu(1))
        context.run("MatMul", large, large, device=cpu(1))
    cluster.assign(0)
    with cluster.connect(cluster.new_context()) as successor:
        assert_multiplies(successor, cpu(1))


def _add_multiply(context: Context, device: str = "") -> str:
    body = Graph(context.api)
    factors = [body.placeholder(np.float32) for _ in range(2)]
    context.add_function(body.to_function("multiply", factors, [body.op("MatMul", *factors, device=device)]))
    return "multiply"


def _delayed(context: Context) -> Handle:
    """OTHER on task 2, with 50 copies queued before it."""
    ballast = context.handle(np.ones((100, 100), np.float32))
    for _ in range(50):
        ballast.copy_to(cpu(2))
    return context.handle(OTHER).copy_to(cpu(2))
