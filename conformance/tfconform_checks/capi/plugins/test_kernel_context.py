"""kernels.h: what a kernel can do and learn while it computes."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from tfconform.binding import (
    Api,
    Array,
    Buffer,
    CData,
    Code,
    Context,
    DType,
    Graph,
    Session,
    Status,
    Tensor,
    fetch_message,
    ffi,
    protos,
    schema,
)
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import cpu_config, cpu_session, unary_function
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.plugins.authoring import (
    MOMENT,
    Kernel,
    define_kernel,
    failure,
    fill,
    returned_tensor,
    viewed,
)
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.expect import refused

schema.define("message PluginResourceHandle { string device = 1; string container = 2; string name = 3; }")

CPU = "/job:localhost/replica:0/task:0/device:CPU"
VALUES = [np.array(values, np.float32) for values in ([3], [], [[1, 2, 3], [4, 5, 6]])]
tensors = Scenarios[Context]()
surroundings = Scenarios[Api]()


@pytest.mark.isolated
@pytest.mark.upstream(
    "kernels_test.TestInputAndOutputCount",
    "kernels_test.TestAllocateOutputSizeOne",
    "kernels_test.TestAllocateEmptyOutput",
    "kernels_test.TestAllocateOutputSize2x3",
    "kernels_test.TestAllocateTempSizeOne",
    "kernels_test.TestAllocateTempEmpty",
    "kernels_test.TestAllocateTempSize2x3",
    "kernels_test.TestForwardInputOrAllocateOutput",
)
def test_inputs_and_outputs(eager: Context, findings: Findings) -> None:
    """A plug-in's kernel reads its inputs, and allocates, forwards or sets its outputs."""
    tensors.run(findings, eager)


@pytest.mark.isolated
@pytest.mark.upstream("kernels_test.TestGetKernelInfo", "kernels_test.TestStream")
def test_surroundings(api: Api, findings: Findings) -> None:
    """A plug-in's kernel learns the truth about its node, device, step and session."""
    surroundings.run(findings, api)


@tensors
def inputs_pass_to_outputs(eager: Context) -> None:
    api = eager.api

    def compute(kernel: Kernel) -> None:
        assert (api.TF_NumInputs(kernel), api.TF_NumOutputs(kernel)) == (3, 2)
        assert [api.TF_ExpectedOutputDataType(kernel, index) for index in (0, 1)] == [
            DType.string,
            DType.uint8,
        ]
        for index in (-1, 3):
            with refused(code=Code.OUT_OF_RANGE):
                kernel.input(index)
        for index in (-1, 2, 24):
            with refused(code=Code.OUT_OF_RANGE):
                kernel.set_output(index, 0)
        api.checked.TF_SetOutput(kernel, 0, kernel.input(2))
        api.checked.TF_SetOutput(kernel, 1, kernel.input(0))

    op = define_kernel(api, compute, ["a: uint8", "b: double", "c: string"], ["d: string", "e: uint8"])
    words, numbers = np.array([b"one", b"two"], object), np.array([[1, 2]], np.uint8)
    for output, expected in zip(eager.execute(op, numbers, 0.5, words), (words, numbers), strict=True):
        same(output, expected)


@tensors
def input_types_are_reported(eager: Context) -> None:
    api, seen = eager.api, list[int]()
    op = define_kernel(
        api,
        lambda kernel: seen.extend(api.TF_InputDatatype(kernel, i) for i in (0, 1)),
        ["a: uint8", "b: double"],
    )
    eager.execute(op, np.uint8(1), 0.5)
    assert seen == [DType.uint8, DType.float64]


@tensors
def inputs_are_found_by_name(eager: Context) -> None:
    api = eager.api

    def compute(kernel: Kernel) -> None:
        with refused("absent"):
            returned_tensor(api, api.checked.TF_GetInputByName, kernel, "absent")
        api.checked.TF_SetOutput(kernel, 0, returned_tensor(api, api.checked.TF_GetInputByName, kernel, "b"))

    same(
        eager.run(define_kernel(api, compute, ["a: double", "b: double"], ["c: double"]), 1.0, 2.0),
        np.array(2.0),
    )


