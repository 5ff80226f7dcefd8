"""Each kind of object gives back its memory. A cycle makes one, uses it and deletes it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pytest

from tfconform.binding import (
    Api,
    Buffer,
    Context,
    DType,
    Function,
    Graph,
    Output,
    Session,
    StatusError,
    Tensor,
    ffi,
    protos,
)
from tfconform_checks.capi.building import MATRIX, cpu_session, owned, unary_function
from tfconform_checks.capi.checkpoints import write_checkpoint
from tfconform_checks.capi.expect import case
from tfconform_checks.capi.leaks import assert_no_leak, heap_gauge
from tfconform_checks.capi.loops import Loop, catch_up_loop
from tfconform_checks.capi.metrics import LABEL_COUNTS, Metric, exponential_buckets
from tfconform_checks.capi.sessions import NamedSession, PartialRun
from tfconform_checks.capi.unified import Immediate, Tracing

LONG_TEXT = b"too long to be stored in place" * 4


@dataclass
class Bench:
    """What lasts through all cycles, made when one first asks for it."""

    api: Api
    request: pytest.FixtureRequest

    @cached_property
    def eager(self) -> Context:
        context: Context = self.request.getfixturevalue("eager")
        return context

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.api)

    @cached_property
    def negation(self) -> tuple[Output, Output]:
        fed = self.graph.placeholder(np.float32)
        return fed, self.graph.op("Neg", fed)

    @cached_property
    def session(self) -> Session:
        return cpu_session(self.graph)

    @cached_property
    def function(self) -> Function:
        return unary_function(self.api, "f")

    @cached_property
    def immediate(self) -> Immediate:
        return Immediate(self.api)

    @cached_property
    def checkpoint(self) -> str:
        folder: Path = self.request.getfixturevalue("tmp_path")
        return write_checkpoint(folder / "checkpoint", {"matrix": MATRIX})


Cycle: TypeAlias = Callable[[Bench], object]  # what it returns is dropped, and so deleted


class Kind(NamedTuple):
    cycle: Cycle
    cycles: int = 32
    least_bytes: int = 8


def with_threads(cycle: Cycle, least_bytes: int = 512) -> Kind:
    """For slow, large objects whose threads free memory a little later."""
    return Kind(cycle, 4, least_bytes)


def plain(kind: str, *arguments: Any) -> Kind:
    return Kind(lambda bench: owned(bench.api, kind, *arguments))


def metric(family: str, labels: int) -> Kind:
    return Kind(lambda bench: Metric(bench.api, family, labels).cell(*["label"] * labels), 16, 32)


def heap_string(bench: Bench) -> None:
    string = ffi.new("TF_TString *")
    bench.api.TF_StringInit(string)
    bench.api.TF_StringCopy(string, LONG_TEXT, len(LONG_TEXT))
    bench.api.TF_StringDealloc(string)


def string_tensor(bench: Bench) -> None:
    api = bench.api
    with Tensor(api, api.TF_AllocateTensor(DType.string, [4, 1], 2, 4 * ffi.sizeof("TF_TString"))) as tensor:
        strings = ffi.cast("TF_TString *", api.TF_TensorData(tensor))
        for index in range(4):
            api.TF_StringInit(strings + index)
            api.TF_StringCopy(strings + index, LONG_TEXT, len(LONG_TEXT))


def import_results(bench: Bench) -> None:
    api, empty = bench.api, Buffer.of(bench.api, protos.GraphDef())
    settings = owned(api, "TF_ImportGraphDefOptions")
    api.TF_DeleteImportGraphDefResults(
        api.checked.TF_GraphImportGraphDefWithResults(bench.graph, empty, settings)
    )


def finished_loop(bench: Bench) -> None:
    with Graph(bench.api) as graph:
        start = graph.placeholder(np.int32)
        catch_up_loop(graph, start, start).finish()


def session_run(bench: Bench) -> None:
    fed, negated = bench.negation
    bench.session.run([negated], {fed: MATRIX})


def partial_run(bench: Bench) -> None:
    fed, negated = bench.negation
    PartialRun(bench.session, [fed], [negated]).step([negated], {fed: MATRIX})


def api_defs(bench: Bench) -> None:
    bench.api.TF_DeleteApiDefMap(bench.api.checked.TF_NewApiDefMap(Buffer.of(bench.api, protos.OpList())))


def checkpoint_reader(bench: Bench) -> None:
    bench.api.TF_DeleteCheckpointReader(bench.api.checked.TF_NewCheckpointReader(bench.checkpoint))


def debug_info(bench: Bench) -> None:
    api = bench.api
    api.TFE_DeleteTensorDebugInfo(api.checked.TFE_TensorHandleTensorDebugInfo(bench.eager.handle(MATRIX)))


def failed_op(bench: Bench) -> None:
    with suppress(StatusError):
        bench.eager.run("Reshape", MATRIX, np.array([5], np.int32))


def registered_function(bench: Bench) -> None:
    bench.api.checked.TFE_ContextAddFunction(bench.eager, bench.function)
    bench.api.checked.TFE_ContextRemoveFunction(bench.eager, "f")


def traced_function(bench: Bench) -> None:
    tracing = Tracing(bench.api, "graphdef")
    tracing.finish([tracing.parameter()])


KINDS = {
    "status": plain("TF_Status"),
    "tsl_status": plain("TSL_Status"),
    "buffer": Kind(lambda bench: Buffer.of(bench.api, LONG_TEXT)),
    "string": Kind(heap_string),
    "tensor": Kind(lambda bench: Tensor.of(bench.api, MATRIX)),
    "string_tensor": Kind(string_tensor),
    "graph": Kind(lambda bench: Graph(bench.api).constant(MATRIX), 16, 32),
    "exported_graph": Kind(lambda bench: bench.negation[0].operation.graph.definition),
    "import_options": plain("TF_ImportGraphDefOptions"),
    "import_results": Kind(import_results),
    "finished_loop": Kind(finished_loop, 4, 256),
    "aborted_loop": Kind(lambda bench: Loop(bench.graph, bench.negation).abort(), 8, 128),
    "function": Kind(lambda bench: unary_function(bench.api, "f"), 16, 32),
    "api_defs": Kind(api_defs),
    "attribute_builder": plain("TF_AttrBuilder", "Neg"),
    "shape_list": plain("TF_ShapeAndTypeList", 2),
    "session_options": plain("TF_SessionOptions"),
    "session": with_threads(lambda bench: cpu_session(bench.graph)),
    "deprecated_session": with_threads(lambda bench: NamedSession(bench.api)),
    "session_run": Kind(session_run, 32, 32),
    "partial_run": Kind(partial_run, 8, 256),
    "device_list": Kind(lambda bench: bench.eager.devices),
    "checkpoint_reader": Kind(checkpoint_reader, 8, 128),
    "context_options": plain("TFE_ContextOptions"),
    "context": with_threads(lambda bench: Context(bench.api).run("Neg", MATRIX)),
    "handle": Kind(lambda bench: bench.eager.handle(MATRIX).resolve()),
    "copied_handle": Kind(lambda bench: bench.eager.handle(MATRIX).copy_to("CPU:1")),
    "debug_info": Kind(debug_info),
    "op": Kind(lambda bench: bench.eager.run("Neg", MATRIX)),
    "string_op": Kind(lambda bench: bench.eager.run("StringUpper", [LONG_TEXT]).numpy()),
    "failed_op": Kind(failed_op),
    "registered_function": Kind(registered_function, 16, 32),
    "executor": plain("TFE_Executor", False, True, 0),
    "async_executor": with_threads(lambda bench: owned(bench.api, "TFE_Executor", True, True, 0), 256),
    "cancellation_manager": plain("TFE_CancellationManager"),
    "buckets": Kind(lambda bench: exponential_buckets(bench.api)),
    **{
        f"{family}{labels}": metric(family, labels)
        for family, counts in LABEL_COUNTS.items()
        for labels in counts
    },
    "execution_context": with_threads(lambda bench: Immediate(bench.api)),
    "abstract_op": Kind(lambda bench: bench.immediate.run("Neg", bench.immediate.tensor(MATRIX))),
    "traced_function": Kind(traced_function, 16, 32),
}
ALSO_UPSTREAM = {"string_tensor": ["c_api_test.TestTensorNonScalarBytesAllocateDelete"]}
SOAK_FACTOR = 64


@pytest.mark.parametrize(
    "kind", [case(name, kind, covers=ALSO_UPSTREAM.get(name, ())) for name, kind in KINDS.items()]
)
def test_quick(api: Api, request: pytest.FixtureRequest, kind: Kind) -> None:
    """Making and deleting an object leaves the heap as it was.

    Why: a server does so for each request, and would run out of memory.
    """
    bench = Bench(api, request)
    assert_no_leak(api, lambda: kind.cycle(bench), kind.cycles, kind.least_bytes)


@pytest.mark.thorough
@pytest.mark.timeout_factor(10)
@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_soak(api: Api, request: pytest.FixtureRequest, kind: Kind) -> None:
    """Hundreds or thousands of cycles leave the heap as it was, which shows a small or rare leak too."""
    bench = Bench(api, request)
    assert_no_leak(api, lambda: kind.cycle(bench), kind.cycles * SOAK_FACTOR, kind.least_bytes // 4)


def test_partial_run_handle(api: Api, request: pytest.FixtureRequest) -> None:
    """Deleting the handles of partial runs frees memory, whatever their session keeps."""
    bench, gauge = Bench(api, request), heap_gauge(api)
    fed, negated = bench.negation
    runs = [PartialRun(bench.session, [fed], [negated]) for _ in range(48)]
    for run in runs:
        run.step([negated], {fed: MATRIX})
    handles = [run.release() for run in runs]
    bench.session.close()  # so that nothing else touches the heap
    before = gauge()
    for handle in handles:
        api.TF_DeletePRunHandle(handle)
    assert gauge() < before, f"deleting {len(handles)} handles freed nothing"
