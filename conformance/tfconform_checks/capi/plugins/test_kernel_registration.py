"""kernels.h: building and registering a kernel, and its life from creation to deletion."""

import numpy as np
import pytest

from tfconform.binding import Api, CData, Code, Context, DType, Graph, ffi, registry, schema
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import cpu_session
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.plugins.authoring import (
    COMPUTE,
    CREATE,
    DELETE,
    Kernel,
    define_kernel,
    define_op,
    kernel_builder,
    new_op_name,
    report_failure,
)
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.expect import refused

COMPUTE_ASYNC = "void(void *, TF_OpKernelContext *, TF_AsyncOpKernelDoneCallback *)"
CONSTRAINABLE = [
    DType[name]
    for name in [
        "float16",
        "bfloat16",
        "float32",
        "float64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "int8",
        "int16",
        "int32",
        "int64",
        "bool",
        "string",
        "complex64",
        "complex128",
        "qint8",
        "quint8",
        "qint16",
        "quint16",
        "qint32",
    ]
]
scenario = Scenarios[Context]()


@pytest.mark.isolated
@pytest.mark.upstream(
    "kernels_test.TestRegisterKernelBuilder",
    "kernels_test.TF_RegisterKernelBuilderWithKernelDef",
    "kernels_test.TestRegisterAsyncKernelBuilder",
    "kernels_test.DeleteKernelBuilderIsOkOnNull",
    "kernels_test.TestTypeConstraint",
    "kernels_test.TestHostMemory",
    "c_api_test.TestGetRegisteredKernelsForOp",
    "c_test.main",
)
def test_listed_and_chosen(eager: Context, findings: Findings) -> None:
    """A plug-in's kernel is listed as it was built, is chosen for the right nodes, and gets its callbacks."""
    scenario.run(findings, eager)


class Lifecycle:
    """A kernel that doubles its input, and records each call with the state that it was given."""

    def __init__(self, api: Api) -> None:
        self.api, self.op = api, define_op(api, ["x: float"], ["y: float"])
        self._state = ffi.new("int *")
        self._calls: list[tuple[str, CData]] = []
        self.create = api.callback(CREATE, self._create)
        self.delete = api.callback(DELETE, lambda state: self._calls.append(("delete", state)))

    def compute(self, state: CData, context: CData) -> None:
        self._calls.append(("compute", state))
        kernel = Kernel(self.api, context)
        kernel.set_output(0, kernel.input(0).numpy() * 2)

    def assert_lived(self) -> None:
        listed = [(kernel.op, kernel.device_type) for kernel in registry.kernels_for(self.api, self.op)]
        assert listed == [(self.op, "CPU")]
        with Context(self.api) as eager:
            for values in np.array([[1, 2], [3, 4]], np.float32):
                same(eager.run(self.op, values), values * 2)
        assert self._calls == [(call, self._state) for call in ("create", "compute", "compute", "delete")]

    def _create(self, _: CData) -> CData:
        self._calls.append(("create", self._state))
        return self._state


@scenario
def a_kernel_is_created_run_and_deleted(eager: Context) -> None:
    api, life = eager.api, Lifecycle(eager.api)
    builder = api.TF_NewKernelBuilder(
        life.op, "CPU", life.create, api.callback(COMPUTE, life.compute), life.delete
    )
    api.checked.TF_RegisterKernelBuilder(life.op, builder)
    life.assert_lived()


@scenario
def a_kernel_def_overrides_the_builder(eager: Context) -> None:
    api, life = eager.api, Lifecycle(eager.api)
    builder = api.TF_NewKernelBuilder(
        life.op, "OTHER", life.create, api.callback(COMPUTE, life.compute), life.delete
    )
    with refused():
        api.checked.TF_RegisterKernelBuilderWithKernelDef(b"\xff\xff", life.op, builder)
    definition = schema.message("KernelDef")(op=life.op, device_type="CPU")
    api.checked.TF_RegisterKernelBuilderWithKernelDef(definition.SerializeToString(), life.op, builder)
    life.assert_lived()


@scenario
def an_async_kernel_signals_its_end(eager: Context) -> None:
    api = eager.api
    api.require("TF_NewAsyncKernelBuilder", "TF_RunAsyncOpKernelDoneCallback")
    life = Lifecycle(api)

    def compute(state: CData, context: CData, done: CData) -> None:
        try:
            life.compute(state, context)
        finally:
            api.TF_RunAsyncOpKernelDoneCallback(done)

    callback = api.callback(COMPUTE_ASYNC, compute)
    builder = api.TF_NewAsyncKernelBuilder(life.op, "CPU", life.create, callback, life.delete)
    api.checked.TF_RegisterKernelBuilder(life.op, builder)
    life.assert_lived()