@tensors
def a_list_input_has_a_range(eager: Context) -> None:
    api, ranges = eager.api, {}

    def compute(kernel: Kernel) -> None:
        for name in ("b", "c", "absent"):
            with Status(api) as status:
                span: CData = ffi.new("TF_InputRange_Args *", {"status": status.ptr})
                span.struct_size = ffi.sizeof(span[0])
                api.TF_InputRange(kernel, name, span)
                ranges[name] = (span.start, span.stop) if status.code is Code.OK else status.code

    op = define_kernel(api, compute, ["a: double", "b: double", "c: N * double"], attrs=["N: int"])
    eager.execute(op, 1.0, 2.0, [3.0, 4.0, 5.0])
    assert ranges == {"b": (1, 2), "c": (2, 5), "absent": Code.INVALID_ARGUMENT}


@tensors
def an_allocated_output_is_the_result(eager: Context) -> None:
    _assert_gives_values(
        eager, lambda kernel, index, values: fill(_allocate_output(kernel, index, values), values)
    )


@tensors
def an_output_can_be_fetched_and_changed(eager: Context) -> None:
    api = eager.api

    def produce(kernel: Kernel, index: int, values: Array) -> None:
        fill(_allocate_output(kernel, index, values), -values)
        fill(Tensor(api, api.checked.TF_GetMutableOutput(kernel, index)), values)
        with refused(code=Code.OUT_OF_RANGE):
            api.checked.TF_GetMutableOutput(kernel, len(VALUES))

    _assert_gives_values(eager, produce)


@tensors
def a_temporary_can_become_the_result(eager: Context) -> None:
    api = eager.api

    def produce(kernel: Kernel, index: int, values: Array) -> None:
        attributes: CData = ffi.new("TF_AllocatorAttributes *", {"on_host": index % 2})
        arguments = (kernel, DType.float32, values.shape, values.ndim, attributes)
        with refused("struct"):
            api.checked.TF_AllocateTemp(*arguments)
        attributes.struct_size = ffi.sizeof(attributes[0])
        temporary = Tensor(api, api.checked.TF_AllocateTemp(*arguments))
        fill(temporary, values)
        api.checked.TF_SetOutput(kernel, index, temporary)

    _assert_gives_values(eager, produce)


@tensors
def only_an_unshared_input_is_forwarded(eager: Context) -> None:
    api, graph, forwarded = eager.api, Graph(eager.api), ffi.new("int *", 9)

    def compute(kernel: Kernel) -> None:
        output = Tensor(api, api.checked.TF_ForwardInputOrAllocateOutput(kernel, [0], 1, 0, [], 0, forwarded))
        if forwarded[0] < 0:
            fill(output, np.array(7, np.float32))

    op = define_kernel(api, compute, ["x: float"], ["y: float"])
    shared = eager.handle(np.float32(3))
    assert (eager.run(op, shared).numpy().item(), forwarded[0], shared.numpy().item()) == (7, -1, 3)
    (result,) = cpu_session(graph).run([graph.op(op, graph.op("Neg", np.float32(3)))])
    assert (result.item(), forwarded[0]) == (-3, 0)


@tensors
def an_output_that_the_op_lacks_is_not_allocated(eager: Context) -> None:
    def compute(kernel: Kernel) -> None:
        with refused(code=None):
            _allocate_output(kernel, 0, VALUES[0])
        with refused(code=None):
            eager.api.checked.TF_ForwardInputOrAllocateOutput(kernel, [], 0, 0, [], 0, None)

    eager.execute(define_kernel(eager.api, compute))


def _allocate_output(kernel: Kernel, index: int, values: Array) -> Tensor:
    layout = (DType.float32, values.shape, values.ndim, values.nbytes)
    return Tensor(kernel.api, kernel.api.checked.TF_AllocateOutput(kernel, index, *layout))


