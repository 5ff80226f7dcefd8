"""Run the cases of some ops so that one wrong kernel gives one finding."""

from collections.abc import Iterable, Iterator

import numpy as np

from tfconform.binding import Api, DType
from tfconform.worker.checking import Findings, Record
from tfconform_checks.devices import CPU, Device
from tfconform_checks.ops import evidence
from tfconform_checks.ops.cases import Case, Draw
from tfconform_checks.ops.entries import Op
from tfconform_checks.ops.kernels import Kernels


def apart_by_form(op: Op, cases: Iterable[Case]) -> Iterator[Case]:
    """Give each case that takes another form than the first a corner, named after the difference.

    Shape and gradient functions tend to be wrong for one attribute, and that must not hide the rest.
    """
    usual: Case | None = None
    for case in cases:
        usual = usual or case
        form = sorted(case.attrs.keys() - usual.attrs.keys())
        if op.elementwise and len({array.shape for array in case.arrays}) > 1:
            form.append("broadcasting")
        yield case.at(case.corner or ", ".join(form))


class Sweep:
    """A subclass says which dtypes and cases to take, and how to judge one."""

    def __init__(self, api: Api, findings: Findings, mode: str, device: Device = CPU) -> None:
        self.api, self.mode, self.device = api, mode, device
        self._findings = findings
        self.outcomes: dict[str, dict[str, str]] = {}  # by op and dtype, for those that really ran
        self.count = 0

    def draws(self, op: Op, dtypes: list[DType]) -> Iterable[Draw]:
        """One for each dtype to run. The op's main dtype is the first."""
        raise NotImplementedError

    def cases(self, op: Op, kernels: Kernels, draw: Draw) -> Iterable[Case]:
        """Each index type has kernels of its own, so every second case takes the wide one."""
        runnable = kernels.runnable(op.cases(draw))
        runnable[1::2] = map(kernels.with_wide_indices, runnable[1::2])
        return runnable

    def judge(self, op: Op, kernels: Kernels, case: Case) -> bool:
        """Raises on a fault. False if the build rightly declined the case, which then proves nothing."""
        raise NotImplementedError

    def run(self, ops: Iterable[Op]) -> None:
        with np.errstate(all="ignore"):
            for op in ops:
                kernels = Kernels.find(self.api, op, self.device.type)
                if kernels and (self.device == CPU or not op.cpu_only):
                    for draw in self.draws(op, kernels.dtypes):
                        self._run_kernel(op, kernels, draw)

    def report(self, record: Record, kind: str, family: str) -> None:
        record.cover(f"ops.{kind}", self.outcomes)
        record.inventory("op_cases", {f"{kind} {family}, {self.mode}, {self.device.type}": self.count})

    def _run_kernel(self, op: Op, kernels: Kernels, draw: Draw) -> None:
        by_corner: dict[str, list[Case]] = {"": []}
        for case in self.cases(op, kernels, draw):
            by_corner.setdefault(case.corner, []).append(
                case.optional() if draw.dtype in op.may_lack else case
            )
        before, all_right = self.count, True
        for corner, cases in by_corner.items():
            key = f"{op.name} {draw.dtype}: {corner}" if corner else f"{op.name} {draw.dtype}"
            right = self._run_cases(key, op, kernels, cases)
            all_right &= right
            if not (right or corner):
                break  # its corners would only repeat the finding
        if not all_right:
            self.outcomes.setdefault(op.name, {})[str(draw.dtype)] = "failed"
        elif self.count > before:
            self.outcomes.setdefault(op.name, {}).setdefault(str(draw.dtype), "passed")

    def _run_cases(self, key: str, op: Op, kernels: Kernels, cases: list[Case]) -> bool:
        """Up to the first that fails. The small ones come first, so a finding shows the smallest."""

        def detail(case: Case) -> str:
            return f"{op.name}({evidence.outline(case)}), {self.mode}"

        started = not cases  # a key that crashed in an earlier attempt yields nothing
        for attempt in self._findings.sweep(cases, lambda _: key, detail):
            started, finished, before = True, False, self._findings.cases_run
            with attempt as case:
                self.count += self.judge(op, kernels, case)
                finished = True
            was_skipped = self._findings.cases_run == before
            if not (finished or was_skipped):
                self.count += 1
                return False
        return started
