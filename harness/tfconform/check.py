"""One whole run: open the target, run the checks, show and save the results."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

from tfconform import cache
from tfconform.console import progress
from tfconform.errors import UserError
from tfconform.known import read_defects, shipped_defects
from tfconform.options import CheckOptions
from tfconform.results import Outcome, Result, Run, load_run
from tfconform.runners import prepared_runner
from tfconform.runners.host import HostRunner
from tfconform.runners.interface import Runner
from tfconform.suite import Check
from tfconform.supervisor.attempts import Report
from tfconform.supervisor.ledger import Ledger, with_stated_version
from tfconform.supervisor.pool import Pool
from tfconform.supervisor.schedule import shard_of
from tfconform.supervisor.worker import Catalogue
from tfconform.targets.opening import OpenTarget, open_target
from tfconform.views import claim_folder, show_summary, write_partial, write_report

_SNAPSHOT_SECONDS = 5.0


def check_target(spec: str, options: CheckOptions, out: Path, *, build: dict[str, Any] | None = None) -> Run:
    """On Ctrl-C it saves what it has, marked incomplete, and lets the interrupt go on."""
    claim_folder(out)
    ledger = new_ledger(options)
    last_snapshot = time.monotonic()

    def save_now_and_then(_report: Report, _result: Result) -> None:
        nonlocal last_snapshot
        if time.monotonic() - last_snapshot > _SNAPSHOT_SECONDS:
            write_partial(ledger.to_run(), out)
            last_snapshot = time.monotonic()

    def finish() -> Run:
        run = ledger.to_run()
        run.build = build or {}
        show_summary(run, out)
        write_report(run, out)
        return run

    try:
        run_checks(spec, options, ledger, save_now_and_then)
    except KeyboardInterrupt:
        if ledger.has_begun:
            finish()
        raise
    return finish()


def quiet_run(spec: str, options: CheckOptions) -> Run:
    """Shows only its progress, and writes nothing."""
    ledger = new_ledger(options)
    run_checks(spec, options, ledger, lambda _report, _result: None)
    return ledger.to_run()


def new_ledger(options: CheckOptions) -> Ledger:
    waivers = [defect for path in options.known for defect in read_defects(Path(path))]
    baseline = load_run(Path(options.baseline)) if options.baseline else None
    return Ledger(options, [*shipped_defects(), *waivers], baseline)


def run_checks(
    spec: str, options: CheckOptions, ledger: Ledger, on_result: Callable[[Report, Result], None]
) -> None:
    with ExitStack() as stack:
        scratch = stack.enter_context(cache.scratch())
        # Closed in reverse: the workers end before their runner and their files go.
        resources = stack.enter_context(ExitStack())
        pool = stack.enter_context(closing(Pool(options, scratch)))
        opened = resources.enter_context(open_target(spec, options.platform, options.python))
        selected = _selected(pool.catalogue(), options)
        checks = shard_of(selected, options)
        ledger.begin(opened.target, opened.library, checks, selected)

        reports = _reports(pool, checks, opened, options, ledger, resources)
        counts: Counter[Outcome] = Counter()
        with progress(f"Checking {opened.target.name} {opened.target.version}", len(checks)) as update:
            for report in reports:
                result = ledger.add(report)
                on_result(report, result)
                counts[result.outcome] += 1
                update(
                    counts.total(), ", ".join(f"{counts[each]} {each}" for each in Outcome if counts[each])
                )
                if options.fail_fast and result.outcome.is_failure:
                    break


def list_checks(options: CheckOptions) -> list[Check]:
    with cache.scratch() as scratch, closing(Pool(options, scratch)) as pool:
        return _selected(pool.catalogue(), options)


def _selected(catalogue: Catalogue, options: CheckOptions) -> list[Check]:
    if catalogue.checks:
        return catalogue.checks
    cause = f"No check in {', '.join(options.only)} matches {options.keyword or ', '.join(options.ids)!r}."
    if catalogue.thorough_left_out:
        raise UserError(cause, f"Add --thorough, which has {catalogue.thorough_left_out} that do.")
    raise UserError(cause, "`tfconform list` shows the ids.")


def _reports(
    pool: Pool,
    checks: Sequence[Check],
    opened: OpenTarget,
    options: CheckOptions,
    ledger: Ledger,
    resources: ExitStack,
) -> Iterator[Report]:
    """Prepares the runner at once, so that its progress shows before that of the checks."""
    runner: Runner = HostRunner()
    refused: list[Report] = []
    if any(check.lane.runs_target for check in checks):
        try:
            _require_runnable(opened)
            with_python = any(check.group == "python" for check in checks)
            runner = prepared_runner(resources, opened, options, with_python)
        except UserError as error:
            refused = [
                Report(check, Outcome.NOT_RUN, str(error)) for check in checks if check.lane.runs_target
            ]
            checks = [check for check in checks if not check.lane.runs_target]
    ledger.ran_in = runner.description
    ledger.notes += runner.notes
    return chain(
        refused, pool.run(checks, with_stated_version(opened.target, options), opened.library, runner)
    )


def _require_runnable(opened: OpenTarget) -> None:
    target = opened.target
    if not target.entry:
        raise UserError("This package holds no TensorFlow library to run.", "The audit says what is missing.")
    if target.kind == "conda" and target.sha256:
        raise UserError(
            "A conda package cannot run without its dependencies.",
            "Use --only audit, or install it and give the prefix.",
        )