def _assert_gives_values(eager: Context, produce: Callable[[Kernel, int, Array], None]) -> None:
    def compute(kernel: Kernel) -> None:
        for index, values in enumerate(VALUES):
            produce(kernel, index, values)

    op = define_kernel(eager.api, compute, outputs=[f"y{index}: float" for index in range(len(VALUES))])
    for output, expected in zip(eager.execute(op), VALUES, strict=True):
        same(output, expected)


class Observer:
    """An op that passes its input on, and keeps what `observe` makes of each run of its kernel."""

    def __init__(self, api: Api, observe: Callable[[Kernel], Any]) -> None:
        self.seen: list[Any] = []
        self.graph = Graph(api)

        def compute(kernel: Kernel) -> None:
            self.seen.append(observe(kernel))
            api.checked.TF_SetOutput(kernel, 0, kernel.input(0))

        self.op = define_kernel(api, compute, ["x: T"], ["y: T"], ["T: type"])

    def run(self, source: Any = 1.0, config: Any = None, **options: Any) -> Any:
        """What it saw in one run of a new node, in a new session."""
        output = self.graph.op(self.op, source, **options)
        Session(self.graph, config or cpu_config()).run([], targets=[output.operation])
        return self.seen.pop()


@surroundings
def the_node_and_its_inputs_are_named(api: Api) -> None:
    def observe(kernel: Kernel) -> list[str]:
        inputs = [api.TF_GetOpKernelRequestedInput(kernel, index) for index in (0, 1)]
        return [viewed(view) for view in (api.TF_GetOpKernelName(kernel), *inputs)]

    observer = Observer(api, observe)
    _, second = observer.graph.add("Unpack", [1.0, 2.0], num=2, name="pair").outputs
    before = observer.graph.add("NoOp", name="before")
    assert observer.run(second, name="scope/node", after=[before]) == ["scope/node", "pair:1", "^before"]


@surroundings
def the_device_is_named(api: Api) -> None:
    observer = Observer(api, lambda kernel: viewed(api.TF_GetDeviceName(kernel)))
    assert observer.run(device=f"{CPU}:1") == f"{CPU}:1"


@surroundings
def the_device_is_numbered(api: Api) -> None:
    observer = Observer(api, api.TF_GetDeviceId)
    assert [observer.run(device=f"{CPU}:{number}") for number in (0, 1)] == [0, 1]


@surroundings
def the_default_container_is_the_job(api: Api) -> None:
    observer = Observer(api, lambda kernel: viewed(api.TF_GetResourceMgrDefaultContainerName(kernel)))
    assert observer.run() == "localhost"


@surroundings
def a_cpu_has_no_stream(api: Api) -> None:
    status = Status(api)
    assert not Observer(api, lambda kernel: api.TF_GetStream(kernel, status)).run()
    assert status.code is Code.FAILED_PRECONDITION


@surroundings
def each_run_is_a_step_of_its_own(api: Api) -> None:
    observer = Observer(api, lambda kernel: (api.TF_StepId(kernel), api.TF_GetStepId(kernel)))
    graph = observer.graph
    twice, session = graph.op(observer.op, graph.op(observer.op, 1.0)), cpu_session(graph)
    session.run([twice])
    session.run([twice])
    (first, _), *_, (last, _) = observer.seen
    assert first != last
    assert observer.seen == [(first, first)] * 2 + [(last, last)] * 2


@surroundings
def a_loop_has_a_frame_and_iterations(api: Api) -> None:
    observer = Observer(api, lambda kernel: (api.TF_GetFrameId(kernel), api.TF_GetIterId(kernel)))
    graph = observer.graph
    value = graph.op(observer.op, 1.0)
    for step, attrs in [("Enter", {"frame_name": "loop"}), ("NextIteration", {}), ("NextIteration", {})]:
        value = graph.op(observer.op, graph.op(step, value, **attrs))
    cpu_session(graph).run([graph.op("Exit", value)])
    frame = observer.seen[-1][0]
    assert frame != 0
    assert observer.seen == [(0, 0), (frame, 0), (frame, 1), (frame, 2)]


