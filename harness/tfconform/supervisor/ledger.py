"""Gather the reports of a run into its `Run`."""

import platform
import shlex
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

from tfconform.judgement import Judge
from tfconform.known import Defect
from tfconform.options import CheckOptions
from tfconform.platforms import Platform
from tfconform.results import Outcome, Result, Run, add_part
from tfconform.suite import Check
from tfconform.supervisor.attempts import Report
from tfconform.targets.model import Library, Target
from tfconform.versions import base_version

# The options that a rerun needs to give the same result, as flags.
_RERUN_OPTIONS = {
    "upstream_version": "--upstream-version",
    "require_device": "--require-device",
    "platform": "--platform",
    "python": "--python",
    "run_in": "--run-in",
    "image": "--image",
    "cpu": "--cpu",
    "size_limit_mb": "--size-limit-mb",
    "external_libraries": "--external-library",
    "cuda_architectures": "--cuda-architecture",
    "thorough": "--thorough",
}


class Ledger:
    def __init__(self, options: CheckOptions, defects: Sequence[Defect], baseline: Run | None) -> None:
        self._options = options
        self._defects = defects
        self._baseline = baseline
        self._started = datetime.now(timezone.utc)
        self._clock = time.monotonic()
        self._reports: dict[str, Report] = {}
        self._exported: set[str] = set()
        self.notes: list[str] = []
        self.has_begun = False
        self.ran_in = "this host"

    def begin(
        self, target: Target, library: Library, checks: Sequence[Check], selected: Sequence[Check]
    ) -> None:
        """`checks` are this shard's part of the `selected`."""
        self._selected = dict.fromkeys(check.id for check in selected)
        mine = {check.id for check in checks}
        self._checks = [check for check in selected if check.id in mine]
        self._exported.update(library.symbols)
        self.has_begun = True
        self._set_target(target)

    def add(self, report: Report) -> Result:
        self._reports[report.check.id] = report
        loaded, report.loaded = report.loaded, {}
        self._exported.update(loaded.get("exported", ()))
        if loaded.get("version", "") not in ("", self._target.tf_version):
            upstream = base_version(loaded["version"]) or self._target.upstream_version
            self._set_target(replace(self._target, tf_version=loaded["version"], upstream_version=upstream))
        return self._result(report)

    def to_run(self) -> Run:
        """What is known so far; a check with no report yet is not-run."""
        stopped = "The run stopped before this check."
        reports = [
            self._reports.get(check.id) or Report(check, Outcome.NOT_RUN, stopped) for check in self._checks
        ]
        results = list(map(self._result, reports))
        used = {finding.defect for result in results for finding in result.findings}
        run = Run(
            target=self._described_target(),
            results=results,
            coverage=self._coverage(reports),
            defects={name: reason for name, reason in self._judge.reasons.items() if name in used},
            notes=list(dict.fromkeys(self.notes + [n for r in reports for n in r.record.get("notes", ())])),
            options=asdict(self._options),
            host={
                "platform": str(Platform.host()),
                "python": platform.python_version(),
                "tfconform": version("tfconform"),
                "ran_in": self.ran_in,
            },
            selected=list(self._selected) if self._options.shard != (1, 1) else [],
            started=self._started.isoformat(timespec="seconds"),
            seconds=round(time.monotonic() - self._clock, 2),
            complete=len(self._reports) == len(self._checks),
        )
        if not self._target.upstream_version:
            run.notes.append("Upstream version unknown, so few known defects apply: give --upstream-version")
        for report in reports:
            run.facts.update(report.record.get("facts", {}))
            for part, data in report.record.get("parts", {}).items():
                add_part(run.inventory, part, data)
        return run

    def _set_target(self, target: Target) -> None:
        self._target = target = with_stated_version(target, self._options)
        holding = [
            d for d in self._defects if d.holds_for(target.upstream_version, target.platform, target.kind)
        ]
        self._judge = Judge(holding, self._baseline)

    def _result(self, report: Report) -> Result:
        check, outcome, message = report.check, report.outcome, report.message
        if report.blocked_by and report.blocked_by not in self._selected:
            # Nothing else in this run reports the cause, so a skip would pass a broken library.
            outcome = Outcome.NOT_RUN
        result = Result(
            check.id, check.group, outcome, message, title=check.title, seconds=round(report.seconds, 4)
        )
        if report.findings:
            result = replace(
                result,
                findings=tuple(report.findings),
                explanation=check.explanation,
                rerun=self._rerun(check),
                stderr=report.stderr,
            )
        return self._judge.judge(result)

    def _rerun(self, check: Check) -> str:
        words = ["tfconform", "check", self._target.origin, "-k", check.id]
        for name, flag in _RERUN_OPTIONS.items():
            value = getattr(self._options, name)
            if value is True:
                words.append(flag)
            elif value != getattr(CheckOptions, name):
                words += [
                    word
                    for each in (value if isinstance(value, tuple) else [value])
                    for word in (flag, str(each))
                ]
        return shlex.join(words)

    def _described_target(self) -> dict[str, Any]:
        target = self._target
        kept = (
            "name",
            "version",
            "kind",
            "origin",
            "sha256",
            "size",
            "entry",
            "tf_version",
            "upstream_version",
        )
        return {
            **{name: getattr(target, name) for name in kept},
            "platform": target.platform_tag,
            "os": target.platform.os,
            "arch": target.platform.arch,
        }

    def _coverage(self, reports: list[Report]) -> dict[str, Any]:
        covered: dict[str, set[str]] = {
            "functions.exported": self._exported,
            **{
                path: set()
                for path in ("functions.called", "ops.registered", "ops.values", "ops.shapes", "upstream")
            },
        }
        for report in reports:
            if report.outcome is Outcome.PASSED or report.findings:
                covered["functions.called"].update(report.called)
                covered["upstream"].update(report.check.upstream)
            for path, names in report.record.get("covered", {}).items():
                covered.setdefault(path, set()).update(names)
        coverage: dict[str, Any] = {}
        for path, names in covered.items():
            section, _, name = path.rpartition(".")
            (coverage.setdefault(section, {}) if section else coverage)[name] = sorted(names)
        return coverage


def with_stated_version(target: Target, options: CheckOptions) -> Target:
    return replace(target, upstream_version=base_version(options.upstream_version) or target.upstream_version)
