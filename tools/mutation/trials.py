"""Run the checks against one planted fault."""

import os
from contextlib import redirect_stderr
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Literal
from unittest import mock

from tests.faults.shim import EFFECT_VARIABLE, FAULT_VARIABLE, MECHANICAL
from tfconform.check import new_ledger, run_checks
from tfconform.errors import UserError
from tfconform.options import CheckOptions
from tfconform.results import Result, Run
from tfconform.supervisor.attempts import Report

Verdict = Literal["caught", "survived", "unobservable"]
_GROUPS = ("capi", "ops")
_HANG_SECONDS = 15.0


@dataclass(frozen=True)
class Trial:
    fault: str
    verdict: Verdict
    reason: str  # the check that caught it, or why none did


@dataclass(frozen=True)
class Baseline:
    """A run with no fault planted."""

    run: Run
    reports: list[Report]

    def checks_that_reach(self, fault: str) -> list[str]:
        """No other check could notice it. The likeliest come first: the few calls of a focused check."""
        kind, _, subject = fault.partition(":")
        if kind in MECHANICAL:
            reaching = [report for report in self.reports if subject in report.called]
            reaching.sort(key=lambda report: (report.check.lane.environment, len(report.called)))
        else:
            reaching = [report for report in self.reports if report.called]
            reaching.sort(key=lambda report: not _covers(report, subject.partition(".")[0]))
        return [report.check.id for report in reaching]


def run_baseline(library: Path, ids: tuple[str, ...] = ()) -> Baseline:
    run, reports = _run(library, CheckOptions(only=_GROUPS, ids=ids), "")
    if failed := [result.id for result in run.results if result.outcome.is_failure]:
        raise UserError(f"With no fault planted, these checks fail: {', '.join(failed)}.", "Fix them first.")
    return Baseline(run, reports)


def try_fault(library: Path, baseline: Baseline, fault: str) -> Trial:
    checks = baseline.checks_that_reach(fault)
    if not checks:
        return Trial(fault, "survived", "no check calls the function")
    options = CheckOptions(only=_GROUPS, ids=tuple(checks), fail_fast=True, timeout=_HANG_SECONDS, jobs=1)
    run, _ = _run(library, options, fault)
    if failure := next((result for result in run.results if result.outcome.is_failure), None):
        return Trial(fault, "caught", f"{failure.id} ({failure.outcome})")
    if _effect_file(library).exists():
        return Trial(fault, "survived", f"it took effect, and {len(checks)} checks did not notice")
    return Trial(fault, "survived", "it never took effect: no check makes the call in a way that shows it")


def _run(library: Path, options: CheckOptions, fault: str) -> tuple[Run, list[Report]]:
    reports: list[Report] = []

    def keep(report: Report, _: Result) -> None:
        reports.append(report)

    _effect_file(library).unlink(missing_ok=True)
    ledger = new_ledger(options)
    variables = {FAULT_VARIABLE: fault, EFFECT_VARIABLE: str(_effect_file(library))}
    with mock.patch.dict(os.environ, variables), redirect_stderr(StringIO()):  # hides each run's progress
        run_checks(str(library), options, ledger, keep)
    return ledger.to_run(), reports


def _effect_file(library: Path) -> Path:
    return library.with_name("took-effect")


def _covers(report: Report, op: str) -> bool:
    covered = report.record.get("covered", {})
    return any(op in covered.get(path, ()) for path in ("ops.values", "ops.shapes"))