@scenario
def a_type_constraint_chooses_the_kernel(eager: Context) -> None:
    api = eager.api
    op = define_op(api, outputs=["y: int64"], attrs=["T: type"])
    for dtype in CONSTRAINABLE:
        builder = _answering(api, op, dtype.value)
        api.checked.TF_KernelBuilder_TypeConstraint(builder, "T", dtype)
        api.checked.TF_RegisterKernelBuilder(op, builder)

    listed = [
        [(constraint.name, *constraint.allowed_values.list.type) for constraint in kernel.constraint]
        for kernel in registry.kernels_for(api, op)
    ]
    assert sorted(listed) == [[("T", dtype)] for dtype in sorted(CONSTRAINABLE)]
    assert [eager.run(op, T=dtype).numpy() for dtype in CONSTRAINABLE] == CONSTRAINABLE


@scenario
def an_unknown_type_is_no_constraint(eager: Context) -> None:
    api = eager.api
    builder = _answering(api, new_op_name(), 0)
    with refused(code=None):
        api.checked.TF_KernelBuilder_TypeConstraint(builder, "T", 99)
    api.TF_DeleteKernelBuilder(builder)


@scenario
def the_highest_priority_wins(eager: Context) -> None:
    api, priorities = eager.api, [1, 7, 3]
    op = define_op(api, outputs=["y: int64"])
    for priority in priorities:
        builder = _answering(api, op, priority)
        api.TF_KernelBuilder_Priority(builder, priority)
        api.checked.TF_RegisterKernelBuilder(op, builder)
    assert sorted(kernel.priority for kernel in registry.kernels_for(api, op)) == sorted(priorities)
    assert eager.run(op).numpy() == 7


@scenario
def a_labelled_kernel_runs_only_when_asked_for(eager: Context) -> None:
    api, graph = eager.api, Graph(eager.api)
    op = define_op(api, outputs=["y: int64"])
    labelled = _answering(api, op, 2)
    api.TF_KernelBuilder_Label(labelled, "special")
    api.checked.TF_RegisterKernelBuilder(op, labelled)
    api.checked.TF_RegisterKernelBuilder(op, _answering(api, op, 1))
    assert cpu_session(graph).run([graph.op(op), graph.op(op, _kernel="special")]) == [1, 2]


@scenario
def host_memory_is_listed_and_reported(eager: Context) -> None:
    api = eager.api
    queries = (api.checked.TF_IsHostMemoryInput, api.checked.TF_IsHostMemoryOutput)

    def compute(kernel: Kernel) -> None:
        for output, query in enumerate(queries):
            kernel.set_output(output, np.array([query(kernel, index) for index in (0, 1)]))
            for index in (-1, 2):
                with refused(code=Code.OUT_OF_RANGE):
                    query(kernel, index)

    op = define_op(api, ["a: float", "b: float"], ["c: bool", "d: bool"])
    builder = kernel_builder(api, op, compute)
    api.TF_KernelBuilder_HostMemory(builder, "b")
    api.TF_KernelBuilder_HostMemory(builder, "c")
    api.checked.TF_RegisterKernelBuilder(op, builder)
    assert [list(kernel.host_memory_arg) for kernel in registry.kernels_for(api, op)] == [["b", "c"]]
    inputs, outputs = eager.execute(op, np.float32(1), np.float32(2))
    same(inputs, np.array([False, True]))
    same(outputs, np.array([True, False]))


@scenario
def a_deleted_builder_registers_nothing(eager: Context) -> None:
    api = eager.api
    op = define_op(api, outputs=["y: int64"])
    api.TF_DeleteKernelBuilder(_answering(api, op, 1))
    api.TF_DeleteKernelBuilder(None)
    assert not registry.kernels_for(api, op)


@scenario
def a_kernel_may_come_before_its_op_and_device(eager: Context) -> None:
    api, op = eager.api, new_op_name()
    api.checked.TF_RegisterKernelBuilder(op, kernel_builder(api, op, lambda _: None, "UNHEARD_OF"))
    assert [kernel.device_type for kernel in registry.kernels_for(api, op)] == ["UNHEARD_OF"]


@scenario
def a_failure_in_create_reaches_the_caller(eager: Context) -> None:
    api, computed = eager.api, []

    def create(construction: CData) -> CData:
        report_failure(
            api, api.TF_OpKernelConstruction_Failure, construction, Code.OUT_OF_RANGE, "cannot be built"
        )
        return ffi.NULL

    op = define_op(api)
    compute = api.callback(COMPUTE, lambda _, context: computed.append(context))
    builder = api.TF_NewKernelBuilder(op, "CPU", api.callback(CREATE, create), compute, None)
    api.checked.TF_RegisterKernelBuilder(op, builder)
    with refused("cannot be built", code=Code.OUT_OF_RANGE):
        eager.execute(op)
    assert not computed


@scenario
def a_failure_in_compute_reaches_the_caller(eager: Context) -> None:
    op = define_kernel(eager.api, lambda kernel: kernel.fail(Code.DATA_LOSS, "cannot be computed"))
    with refused("cannot be computed", code=Code.DATA_LOSS):
        eager.execute(op)


def _answering(api: Api, op: str, answer: int) -> CData:
    """The builder of a kernel that can be told from others by its output."""
    return kernel_builder(api, op, lambda kernel: kernel.set_output(0, np.int64(answer)))
