"""Run one check to its end, through any crashes in its cases."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from tfconform.protocol import Message
from tfconform.results import Finding, Outcome, finding_from
from tfconform.runners.exits import EMULATOR_FAULT
from tfconform.suite import Check
from tfconform.supervisor.connection import WorkerLost
from tfconform.supervisor.worker import LoadFailed, Worker

MAX_CRASHES_IN_ONE_CHECK = 25
# Stack frames, and TensorFlow's routine log lines. The result's stderr keeps them.
_NOISE = re.compile(
    r"\s*@|WARNING: All log messages|To enable the following|\*\*\* Check failure|I\d{4} |\S+ \S+: I "
)
_STDERR_LINES_IN_A_FINDING = 6
_STDERR_LENGTH_IN_A_FINDING = 1500


@dataclass
class Report:
    """What happened to one check, before known defects are taken into account."""

    check: Check
    outcome: Outcome = Outcome.PASSED  # its findings aside: passed, skipped or not-run
    message: str = ""
    findings: list[Finding] = field(default_factory=list)
    blocked_by: str = ""
    stderr: str = ""
    seconds: float = 0.0
    called: list[str] = field(default_factory=list)
    record: Message = field(default_factory=dict)
    loaded: Message = field(default_factory=dict)


def run_check(worker: Worker, enter: Callable[[], None], check: Check, upcoming: Check | None) -> Report:
    """`enter` makes the worker ready for the check's lane."""
    report = Report(check)
    findings: dict[str, Finding] = {}
    crashes: dict[str, Finding] = {}
    kills = count()

    def is_first_kill(lost: LoadFailed | WorkerLost) -> bool:
        """A kill that does not come again was not the target's doing."""
        return lost.was_killed and next(kills) == 0

    def keep(stored: Message) -> None:
        findings[stored["key"]] = finding_from(stored)

    if check.isolated:
        worker.retire()
    while True:
        try:
            enter()
        except (LoadFailed, WorkerLost) as lost:
            if is_first_kill(lost):
                continue
            raise
        report.loaded = worker.loaded
        try:
            reply = worker.run(check, upcoming, crashes, keep)
        except WorkerLost as lost:
            if fault := worker.runner.own_fault(lost.stderr):
                return runner_fault(check, fault)
            if is_first_kill(lost):
                continue
            finding = _finding(lost)
            is_new_case = lost.position.key and finding.key not in crashes
            crashes[finding.key] = finding
            report.stderr = report.stderr or lost.stderr
            if is_new_case and lost.outcome is Outcome.CRASHED and len(crashes) < MAX_CRASHES_IN_ONE_CHECK:
                continue
            if is_new_case:
                report.outcome, report.message = Outcome.NOT_RUN, "Its later cases did not run."
            break
        for stored in reply["findings"]:
            keep(stored)
        report.outcome, report.message = Outcome(reply["outcome"]), reply.get("message", "")
        report.blocked_by, report.stderr = reply.get("blocked_by", ""), report.stderr or reply["stderr"]
        report.seconds, report.called, report.record = reply["seconds"], reply["called"], reply["record"]
        if check.isolated:
            worker.retire()
        elif findings and check.group == "capi":
            worker.retire_if_cheap()  # unlike a wrong number, such a fault may damage its process
        break
    report.findings = [*crashes.values(), *findings.values()]
    return report


def runner_fault(check: Check, fault: str) -> Report:
    return Report(check, Outcome.NOT_RUN, f"{EMULATOR_FAULT}: {fault}")


def with_stderr(message: str, stderr: str) -> str:
    """The message, with the lines of stderr that tell why."""
    lines = [line for line in stderr.splitlines() if line.strip() and not _NOISE.match(line)]
    last_words = "\n".join(lines[-_STDERR_LINES_IN_A_FINDING:])[-_STDERR_LENGTH_IN_A_FINDING:]
    return f"{message}\n{last_words}".rstrip()


def _finding(lost: WorkerLost) -> Finding:
    call, _, key, detail = lost.position
    case = f"{detail}: " if detail and detail != key else ""
    where = f"; the last C call was {call}" if call else ""
    message = with_stderr(f"{case}{lost.reason}{where}", lost.stderr)
    return Finding(key or call or "process", message, outcome=lost.outcome)
