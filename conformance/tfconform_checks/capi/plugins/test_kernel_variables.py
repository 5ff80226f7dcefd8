"""kernels_experimental.h: the helpers with which a device plug-in implements variables and variants."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Array, CData, Code, Context, DType, Graph, Handle, Tensor, ffi
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import cpu_session
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.lending import Loan
from tfconform_checks.capi.plugins.authoring import MOMENT, Kernel, define_kernel, fill, returned_tensor
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.capi.variables import new_variable, read
from tfconform_checks.expect import refused

OLD, NEW = np.array([1, 2], np.float32), np.array([10, 30], np.float32)
UPDATE_INPUTS = ["variable: resource", "value: float"]
scenario = Scenarios[Context]()


@pytest.mark.isolated
def test_helpers_work(eager: Context, findings: Findings) -> None:
    """A plug-in's kernel can assign, lock and update variables, and add and zero variants.

    Why: device plug-ins build their training ops on these functions.
    """
    scenario.run(findings, eager)


def _writer(api: Api, sources: int, function: Callable[..., Array], free: bool = True) -> CData:
    """A callback that writes a function of its other tensors to the last. It frees them all, if `free`."""

    def write(_: CData, *pointers: CData) -> None:
        tensors = [Tensor(api, pointer) for pointer in pointers]
        try:
            fill(tensors[-1], function(*(tensor.numpy() for tensor in tensors[:-1])))
        finally:
            for tensor in tensors:
                (tensor.close if free else tensor.release)()

    return api.callback(f"void(TF_OpKernelContext *{', TF_Tensor *' * (sources + 1)})", write)


def _allocator(api: Api, function: Callable[..., None]) -> CData:
    return api.callback(api.function_type("TF_TemporaryVariable").args[5], function)


def _copier(api: Api) -> CData:
    return _writer(api, 1, np.copy)


@scenario
def a_variable_is_assigned(eager: Context) -> None:
    api, variable = eager.api, new_variable(eager)

    def assigner(validate_shape: bool) -> str:
        def compute(kernel: Kernel) -> None:
            api.checked.TF_AssignVariable(kernel, 0, 1, validate_shape, _copier(api))

        return define_kernel(api, compute, UPDATE_INPUTS)

    strict, lax = assigner(True), assigner(False)
    for values in (OLD, NEW):
        eager.execute(strict, variable, values)
        same(read(variable), values)
    with refused("shape"):
        eager.execute(strict, variable, OLD[:1])
    eager.execute(lax, variable, OLD[:1])
    same(read(variable), OLD[:1])


@scenario
def an_update_spares_earlier_reads(eager: Context) -> None:
    api, variable, factor = eager.api, new_variable(eager, OLD), 3

    def update(_: CData, target: CData, value: CData, operation: int) -> None:
        with Tensor(api, target) as tensor:
            fill(tensor, tensor.numpy() + operation * Tensor(api, value).numpy())

    def compute(kernel: Kernel) -> None:
        updater = api.callback("void(TF_OpKernelContext *, TF_Tensor *, TF_Tensor *, int)", update)
        api.checked.TF_AssignUpdateVariable(kernel, 0, 1, factor, False, _copier(api), updater)

    op, earlier = define_kernel(api, compute, UPDATE_INPUTS), read(variable)
    eager.execute(op, variable, NEW)
    same(read(variable), OLD + factor * NEW)
    same(earlier, OLD)
    with refused("shape"):
        eager.execute(op, variable, NEW[:1])


@scenario
def a_locked_variable_is_updated_before_it_is_read(eager: Context) -> None:
    api, variable, readers = eager.api, new_variable(eager, OLD), []
    api.require("TF_ReleaseVariableInputLockHolder")

    def compute(kernel: Kernel) -> None:
        holder, copier = ffi.new("TF_VariableInputLockHolder **"), _copier(api)
        api.checked.TF_MaybeLockVariableInputMutexesInOrder(kernel, True, False, [0], 1, copier, holder)
        try:
            readers.append(pool.submit(read, variable))
            wait(readers, MOMENT)
            getter = api.checked.TF_GetInputTensorFromVariable
            tensor = returned_tensor(api, getter, kernel, 0, True, False, False, copier)
            fill(tensor, tensor.numpy() + kernel.input(1).numpy())
        finally:
            api.TF_ReleaseVariableInputLockHolder(holder[0])

    earlier = read(variable)
    with ThreadPoolExecutor(1) as pool:
        eager.execute(define_kernel(api, compute, UPDATE_INPUTS), variable, NEW)
    same(readers[0].result(), OLD + NEW)
    same(earlier, OLD)


@scenario
def sparse_access_spares_earlier_reads(eager: Context) -> None:
    api, variable = eager.api, new_variable(eager, OLD)

    def compute(kernel: Kernel) -> None:
        getter = api.checked.TF_GetInputTensorFromVariable
        tensor = returned_tensor(api, getter, kernel, 0, False, False, True, _copier(api))
        fill(tensor, -tensor.numpy())

    op, earlier = define_kernel(api, compute, ["variable: resource"]), read(variable)
    eager.execute(op, variable)
    same(read(variable), -OLD)
    same(earlier, OLD)
    with refused(code=None):
        eager.execute(op, new_variable(eager))


@scenario
def a_reference_is_recognised_and_forwarded(eager: Context) -> None:
    api, graph = eager.api, Graph(eager.api)

    def compute(kernel: Kernel) -> None:
        assert [api.checked.TF_IsRefInput(kernel, index) for index in (0, 1)] == [False, True]
        with refused(code=Code.OUT_OF_RANGE):
            api.checked.TF_IsRefInput(kernel, 2)
        api.TF_OpKernelContext_ForwardRefInputToRefOutput(kernel, 1, 0)

    op = define_kernel(api, compute, ["value: float", "ref: Ref(float)"], ["same: Ref(float)"])
    variable, session = graph.op("VariableV2", dtype=np.float32, shape=(2,)), cpu_session(graph)
    session.run([graph.op("Assign", variable, OLD)])
    session.run([graph.op("Assign", graph.op(op, OLD, variable), NEW)])
    same(session.run([variable])[0], NEW)


@scenario
def a_reference_is_assigned(eager: Context) -> None:
    api, graph = eager.api, Graph(eager.api)

    def compute(kernel: Kernel) -> None:
        api.checked.TF_AssignRefVariable(kernel, 0, 0, 1, True, True, _copier(api))

    op = define_kernel(api, compute, ["ref: Ref(float)", "value: float"], ["same: Ref(float)"])
    variable, session = graph.op("VariableV2", dtype=np.float32, shape=(2,)), cpu_session(graph)
    session.run([graph.op("Assign", variable, OLD)])
    same(session.run([graph.op(op, variable, NEW)])[0], NEW)
    same(session.run([variable])[0], NEW)
    with refused("shape"):
        session.run([graph.op(op, variable, NEW[:1])])


@scenario
def a_temporary_variable_lasts_until_it_is_destroyed(eager: Context) -> None:
    api, graph, letters = eager.api, Graph(eager.api), ffi.new("char[]", b"scratch")
    name = ffi.new("TF_StringView *", [letters, len(letters) - 1])

    def allocate(context: CData, tensor: CData, dtype: int, dims: CData, rank: int, status: CData) -> None:
        with Tensor(api, api.checked.TF_AllocateTemp(context, dtype, dims, rank, None)) as memory:
            fill(memory, OLD)
            api.TF_TensorBitcastFrom(memory, dtype, tensor, dims, rank, status)

    def create(kernel: Kernel) -> None:
        allocator = _allocator(api, allocate)
        api.checked.TF_TemporaryVariable(kernel, DType.float32, OLD.shape, OLD.ndim, name, allocator)

    def destroy(kernel: Kernel) -> None:
        api.checked.TF_DestroyTemporaryVariable(kernel, 0, name)

    creates = define_kernel(api, create, outputs=["ref: Ref(float)"])
    destroys = define_kernel(api, destroy, ["ref: Ref(float)"], ["value: float"])
    total = graph.op(destroys, graph.op("AssignAdd", graph.op(creates), NEW))
    # The name is free again only if the first variable has gone.
    again = graph.op(destroys, graph.op(creates, after=[total.operation]))
    for result, expected in zip(cpu_session(graph).run([total, again]), (OLD + NEW, OLD), strict=True):
        same(result, expected)


@scenario
def a_temporary_variable_reports_mistakes(eager: Context) -> None:
    api, letters = eager.api, ffi.new("char[]", b"scratch")
    name = ffi.new("TF_StringView *", [letters, len(letters) - 1])

    def compute(kernel: Kernel) -> None:
        with refused():
            api.checked.TF_DestroyTemporaryVariable(kernel, 0, name)
        allocator = _allocator(api, lambda *given: api.TF_SetStatus(given[-1], Code.ABORTED, "no memory"))
        with refused("no memory", code=Code.ABORTED):
            api.checked.TF_TemporaryVariable(kernel, DType.float32, [], 0, name, allocator)

    api.require("TF_TemporaryVariable", "TF_DestroyTemporaryVariable")
    with refused("no memory", code=Code.ABORTED):
        eager.execute(define_kernel(api, compute, ["not_a_reference: float"]), OLD)


@scenario
def variants_are_added(eager: Context) -> None:
    op, terms = _variant_adder(eager.api), [np.stack([OLD, NEW]) * factor for factor in (1, 2, 4)]
    same(_stacked(eager.run(op, [_tensor_list(eager, term) for term in terms])), terms[0] * 7)


@scenario
def a_variant_that_is_no_container_is_refused(eager: Context) -> None:
    api = eager.api
    dataset = eager.run(
        "RangeDataset", *np.array([0, 3, 1], np.int64), output_types=[DType.int64], output_shapes=[()]
    )

    def attempt(function: str, count: int) -> None:
        def compute(kernel: Kernel) -> None:
            with refused(code=None):
                getattr(api.checked, function)(kernel, _writer(api, count, np.add))

        with refused(code=None):
            eager.run(
                define_kernel(api, compute, ["x: N * variant"], ["y: variant"], ["N: int"]), [dataset] * count
            )

    attempt("TF_AddNVariant", 2)
    attempt("TF_ZerosLikeVariant", 1)


@scenario
def a_variant_is_zeroed(eager: Context) -> None:
    values = np.stack([OLD, NEW])
    same(_stacked(eager.run(_variant_negator(eager.api), _tensor_list(eager, values))), -values)


@scenario
def variant_callbacks_own_their_tensors(eager: Context) -> None:
    """The library must not free them too, so memory that a callback never lets go of stays on loan."""
    api = eager.api

    def lent_list(loan: Loan) -> Handle:
        element = loan.handle(eager, eager.devices[0])
        return eager.run("TensorListPushBack", _tensor_list(eager, np.stack([OLD])), element)

    added, negated = Loan(api, OLD), Loan(api, OLD)
    eager.run(_variant_adder(api), [lent_list(added)] * 2)
    eager.run(_variant_negator(api), lent_list(negated))
    added.assert_outstanding()
    negated.assert_outstanding()


# These two free none of their tensors, as a library may wrongly do that too.
def _variant_adder(api: Api) -> str:
    def compute(kernel: Kernel) -> None:
        api.checked.TF_AddNVariant(kernel, _writer(api, 2, np.add, free=False))

    return define_kernel(api, compute, ["terms: N * variant"], ["sum: variant"], ["N: int"])


def _variant_negator(api: Api) -> str:
    """Not zeros, which the library might have written without the callback."""

    def compute(kernel: Kernel) -> None:
        api.checked.TF_ZerosLikeVariant(kernel, _writer(api, 1, np.negative, free=False))

    return define_kernel(api, compute, ["x: variant"], ["y: variant"])


def _tensor_list(eager: Context, rows: Any) -> Handle:
    return eager.run("TensorListFromTensor", rows, np.array(OLD.shape, np.int32))


def _stacked(rows: Handle) -> Handle:
    return rows.context.run("TensorListStack", rows, np.array(OLD.shape, np.int32), element_dtype=np.float32)
