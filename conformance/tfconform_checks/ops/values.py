"""Judge ops by their outputs."""

from collections import Counter
from collections.abc import Iterable

from tfconform.binding import Api, Array, DType, StatusError
from tfconform.worker.checking import Findings
from tfconform_checks.devices import CPU, Device
from tfconform_checks.ops import evidence
from tfconform_checks.ops.cases import Case, Draw, Expect
from tfconform_checks.ops.comparison import fault_in
from tfconform_checks.ops.entries import Op
from tfconform_checks.ops.kernels import Kernels
from tfconform_checks.ops.modes import Execute
from tfconform_checks.ops.sweep import Sweep


class Values(Sweep):
    """Every case in every dtype. The sizes that need threads run in the main one, or if `thorough` in all."""

    def __init__(
        self,
        api: Api,
        findings: Findings,
        mode: str,
        execute: Execute,
        device: Device = CPU,
        thorough: bool = False,
    ) -> None:
        super().__init__(api, findings, mode, device)
        self._execute, self._thorough = execute, thorough

    def draws(self, op: Op, dtypes: list[DType]) -> Iterable[Draw]:
        if op.has_oracle:
            for dtype in dtypes:
                yield Draw(dtype, op.name, large=self._thorough or dtype is dtypes[0])

    def cases(self, op: Op, kernels: Kernels, draw: Draw) -> Iterable[Case]:
        """Many kernels have one path that works in their input's buffer, and one that leaves it alone."""
        for position, case in enumerate(super().cases(op, kernels, draw)):
            yield case if position % 4 or case.corner or op.in_place else case._replace(holds_inputs=True)

    def judge(self, op: Op, kernels: Kernels, case: Case) -> bool:
        if case.expect is Expect.REFUSAL and self.device != CPU:
            return False
        must_refuse = case.expect.is_refusal and self.device == CPU
        try:
            outputs = self._execute(op.name, case)
        except StatusError as error:
            if must_refuse or case.is_excused_by(error):
                return must_refuse
            fault = f"{error}; a result is required"
        else:
            if must_refuse:
                fault = f"it gave {', '.join(map(evidence.values, outputs))}; an error is required"
            else:
                fault = _dtype_fault(kernels, case, outputs) or fault_in(op, case, outputs)
        if fault:
            raise AssertionError(f"{fault}\n{evidence.inputs_in_full(case)}")
        return True


class SampledValues(Values):
    """For modes that build a graph for each call: outside the main dtype, two cases of each corner."""

    def cases(self, op: Op, kernels: Kernels, draw: Draw) -> Iterable[Case]:
        taken: Counter[str] = Counter()
        for case in super().cases(op, kernels, draw):
            taken[case.corner] += 1
            if draw.large or taken[case.corner] <= 2:
                yield case


class CompiledValues(Values):
    """XLA takes long to compile a call, supports only some, and does not check indices or divisors."""

    def draws(self, op: Op, dtypes: list[DType]) -> Iterable[Draw]:
        return [Draw(dtypes[0], op.name)] if op.has_oracle else []

    def cases(self, op: Op, kernels: Kernels, draw: Draw) -> Iterable[Case]:
        cases = super().cases(op, kernels, draw)
        ordinary = [case.optional() for case in cases if not case.corner]
        return ordinary[:: max(1, len(ordinary) // 3)]


def _dtype_fault(kernels: Kernels, case: Case, outputs: list[Array]) -> str:
    for index, stated in enumerate(kernels.output_dtypes(case, len(outputs))[: len(outputs)]):
        if stated is not None and outputs[index].dtype != stated.numpy:
            return f"output {index} is {DType.of(outputs[index].dtype)}; {stated} is required"
    return ""
