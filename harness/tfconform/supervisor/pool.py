"""Run a schedule on all cores, and hand each report to the calling thread."""

import os
import queue
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from tfconform.options import CheckOptions
from tfconform.results import Finding, Outcome
from tfconform.runners.host import HostRunner
from tfconform.runners.interface import Runner
from tfconform.suite import Check, Lane
from tfconform.supervisor.attempts import Report, run_check, runner_fault, with_stderr
from tfconform.supervisor.connection import WorkerLost
from tfconform.supervisor.schedule import Schedule
from tfconform.supervisor.worker import Catalogue, LoadFailed, Worker
from tfconform.targets.model import Library, Target

# A hang in a common call would otherwise cost the whole timeout hundreds of times.
MAX_TIMEOUTS = 6
_BYTES_FOR_EACH_WORKER = 1 << 30


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, psutil.virtual_memory().available // _BYTES_FOR_EACH_WORKER))


def _needs_several_workers(options: CheckOptions) -> bool:
    """On this host, as far as that is known before the suite is collected."""
    is_filtered = options.keyword or options.ids
    return options.run_in == "host" and not is_filtered and not {"capi", "ops"}.isdisjoint(options.only)


class Pool:
    """Its first workers collect the suite while the caller opens the target."""

    def __init__(self, options: CheckOptions, scratch: Path) -> None:
        self._options = options
        self._scratch = scratch
        self._host = HostRunner()
        self._jobs = options.jobs or default_jobs()
        self._workers = [Worker(self._host, options, scratch, lists_checks=True)]
        if self._jobs > 1 and _needs_several_workers(options):
            self._workers.append(Worker(self._host, options, scratch))
        self._threads: list[threading.Thread] = []
        self._reports: queue.SimpleQueue[Report | BaseException | None] = queue.SimpleQueue()
        self._load_failures: dict[Lane, LoadFailed] = {}
        self._timeouts = 0
        self._is_closing = threading.Event()

    def catalogue(self) -> Catalogue:
        return self._workers[0].catalogue()

    def run(
        self, checks: Sequence[Check], target: Target, library: Library, runner: Runner
    ) -> Iterator[Report]:
        """`runner` is for the lanes that run the target's code; the audit always runs on this host."""
        schedule = Schedule(checks)
        started = iter(list(self._workers))
        for _ in range(min(self._jobs, schedule.useful_workers)):
            first = next(started, None)
            thread = threading.Thread(target=self._drive, args=(first, schedule, target, library, runner))
            self._threads.append(thread)
            thread.start()
        working = len(self._threads)
        while working:
            try:
                report = self._reports.get(timeout=1)  # on Windows, Ctrl-C cannot end an endless wait
            except queue.Empty:
                continue
            if isinstance(report, BaseException):
                raise report
            if report is None:
                working -= 1
            else:
                yield report

    def close(self) -> None:
        self._is_closing.set()
        for worker in list(self._workers):
            worker.close()
        for thread in self._threads:
            thread.join()

    def _drive(
        self, worker: Worker | None, schedule: Schedule, target: Target, library: Library, runner: Runner
    ) -> None:
        try:
            while not self._is_closing.is_set() and (lane := schedule.claim_lane()):
                worker = self._worker_on(runner if lane.runs_target else self._host, worker)
                for check, upcoming in schedule.checks_of(lane):
                    if self._is_closing.is_set():
                        return
                    self._reports.put(self._report(worker, check, upcoming, target, library))
        except BaseException as error:
            self._reports.put(error)
        finally:
            if worker:
                worker.close()
            self._reports.put(None)

    def _worker_on(self, runner: Runner, current: Worker | None) -> Worker:
        if current and current.runner == runner:
            return current
        if current:
            current.close()
        options = self._options
        if runner != self._host:  # collecting is slow under an emulator, and the audit never runs there
            options = replace(options, only=tuple(group for group in options.only if group != "audit"))
        self._workers.append(worker := Worker(runner, options, self._scratch))
        return worker

    def _report(
        self, worker: Worker, check: Check, upcoming: Check | None, target: Target, library: Library
    ) -> Report:
        if check.lane.loads_library and self._timeouts >= MAX_TIMEOUTS:
            return Report(check, Outcome.NOT_RUN, f"Given up after {MAX_TIMEOUTS} checks timed out.")
        if failure := self._load_failures.get(check.lane):
            return _unloaded(check, failure, worker.runner)
        try:
            report = run_check(worker, partial(worker.enter, check.lane, target, library), check, upcoming)
        except LoadFailed as error:
            self._load_failures[check.lane] = error
            return _unloaded(check, error, worker.runner)
        except WorkerLost as lost:
            return Report(
                check, Outcome.NOT_RUN, f"Its worker ended before it began ({lost.reason}). Run again."
            )
        self._timeouts += any(finding.outcome is Outcome.TIMEOUT for finding in report.findings)
        return report


def _unloaded(check: Check, failure: LoadFailed, runner: Runner) -> Report:
    if fault := runner.own_fault(failure.stderr):
        return runner_fault(check, fault)
    if not check.reports_load:
        return Report(check, Outcome.NOT_RUN, f"The library does not load: {failure.reason}")
    finding = Finding("load", with_stderr(failure.reason, failure.stderr), outcome=failure.outcome)
    return Report(check, findings=[finding], stderr=failure.stderr)
