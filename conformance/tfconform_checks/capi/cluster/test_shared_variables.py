"""Variables that two contexts share on one worker."""

import numpy as np
import pytest

from tfconform.binding import Api, Context, sized
from tfconform_checks.capi.cluster.network import unused_address
from tfconform_checks.capi.cluster.servers import NEEDS_SERVERS, TIMEOUT_MS, Cluster, call_in_any_release, cpu
from tfconform_checks.capi.expect import case, same
from tfconform_checks.capi.variables import new_variable, read

pytestmark = NEEDS_SERVERS

VALUE = np.float32(1.2)
UPSTREAM = "eager/c_api_test"


@pytest.mark.upstream(f"{UPSTREAM}.ShareVariableAcrossContextsWorks")
def test_shared_by_name(cluster: Cluster) -> None:
    """A variable that one client makes on a worker is read by another, under its name."""
    cluster.start(1, 2)
    with _client(cluster) as writer, _client(cluster) as reader:
        assert cpu(1) in set(writer.devices) & set(reader.devices)
        _write(writer)
        _assert_reads(reader)


@pytest.mark.parametrize(
    "limited",
    [
        case("no_limit", False, covers=f"{UPSTREAM}.ShareVariableAcrossContextsAfterUpdateContextWorks"),
        case(
            "time_limit",
            True,
            covers="eager/c_api_experimental_test.ShareVariableAcrossContextsAfterUpdateContextWorksWithTimeout",
        ),
    ],
)
def test_survives_an_update(api: Api, cluster: Cluster, limited: bool) -> None:
    """A shared variable is still there after another worker is replaced and both clients are updated."""
    suffix, limit = ("WithTimeout", [TIMEOUT_MS]) if limited else ("", [])
    cluster.start(1, 2)
    clients = [(cluster.new_context(), unused_address()) for _ in range(2)]

    def tell_clients(verb: str) -> None:
        for client, address in clients:
            cluster.jobs["client"] = {0: address}
            definition = sized(cluster.definition(0, "client"))
            call_in_any_release(api, f"TFE_Context{verb}ServerDef{suffix}", client, 0, *definition, *limit)

    (writer, _), (reader, _) = clients
    tell_clients("Set")
    _write(writer)
    cluster.start(2)
    tell_clients("Update")
    _assert_reads(reader)
    same(read(new_variable(reader, 5, cpu(2))), np.float32(5))


@pytest.mark.parametrize(
    "writer_knows_all",
    [
        case("partial_writer", False, covers=f"{UPSTREAM}.SingleHostServerDefV1Works"),
        case("partial_reader", True, covers=f"{UPSTREAM}.SingleHostServerDefV2Works"),
    ],
)
def test_partial_definitions(cluster: Cluster, writer_knows_all: bool) -> None:
    """Workers that know only themselves serve a client that knows one of them, and one that knows all."""
    workers = {}
    for task in (0, 1):
        cluster.jobs.clear()
        cluster.assign(0, "client")
        cluster.start(task)
        workers.update(cluster.jobs["worker"])

    def client(knows_all: bool) -> Context:
        cluster.jobs["worker"] = workers if knows_all else {1: workers[1]}
        return _client(cluster)

    with client(writer_knows_all) as writer:
        _write(writer)
        with client(not writer_knows_all) as reader:
            _assert_reads(reader)


def _client(cluster: Cluster) -> Context:
    cluster.assign(0, "client")
    return cluster.connect(cluster.new_context(), job="client")


def _write(context: Context) -> None:
    new_variable(context, VALUE, cpu(1), "shared")
    context.api.checked.TFE_ContextAsyncWait(context)


def _assert_reads(context: Context) -> None:
    same(read(new_variable(context, device=cpu(1), name="shared")), VALUE)
