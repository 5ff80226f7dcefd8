"""`tfconform check`."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import click

from tfconform.cli._options import check_options, out_option
from tfconform.console import say
from tfconform.errors import UserError, redact
from tfconform.options import CheckOptions


class _Job(NamedTuple):
    spec: str
    options: CheckOptions
    build: dict[str, Any] | None = None


@click.command("check", short_help="Check a TensorFlow binary.")
@click.argument("targets", nargs=-1)
@out_option
@check_options
@click.option(
    "--write-known", type=click.Path(dir_okay=False, path_type=Path), help="Draft waivers into this file."
)
@click.option("--pdb", is_flag=True, help="Run in this process, for a debugger. Writes no report.")
def command(targets: tuple[str, ...], out: Path, write_known: Path | None, pdb: bool, **flags: Any) -> None:
    """Check each TARGET: a wheel, URL, requirement, libtensorflow archive, folder, environment or library.

    With none, check the wheels of the latest build, or the pinned release if nothing was ever built.
    """
    from tfconform.check import check_target
    from tfconform.files import safe_name

    options = CheckOptions(**flags)
    jobs = [_Job(spec, options) for spec in targets] or _default_jobs(options)
    if pdb:
        sys.exit(_debug(jobs[0]))
    statuses = set()
    for number, job in enumerate(jobs, 1):
        folder = out if len(jobs) == 1 else out / f"{number}-{safe_name(Path(redact(job.spec)).name)}"
        try:
            run = check_target(job.spec, job.options, folder, build=job.build)
        except UserError as error:
            say(f"Error: {error}")
            statuses.add(2)
            continue
        statuses.add(run.exit_status)
        if write_known:
            from tfconform.waivers import write_drafts

            say(f"Added {write_drafts(run, write_known)} records to {write_known}. Give each one its reason.")
    sys.exit(1 if 1 in statuses else max(statuses))


def _default_jobs(options: CheckOptions) -> list[_Job]:
    from tfconform.build.latest import latest_wheels
    from tfconform.targets.pinned import pinned_requirement

    if wheels := latest_wheels():
        say(f"No target given: checking the latest build, {', '.join(wheel.path.name for wheel in wheels)}.")
        return [_Job(str(wheel.path), wheel.options(options), wheel.build) for wheel in wheels]
    say(f"No target given and nothing built yet: checking the pinned release, {pinned_requirement()}.")
    return [_Job(pinned_requirement(), options)]


def _debug(job: _Job) -> int:
    from tfconform import cache
    from tfconform.targets.opening import open_target
    from tfconform.worker.debugging import run_here

    with (
        open_target(job.spec, job.options.platform, job.options.python) as opened,
        cache.scratch() as scratch,
    ):
        return run_here(job.options, opened.target, opened.library, scratch)