@surroundings
def the_graph_version_is_reported(api: Api) -> None:
    observer = Observer(api, api.TF_GetGraphDefVersion)
    assert observer.run() == observer.graph.definition.versions.producer


@surroundings
def the_configuration_is_serialised(api: Api) -> None:
    getter, config = api.checked.TF_GetSerializedConfigProto, cpu_config()
    config.operation_timeout_in_ms = 987_654
    observer = Observer(api, lambda kernel: fetch_message(api, protos.ConfigProto, getter, kernel))
    assert observer.run(config=config).operation_timeout_in_ms == config.operation_timeout_in_ms


@surroundings
def the_functions_are_serialised(api: Api) -> None:
    getter, library = api.checked.TF_GetSerializedFunctionDefLibrary, schema.message("FunctionDefLibrary")
    observer = Observer(api, lambda kernel: fetch_message(api, library, getter, kernel))
    observer.graph.add_function(unary_function(api, "negate", dtype=np.float64))
    functions = observer.run(observer.graph.op("negate", 1.0)).function
    assert [function.signature.name for function in functions] == ["negate"]


@surroundings
def a_resource_handle_is_serialised(api: Api) -> None:
    getter, message = api.checked.TF_GetSerializedResourceHandleProto, schema.message("PluginResourceHandle")
    observer = Observer(api, lambda kernel: fetch_message(api, message, getter, kernel, 0))
    attrs = {"dtype": np.float32, "shape": (), "container": "box", "shared_name": "weight"}
    handle = observer.run(observer.graph.op("VarHandleOp", device=f"{CPU}:1", **attrs))
    assert (handle.device, handle.container, handle.name) == (f"{CPU}:1", "box", "weight")


@surroundings
def nothing_is_serialised_over_a_full_buffer(api: Api) -> None:
    def attempt(kernel: Kernel) -> None:
        for subject, index in [
            ("ConfigProto", ()),
            ("FunctionDefLibrary", ()),
            ("ResourceHandleProto", (0,)),
        ]:
            with refused():
                getattr(api.checked, f"TF_GetSerialized{subject}")(kernel, *index, Buffer.of(api, b"in use"))

    observer = Observer(api, attempt)
    observer.run(observer.graph.op("VarHandleOp", dtype=np.float32, shape=()))


@surroundings
def aborting_the_rendezvous_fails_the_step(api: Api) -> None:
    def abort(kernel: Kernel) -> None:
        rendezvous = api.TF_GetRendezvous(kernel)
        with failure(api, Code.DATA_LOSS, "the link is down") as reason:
            rendezvous.start_abort_func(rendezvous.rendezvous, reason.ptr)

    observer = Observer(api, abort)
    graph = observer.graph
    received = graph.op("Neg", graph.op(observer.op, 1.0, device=f"{CPU}:0"), device=f"{CPU}:1")
    with refused("the link is down", code=Code.DATA_LOSS):
        cpu_session(graph).run([received])


@surroundings
def a_step_waits_for_deferred_work(api: Api) -> None:
    api.require("TF_IncNumDeferredOps", "TF_DecNumDeferredOps")
    begun = threading.Event()

    def begin(kernel: Kernel) -> None:
        api.TF_IncNumDeferredOps(kernel)
        begun.set()

    begins, ends = Observer(api, begin), Observer(api, api.TF_DecNumDeferredOps)
    graph = begins.graph
    unfinished = graph.op(begins.op, 1.0)
    session = cpu_session(graph)
    assert session.run([graph.op(ends.op, unfinished)]) == [1.0]

    begun.clear()
    endless = threading.Thread(target=session.run, args=([unfinished],), daemon=True)
    endless.start()
    begun.wait()
    endless.join(MOMENT)
    assert endless.is_alive(), "the step ended while work that a kernel had deferred was outstanding"
