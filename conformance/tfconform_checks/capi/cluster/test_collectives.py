"""Tasks that each run their own context: collectives, and the coordination service."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, Code, Context, ffi, sized
from tfconform.worker.checking import Findings
from tfconform_checks.capi.cluster.programs import all_reduce
from tfconform_checks.capi.cluster.servers import NEEDS_SERVERS, TIMEOUT_MS, Cluster, cpu, task_name
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.plugins.authoring import Kernel, define_kernel
from tfconform_checks.expect import refused

pytestmark = NEEDS_SERVERS

TASKS = (0, 1)
SHORT_MS = 100
_undeleted: list[Context] = []


def on_each_task(work: Callable[[int], Any]) -> list[Any]:
    with ThreadPoolExecutor(len(TASKS)) as threads:
        return list(threads.map(work, TASKS))


def peers(cluster: Cluster, **experimental: Any) -> list[Context]:
    """One context for each task. None is deleted, as a task that leaves is an error to the others."""
    contexts = [cluster.new_context() for _ in TASKS]
    for task in TASKS:
        cluster.assign(task)

    def join(task: int) -> None:
        definition = cluster.definition(task, collective_group_leader=task_name(0), **experimental)
        cluster.api.checked.TFE_EnableCollectiveOps(contexts[task], *sized(definition))

    on_each_task(join)
    _undeleted.extend(contexts)
    return contexts


@pytest.fixture
def coordinated(cluster: Cluster) -> list[Context]:
    service = {
        "service_type": "standalone",
        "service_leader": task_name(0),
        "heartbeat_timeout_in_ms": TIMEOUT_MS,
    }
    return peers(cluster, coordination_config=service)


def test_sum_over_tasks(cluster: Cluster) -> None:
    """A collective sum over two tasks gives the total on both."""
    contexts, values = peers(cluster), np.array([[1, 10], [2, 20]], np.float32)
    for total in on_each_task(lambda task: all_reduce(contexts[task].run, values[task], device=cpu(task))):
        same(total, values.sum(0))


def test_peer_health(api: Api, cluster: Cluster) -> None:
    """A peer that runs is healthy, and one that the cluster does not have is not."""
    context, _ = peers(cluster)
    api.checked.TFE_CollectiveOpsCheckPeerHealth(context, task_name(1), TIMEOUT_MS)
    with refused("task:7", code=None):
        api.checked.TFE_CollectiveOpsCheckPeerHealth(context, task_name(7), TIMEOUT_MS)


def test_keys_are_shared(api: Api, coordinated: list[Context]) -> None:
    """A key that one task sets, once, is read by another until it is deleted."""
    writer, reader = coordinated
    api.checked.TFE_InsertConfigKeyValue(writer, "folder/key", "first")
    with refused(code=Code.ALREADY_EXISTS):
        api.checked.TFE_InsertConfigKeyValue(reader, "folder/key", "second")
    assert _value_of(reader, "folder/key") == b"first"
    api.checked.TFE_DeleteConfigKeyValue(writer, "folder")
    with refused(code=Code.DEADLINE_EXCEEDED):
        _value_of(reader, "folder/key", SHORT_MS)


def test_barrier(api: Api, coordinated: list[Context]) -> None:
    """A barrier lets all tasks through together, and times out on one that comes alone."""
    on_each_task(lambda task: api.checked.TFE_WaitAtBarrier(coordinated[task], "together", TIMEOUT_MS))
    with refused(code=Code.DEADLINE_EXCEEDED):
        api.checked.TFE_WaitAtBarrier(coordinated[0], "alone", SHORT_MS)


def test_reported_error(api: Api, coordinated: list[Context]) -> None:
    """An error that a task reports fails its collectives, and it cannot report a second."""
    api.checked.TFE_ReportErrorToCluster(coordinated[1], Code.DATA_LOSS, "a disk has gone")
    with refused(code=Code.FAILED_PRECONDITION):
        api.checked.TFE_ReportErrorToCluster(coordinated[1], Code.INTERNAL, "another")
    with refused("a disk has gone", code=None):
        all_reduce(coordinated[1].run, np.float32(1), device=cpu(1))


def test_kernel_shares_keys(api: Api, coordinated: list[Context], findings: Findings) -> None:
    """A plug-in's kernel sets, gets and deletes the same keys as another task's context."""
    api.require("TF_GetCoordinationServiceAgent")
    context, peer = coordinated
    # Before 2.15 keys and values had no lengths.
    takes_lengths = ffi.typeof("int64_t") in api.function_type("TF_CoordinationServiceGetKeyValue").args
    key, value = (sized(text) if takes_lengths else (text,) for text in (b"key", b"from a kernel"))
    getters = {"GetKeyValue": (), "TryGetKeyValue": (), "GetKeyValueWithTimeout": (TIMEOUT_MS // 1000,)}

    def compute(kernel: Kernel) -> None:
        agent = api.TF_GetCoordinationServiceAgent(kernel)
        assert api.TF_CoordinationServiceIsInitialized(agent)
        for case in findings.sweep(list(getters)):
            with case as getter:
                get = getattr(api.checked, f"TF_CoordinationService{getter}")
                assert Buffer(api, get(*key, *getters[getter], agent)).read() == b"from a peer"
        api.checked.TF_CoordinationServiceDeleteKeyValue(*key, agent)
        api.checked.TF_CoordinationServiceInsertKeyValue(*key, *value, agent)

    api.checked.TFE_InsertConfigKeyValue(peer, "key", "from a peer")
    context.execute(define_kernel(api, compute), device=cpu(0))
    assert _value_of(peer, "key") == b"from a kernel"


def _value_of(context: Context, key: str, timeout_ms: int = TIMEOUT_MS) -> bytes:
    with Buffer(context.api) as value:
        context.api.checked.TFE_GetConfigKeyValue(context, key, timeout_ms, value)
        return value.read()
