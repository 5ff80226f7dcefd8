"""c_api.h: an in-process server."""

import socket

import numpy as np
import pytest

from tfconform.binding import Api, Array, Code, Graph, Output, Session, text
from tfconform.binding.session import session_options
from tfconform_checks.capi.building import MATRIX
from tfconform_checks.capi.cluster.network import HOST
from tfconform_checks.capi.cluster.servers import NEEDS_SERVERS, Cluster, cpu
from tfconform_checks.capi.expect import same
from tfconform_checks.expect import refused

pytestmark = NEEDS_SERVERS


def test_session_runs_on_it(api: Api, cluster: Cluster, graph: Graph) -> None:
    """A session whose target is a started server has the cluster's devices, and runs a graph across them."""
    cluster.assign(0)
    cluster.start(1)
    server = cluster.new_server(0)
    api.checked.TF_ServerStart(server)
    target = text(api.TF_ServerTarget(server))
    assert target.startswith("grpc://")
    assert target.rpartition(":")[2] == cluster.jobs["worker"][0].rpartition(":")[2]

    options, fed = session_options(api), graph.placeholder(np.float32)
    api.TF_SetTarget(options, target)
    product = graph.op("MatMul", graph.op("Neg", fed, device=cpu(0)), fed, device=cpu(1))
    with Session(graph, ptr=api.checked.TF_NewSession(graph, options)) as session:
        assert sorted(session.devices) == [cpu(0), cpu(1)]
        same(session.run([product], {fed: MATRIX})[0], -MATRIX @ MATRIX)


def test_reset_drops_variables(api: Api, cluster: Cluster, graph: Graph) -> None:
    """A server's variables outlive a session, until TF_Reset clears their container."""
    cluster.start(0)
    options = session_options(api)
    api.TF_SetTarget(options, f"grpc://{cluster.jobs['worker'][0]}")
    variable = graph.op("VariableV2", dtype=np.float32, shape=MATRIX.shape, container="box")

    def run(output: Output) -> Array:
        with Session(graph, ptr=api.checked.TF_NewSession(graph, options)) as session:
            return session.run([output])[0]

    run(graph.op("Assign", variable, MATRIX))
    api.checked.TF_Reset(options, ["another"], 1)
    same(run(variable), MATRIX)
    api.checked.TF_Reset(options, ["box"], 1)
    with refused(code=Code.FAILED_PRECONDITION):
        run(variable)


@pytest.mark.parametrize("ending", ["TF_ServerStop", "TF_ServerJoin"])
def test_ended_before_it_starts(api: Api, cluster: Cluster, ending: str) -> None:
    """A server that was stopped or joined cannot be started, and deleting it frees its port."""
    cluster.assign(0)
    server = cluster.new_server(0)
    getattr(api.checked, ending)(server)
    with refused("stopped", code=Code.FAILED_PRECONDITION):
        api.checked.TF_ServerStart(server)
    assert _is_listening(cluster.jobs["worker"][0])
    api.TF_DeleteServer(server)
    assert not _is_listening(cluster.jobs["worker"][0])


def test_running_server_is_deleted(api: Api, cluster: Cluster) -> None:
    """TF_DeleteServer stops a running server, as its header says."""
    cluster.assign(0)
    server = cluster.new_server(0)
    api.checked.TF_ServerStart(server)
    api.TF_DeleteServer(server)
    assert not _is_listening(cluster.jobs["worker"][0])


def test_unlisted_task_is_refused(cluster: Cluster) -> None:
    """TF_NewServer refuses a task or a job that its cluster does not have."""
    cluster.assign(0)
    for task, job in [(5, "worker"), (0, "unlisted")]:
        with refused(job, code=None):
            cluster.new_server(task, job)


@pytest.mark.usefixtures("cluster")  # it binds to every interface for a moment
def test_picked_ports_are_free(api: Api) -> None:
    """TF_PickUnusedPortOrDie gives a different port each time, and each can be bound."""
    ports = {api.TF_PickUnusedPortOrDie() for _ in range(3)}
    assert len(ports) == 3
    for port in ports:
        with socket.create_server((HOST, port)) as listener:
            assert listener.getsockname()[1] == port


def _is_listening(address: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, int(address.rpartition(":")[2]))) == 0
