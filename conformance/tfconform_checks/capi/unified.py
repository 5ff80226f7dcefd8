"""The unified API, in which the same calls either run an op or trace it into a function."""

from collections.abc import Sequence
from typing import Any

from tfconform.binding import Api, Array, CData, DType, Owned, Tensor, ffi
from tfconform_checks.capi.building import owned


class Execution(Owned):
    """A TF_ExecutionContext. Closing it closes its tensors and ops."""

    def __init__(self, api: Api, ptr: CData) -> None:
        super().__init__(api, ptr, api.TF_DeleteExecutionContext)

    def new_op(self, op: str) -> Owned:
        made = Owned(self.api, self.api.TF_NewAbstractOp(self), self.api.TF_DeleteAbstractOp, self)
        self.api.checked.TF_AbstractOpSetOpType(made, op)
        return made

    def execute(self, op: Owned, inputs: Sequence[Owned], outputs: int = 1) -> list[Owned]:
        api = self.api
        with op, owned(api, "TF_OutputList") as results:
            api.checked.TF_OutputListSetNumOutputs(results, outputs)
            assert api.TF_OutputListNumOutputs(results) == outputs, (
                "the output list does not have its set size"
            )
            api.checked.TF_ExecuteOperation(op, len(inputs), list(inputs), results)
            return [self._tensor(api.TF_OutputListGet(results, index)) for index in range(outputs)]

    def run(self, op: str, *inputs: Owned, **types: DType) -> Owned:
        prepared = self.new_op(op)
        for name, dtype in types.items():
            self.api.checked.TF_AbstractOpSetAttrType(prepared, name, dtype)
        return self.execute(prepared, inputs)[0]

    def _tensor(self, ptr: CData) -> Owned:
        return Owned(self.api, ptr, self.api.TF_DeleteAbstractTensor, self)


class Immediate(Execution):
    def __init__(self, api: Api) -> None:
        super().__init__(api, api.checked.TF_NewEagerExecutionContext(owned(api, "TFE_ContextOptions")))

    def tensor(self, value: Any) -> Owned:
        handle = self.api.checked.TFE_NewTensorHandle(Tensor.of(self.api, value))
        return self._tensor(self.api.checked.TF_CreateAbstractTensorFromEagerTensor(handle))

    def value(self, tensor: Owned) -> Array:
        handle = self.api.checked.TF_AbstractTensorGetEagerTensor(tensor)
        return Tensor(self.api, self.api.checked.TFE_TensorHandleResolve(handle)).numpy()


class Tracing(Execution):
    """Traces a function named `traced`. Every op is given the same name, which the tracer makes unique."""

    def __init__(self, api: Api, implementation: str) -> None:
        api.checked.TF_SetTracingImplementation(implementation)
        super().__init__(api, api.checked.TF_CreateFunction("traced"))

    def new_op(self, op: str) -> Owned:
        made = super().new_op(op)
        self.api.checked.TF_AbstractOpSetOpName(made, "step")
        return made

    def parameter(self, dtype: DType = DType.float32, shape: Sequence[int] | None = None) -> Owned:
        dims = ffi.new("int64_t[]", list(shape or ()))
        described = {"num_dims": -1 if shape is None else len(shape), "dim_sizes": dims}
        return self._tensor(self.api.checked.TF_AddFunctionParameter(self, dtype, described))

    def finish(self, outputs: Sequence[Owned]) -> Owned:
        """The function. The library deletes this context."""
        api = self.api
        with owned(api, "TF_OutputList") as results:
            for output in outputs:
                api.checked.TF_OutputListPushBack(results, output)
            return Owned(
                api, api.checked.TF_FinalizeFunction(self.release(), results), api.TF_DeleteAbstractFunction
            )
