"""Sessions: running, growing, partial runs, devices and options."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

from tfconform.binding import (
    Api,
    Buffer,
    Code,
    DType,
    Graph,
    Output,
    Owned,
    Session,
    Tensor,
    protos,
    sized,
    text,
)
from tfconform.binding.objects import device_names
from tfconform.binding.session import session_options
from tfconform_checks.capi.building import MATRIX, cpu_session, owned
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, same
from tfconform_checks.capi.sessions import NamedSession, PartialRun
from tfconform_checks.expect import refused

CPUS = [f"/job:localhost/replica:0/task:0/device:CPU:{number}" for number in (0, 1)]
FULL_TRACE = 3


@pytest.fixture
def session(graph: Graph) -> Iterator[Session]:
    """A session whose graph is still empty."""
    with cpu_session(graph) as made:
        yield made


@pytest.fixture
def sums(graph: Graph) -> list[Output]:
    """a, b, a + 2 and (a + 2) + b."""
    a, b = (graph.placeholder(np.int32, name=name) for name in "ab")
    plus_two = graph.op("AddV2", a, np.int32(2), name="plus_two")
    return [a, b, plus_two, graph.op("AddV2", plus_two, b, name="total")]


@pytest.mark.upstream("c_api_test.Session", "c_api_test.SessionOptions", "c_api_test.Session_Min_CPU")
def test_runs_a_growing_graph(api: Api, graph: Graph, sums: list[Output]) -> None:
    """A session with default options runs its graph, and nodes that are added later too."""
    a, _, plus_two, _ = sums
    with owned(api, "TF_SessionOptions") as defaults:
        session = Session(graph, ptr=api.checked.TF_NewSession(graph, defaults))
    same(session.run([plus_two], {a: np.int32(3)})[0], np.int32(5))
    least = graph.op("Min", plus_two, np.int32(0))
    same(session.run([least], {a: np.array([3, 2, 5], np.int32)})[0], np.int32(4))


def test_feeds_and_fetches(session: Session, sums: list[Output]) -> None:
    """Results come in the order asked for, and feeding an inner output cuts off what precedes it."""
    a, b, plus_two, total = sums
    assert session.run([total, plus_two, total], {b: np.int32(10), a: np.int32(1)}) == [13, 3, 13]
    assert session.run([total], {plus_two: np.int32(100), b: np.int32(1)}) == [101]


def test_targets_and_state(graph: Graph, session: Session) -> None:
    """A target runs for its effect, and a variable lasts between runs of its own session only."""
    variable = graph.op("VarHandleOp", dtype=np.float32, shape=(), shared_name="v")
    value = graph.op("ReadVariableOp", variable, dtype=np.float32)
    session.run([], targets=[graph.add("AssignVariableOp", variable, np.float32(1))])
    session.run([], targets=[graph.add("AssignAddVariableOp", variable, np.float32(2))])
    assert session.run([value]) == [3]
    with refused("Could not find variable", code=None):
        cpu_session(graph).run([value])


def test_recovers_from_errors(session: Session, sums: list[Output]) -> None:
    """A missing feed and a failing kernel each give a status that names the node, and the session goes on."""
    a, b, _, total = sums
    with refused("must feed", "'b'"):
        session.run([total], {a: np.int32(1)})
    with refused("Incompatible shapes", "total"):
        session.run([total], {a: np.array([1, 2], np.int32), b: np.array([1, 2, 3], np.int32)})
    assert session.run([total], {a: np.int32(1), b: np.int32(1)}) == [4]


def test_feed_of_another_type(session: Session, sums: list[Output]) -> None:
    """A feed of the wrong type is refused."""
    with refused("int32", "float"):
        session.run([sums[2]], {sums[0]: np.float32(1)})


def test_closed(api: Api, graph: Graph, session: Session) -> None:
    """A closed session refuses to run."""
    one = graph.constant(1)
    api.checked.TF_CloseSession(session)
    with refused("closed", code=Code.CANCELLED):
        session.run([one])


def test_outlives_its_graph(api: Api, graph: Graph, session: Session) -> None:
    """A graph that is deleted lasts until its last session is."""
    negated = graph.op("Neg", MATRIX)
    api.TF_DeleteGraph(graph.release())
    same(session.run([negated])[0], -MATRIX)


def test_placement_and_trace(api: Api, graph: Graph, session: Session) -> None:
    """Nodes run on the devices that they ask for, as the metadata of a traced run shows."""
    first = graph.op("Neg", MATRIX, name="first", device="/device:CPU:0")
    second = graph.op("Square", first, name="second", device="/device:CPU:1")
    with Buffer(api) as metadata:
        traced = Buffer.of(api, protos.RunOptions(trace_level=FULL_TRACE))
        same(session.run([second], options=traced, metadata=metadata)[0], MATRIX**2)
        devices = metadata.parse(protos.RunMetadata).step_stats.dev_stats
    ran = {(each.node_name, device.device) for device in devices for each in device.node_stats}
    assert ran >= {("first", CPUS[0]), ("second", CPUS[1])}


def test_absent_device(graph: Graph, session: Session) -> None:
    """A node on a device that does not exist is refused."""
    with refused("CPU:7"):
        session.run([graph.op("Neg", MATRIX, device="/device:CPU:7")])


def queue_of(graph: Graph) -> Output:
    return graph.op("FIFOQueueV2", component_types=[DType.float32])


def test_deadline(api: Api, graph: Graph, session: Session) -> None:
    """A run that would wait for ever ends at its deadline."""
    never = graph.op("QueueDequeueV2", queue_of(graph), component_types=[DType.float32])
    with refused(code=Code.DEADLINE_EXCEEDED):
        session.run([never], options=Buffer.of(api, protos.RunOptions(timeout_in_ms=1)))


def test_named_queues(api: Api, graph: Graph, session: Session) -> None:
    """Tensors pass in order through the queue nodes of a number, and an unknown number is refused."""
    queue, fed = queue_of(graph), graph.placeholder(np.float32, name="arg_tensor_enqueue_4")
    graph.add("QueueEnqueueV2", queue, [fed], name="fifo_queue_enqueue_4")
    graph.add("QueueDequeueV2", queue, component_types=[DType.float32], name="fifo_queue_dequeue_4")
    for value in (MATRIX, -MATRIX):
        api.checked.TF_EnqueueNamedTensor(session, 4, Tensor.of(api, value))
    assert session.run([graph.op("QueueSizeV2", queue)]) == [2]
    for value in (MATRIX, -MATRIX):
        same(Tensor(api, api.checked.TF_DequeueNamedTensor(session, 4)), value)
    with refused("enqueue", code=None):
        api.checked.TF_EnqueueNamedTensor(session, 5, Tensor.of(api, MATRIX))
    with refused("dequeue", code=None):
        api.checked.TF_DequeueNamedTensor(session, 5)


@pytest.fixture(params=["current", "deprecated"])
def either(
    api: Api, graph: Graph, sums: list[Output], request: pytest.FixtureRequest
) -> tuple[Any, list[Any]]:
    """A session of each kind over `sums`, and those outputs as it refers to them."""
    if request.param == "current":
        return cpu_session(graph), sums
    session = NamedSession(api)
    session.extend(graph.definition)
    return session, [f"{each.operation.name}:0" for each in sums]


@pytest.mark.upstream("c_api_test.SessionPRun")
def test_partial_run(either: tuple[Any, list[Any]]) -> None:
    """A partial run takes its feeds and gives its fetches in steps, and keeps what it has computed."""
    session, (a, b, plus_two, total) = either
    with PartialRun(session, [a, b], [plus_two, total]) as run:
        assert run.step([plus_two], {a: np.int32(1)}) == [3]
        assert run.step([total], {b: np.int32(4)}) == [7]


def test_partial_run_mistakes(either: tuple[Any, list[Any]]) -> None:
    """A partial run refuses a feed that is declared twice, given twice, or not yet given."""
    session, (a, b, plus_two, total) = either
    with refused():
        PartialRun(session, [a, a], [plus_two])
    with PartialRun(session, [a, b], [plus_two, total]) as run:
        with refused("can't be computed"):
            run.step([total], {a: np.int32(1)})
        run.step([plus_two], {a: np.int32(1)})
        with refused("already been fed"):
            run.step([total], {a: np.int32(1), b: np.int32(4)})
        assert run.step([total], {b: np.int32(4)}) == [7]


@pytest.mark.upstream("c_api_test.DeprecatedSession")
def test_deprecated_session(api: Api, graph: Graph, sums: list[Output]) -> None:
    """The older session runs by name, between being given a graph and being closed."""
    with NamedSession(api) as session:
        with refused("Session was not created with a graph", code=None):
            session.run([], {})
        with refused():
            session.extend(MALFORMED_MESSAGE)
        session.extend(graph.definition)
        assert session.run(["total:0", "plus_two:0"], {"a:0": np.int32(1), "b:0": np.int32(4)}) == [7, 3]
        assert device_names(api, api.checked.TF_DeprecatedSessionListDevices(session)) == CPUS
        api.checked.TF_CloseDeprecatedSession(session)
        with refused("closed", code=Code.CANCELLED):
            session.run(["plus_two:0"], {"a:0": np.int32(1)})


@pytest.mark.isolated
def test_reset(api: Api, graph: Graph, session: Session) -> None:
    """TF_Reset closes the sessions of its target."""
    one = graph.constant(1)
    assert session.run([one]) == [1]
    api.checked.TF_Reset(session_options(api), None, 0)
    with refused("closed", code=Code.CANCELLED):
        session.run([one])


def test_unknown_target(api: Api, graph: Graph) -> None:
    """A target that no kind of session serves is refused."""
    settings = session_options(api)
    api.TF_SetTarget(settings, "no-such-runtime")
    with refused("no-such-runtime", code=Code.NOT_FOUND):
        api.checked.TF_NewSession(graph, settings)
    with refused("no-such-runtime", code=Code.NOT_FOUND):
        api.checked.TF_NewDeprecatedSession(settings)
    with refused("no-such-runtime", code=Code.NOT_FOUND):
        api.checked.TF_Reset(settings, None, 0)


def test_malformed_options(api: Api, graph: Graph, session: Session) -> None:
    """Bytes that are no ConfigProto, or no RunOptions, are refused."""
    with refused():
        api.checked.TF_SetConfig(owned(api, "TF_SessionOptions"), *sized(MALFORMED_MESSAGE))
    with refused():
        session.run([graph.constant(1)], options=Buffer.of(api, MALFORMED_MESSAGE))


def test_device_list(api: Api, session: Session) -> None:
    """A device list has the configured devices, each with its type, memory and own incarnation."""
    assert session.devices == CPUS
    checked = api.checked
    with Owned(api, checked.TF_SessionListDevices(session), api.TF_DeleteDeviceList) as devices:
        assert [text(checked.TF_DeviceListType(devices, index)) for index in (0, 1)] == ["CPU", "CPU"]
        memory = checked.TF_DeviceListMemoryBytes(devices, 0)
        assert memory > 0
        assert memory % 2**20 == 0, "a CPU device states a nominal limit, in whole MiB"
        assert len({0, *(checked.TF_DeviceListIncarnation(devices, index) for index in (0, 1))}) == 3
        for query in ("Name", "Type", "MemoryBytes", "Incarnation"):
            for index in (-1, 2):
                with refused():
                    getattr(checked, f"TF_DeviceList{query}")(devices, index)


def test_ready_made_options(api: Api) -> None:
    """TF_CreateConfig and TF_CreateRunOptions give the messages that their arguments describe."""
    for flag in (False, True):
        config = Buffer(api, api.TF_CreateConfig(False, flag, 3)).parse(protos.ConfigProto)
        assert (config.gpu_options.allow_growth, config.device_count["CPU"]) == (flag, 3)
        assert config.graph_options.optimizer_options.global_jit_level == -1
        assert (
            Buffer(api, api.TF_CreateRunOptions(flag)).parse(protos.RunOptions).trace_level
            == flag * FULL_TRACE
        )
