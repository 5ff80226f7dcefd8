"""What the cluster functions do in one process that opens no port."""

import numpy as np
import pytest
from google.protobuf import text_format

from tfconform.binding import Api, Buffer, Code, Context, DType, sized
from tfconform.worker.checking import Findings
from tfconform_checks.capi.cluster.programs import add_packed_sum, all_reduce, pack
from tfconform_checks.capi.cluster.servers import ServerDef, call_in_any_release, task_name
from tfconform_checks.capi.custom_devices.parallel import CPU0, CPU1
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, same
from tfconform_checks.capi.plugins.authoring import report_failure
from tfconform_checks.capi.variables import new_variable
from tfconform_checks.expect import refused


@pytest.mark.upstream("c_api_experimental_test.GetServerDefTest")
def test_definition_from_text(api: Api) -> None:
    """TFE_GetServerDef turns text into the same message, and refuses text that is cut short."""
    job = {"name": "worker", "tasks": {0: "localhost:1", 1: "localhost:2"}}
    definition = ServerDef(cluster={"job": [job]}, job_name="worker", task_index=1, protocol="grpc")
    written = text_format.MessageToString(definition)
    assert Buffer(api, api.checked.TFE_GetServerDef(written)).parse(ServerDef) == definition
    with refused("Invalid text proto for ServerDef", code=None) as refusal:
        api.checked.TFE_GetServerDef(written[: written.index("}")])
    assert not refusal.returned


def test_malformed_definition_is_refused(api: Api, eager: Context, findings: Findings) -> None:
    """Each function that takes a server definition refuses bytes that are not one."""
    malformed = sized(MALFORMED_MESSAGE)
    on_context = (eager, 0, *malformed)
    calls = {
        "TF_NewServer": malformed,
        "TFE_EnableCollectiveOps": (eager, *malformed),
        "TFE_InitializeLocalOnlyContext": on_context,
        "TFE_ContextSetServerDef": on_context,
        "TFE_ContextSetServerDefWithTimeout": (*on_context, 1),
        "TFE_ContextSetServerDefWithTimeoutAndRetries": (*on_context, 1, 0),
        "TFE_ContextUpdateServerDef": on_context,
        "TFE_ContextUpdateServerDefWithTimeout": (*on_context, 1),
    }
    for case in findings.sweep(list(calls)):
        with case as function, refused("ServerDef"):
            call_in_any_release(api, function, *calls[function])


def test_unknown_protocol_is_refused(api: Api) -> None:
    """TF_NewServer refuses a protocol that nothing implements."""
    with refused("unheard_of", code=Code.NOT_FOUND) as refusal:
        api.checked.TF_NewServer(*sized(ServerDef(protocol="unheard_of")))
    assert not refusal.returned


def test_local_context_has_no_id_or_peer(api: Api, eager: Context) -> None:
    """A context that has joined no cluster has the id 0, and calls no peer healthy."""
    assert api.TFE_GetContextId(eager) == 0
    with refused(code=None):
        api.checked.TFE_CollectiveOpsCheckPeerHealth(eager, task_name(1), 1)


@pytest.mark.thorough
def test_cluster_is_needed(api: Api, eager: Context, findings: Findings) -> None:
    """Updating a context that has joined no cluster, or asking it about a worker, gives a status."""
    calls = {
        "TFE_ContextUpdateServerDef": (0, *sized(ServerDef(protocol="unheard_of"))),
        "TFE_ContextCheckAlive": (task_name(1),),
    }
    for case in findings.sweep(list(calls)):
        with case as function, refused(code=None):
            getattr(api.checked, function)(eager, *calls[function])


def test_coordination_needs_its_service(api: Api, eager: Context, findings: Findings) -> None:
    """With no coordination service, each function that needs one says so."""
    calls = {
        "TFE_InsertConfigKeyValue": ("key", "value"),
        "TFE_GetConfigKeyValue": ("key", 1, Buffer(api)),
        "TFE_DeleteConfigKeyValue": ("key",),
        "TFE_ReportErrorToCluster": (Code.INTERNAL, "an error"),
        "TFE_GetTaskStates": (Buffer(api), None),
        "TFE_WaitAtBarrier": ("barrier", 1),
    }
    for case in findings.sweep(list(calls)):
        with case as function, refused("not enabled", code=Code.FAILED_PRECONDITION):
            getattr(api.checked, function)(eager, *calls[function])


def test_aborted_collectives(api: Api, eager: Context) -> None:
    """After TFE_AbortCollectiveOps, a collective fails with that error instead of waiting for its group."""
    report_failure(api, api.TFE_AbortCollectiveOps, eager, Code.UNAVAILABLE, "a peer has gone")
    with refused("a peer has gone", code=Code.UNAVAILABLE):
        all_reduce(eager.run, np.float32(1), device=CPU0, timeout_seconds=5.0)


def test_packed_variables(eager: Context) -> None:
    """Variables on two devices pack into one handle, which a function reads on each device."""
    variables = [new_variable(eager, value, device) for value, device in [(1, CPU0), (20, CPU1)]]
    packed = pack(eager, variables)
    assert (packed.dtype, packed.shape) == (DType.resource, ())
    same(eager.run(add_packed_sum(eager, [CPU0, CPU1]), packed), np.float32(21))
