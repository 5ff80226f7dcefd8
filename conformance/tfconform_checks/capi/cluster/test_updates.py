"""Giving a context a new or changed cluster."""

import os

import numpy as np
import pytest

from tfconform.binding import Api, sized
from tfconform_checks.capi.building import MATRIX
from tfconform_checks.capi.cluster.programs import assert_multiplies
from tfconform_checks.capi.cluster.servers import (
    NEEDS_SERVERS,
    TIMEOUT_MS,
    Cluster,
    call_in_any_release,
    cpu,
    task_name,
)
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.variables import new_variable, read
from tfconform_checks.expect import refused

pytestmark = NEEDS_SERVERS

UPSTREAM = "eager/c_api_cluster_test"


@pytest.mark.upstream(f"{UPSTREAM}.RemoteExecuteChangeServerDef")
def test_new_cluster(api: Api, cluster: Cluster, asynchronous: bool) -> None:
    """A second server definition replaces the first one's devices, and the context's id."""
    with cluster.with_workers(1, asynchronous) as context:
        assert_multiplies(context, cpu(1))
        first_id = api.TFE_GetContextId(context)
        cluster.jobs.clear()
        cluster.assign(0, "other")
        cluster.start(1, job="other")
        cluster.connect(context, job="other")
        assert len({0, first_id, api.TFE_GetContextId(context)}) == 3
        with refused(cpu(1), code=None):
            context.handle(MATRIX).copy_to(cpu(1))
        assert_multiplies(context, cpu(1, "other"))


@pytest.mark.upstream(f"{UPSTREAM}.RemoteExecuteUpdateServerDef")
def test_update(api: Api, cluster: Cluster, asynchronous: bool) -> None:
    """An update keeps the context's id and the workers that stay, and brings in a new one."""
    with cluster.with_workers(1, asynchronous) as context:
        assert_multiplies(context, cpu(1))
        identity = api.TFE_GetContextId(context)
        cluster.update(context)
        assert_multiplies(context, cpu(1))
        cluster.start(2)
        cluster.update(context)
        assert_multiplies(context, cpu(2))
        assert api.TFE_GetContextId(context) == identity


@pytest.mark.upstream(f"{UPSTREAM}.TestRemoteExecuteUpdateServerDefResourceAccess")
def test_replaced_worker_loses_its_variables(api: Api, cluster: Cluster, asynchronous: bool) -> None:
    """After a worker is replaced, using one of its variables is an error; local ones are unharmed."""
    with cluster.with_workers(1, asynchronous) as context:
        local, remote = (new_variable(context, 1, cpu(task)) for task in (0, 1))
        api.checked.TFE_ContextAsyncWait(context)
        cluster.start(1)
        cluster.update(context)
        context.execute("DestroyResourceOp", local, device=cpu(0), ignore_lookup_error=False)
        api.checked.TFE_ContextAsyncWait(context)
        with refused(code=None):
            context.execute("DestroyResourceOp", remote, device=cpu(1), ignore_lookup_error=False)
            api.checked.TFE_ContextAsyncWait(context)


@pytest.mark.upstream(f"{UPSTREAM}.RemoteExecuteUpdateServerDefWithFailures")
def test_failed_update(cluster: Cluster, asynchronous: bool) -> None:
    """An update that names a worker nobody started fails, and a valid one then restores the context."""
    os.environ["GRPC_FAIL_FAST"] = "true"
    with cluster.with_workers(1, asynchronous) as context:
        cluster.assign(2)
        with refused(code=None):
            cluster.update(context)
        del cluster.jobs["worker"][2]
        cluster.update(context)
        assert_multiplies(context, cpu(1))


@pytest.mark.upstream(f"{UPSTREAM}.ConnectToClusterLocalhostFirst")
@pytest.mark.parametrize("first_job", ["localhost", "renamed"])
def test_local_devices_are_renamed(cluster: Cluster, first_job: str) -> None:
    """A context with variables can join one cluster after another, and its device takes each name."""
    with cluster.new_context() as context:
        variables = [new_variable(context, 0)]
        for value, job in enumerate([first_job, "final"]):
            cluster.jobs.clear()
            cluster.assign(0, job)
            cluster.connect(context, job=job)
            variables.append(new_variable(context, value, cpu(0, job)))
            assert variables[-1].device == cpu(0, job)
            same(read(variables[-1]), np.float32(value))


@pytest.mark.upstream("eager/c_api_experimental_test.CreateLocalContextAsReset")
def test_client_becomes_a_worker(api: Api, cluster: Cluster) -> None:
    """TFE_InitializeLocalOnlyContext makes a client of a cluster into one of its tasks."""
    cluster.assign(0, "client")
    cluster.start(0, 1)
    with cluster.connect(cluster.new_context(), job="client") as context:
        cluster.assign(0)
        api.checked.TFE_InitializeLocalOnlyContext(context, 0, *sized(cluster.definition(0)))
        assert context.run("Neg", MATRIX).device == cpu(0)


def test_liveness(api: Api, cluster: Cluster) -> None:
    """TFE_ContextCheckAlive is true of a worker that holds this context, and refuses an unknown one."""
    with cluster.with_workers(1) as context:
        assert api.checked.TFE_ContextCheckAlive(context, task_name(1))
        with refused("task:7", code=None) as refusal:
            api.checked.TFE_ContextCheckAlive(context, task_name(7))
        assert not refusal.returned


@pytest.mark.parametrize("retries", [[], [1]], ids=["once", "with_retries"])
def test_time_limit(api: Api, cluster: Cluster, retries: list[int]) -> None:
    """Joining a cluster with a time limit succeeds when its worker runs."""
    function = "TFE_ContextSetServerDefWithTimeout" + "AndRetries" * len(retries)
    cluster.assign(0)
    cluster.start(1)
    with cluster.new_context() as context:
        call_in_any_release(api, function, context, 0, *sized(cluster.definition(0)), TIMEOUT_MS, *retries)
        assert_multiplies(context, cpu(1))
