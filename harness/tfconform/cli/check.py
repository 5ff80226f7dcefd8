"""`tfconform check`."""

import sys
from pathlib import Path
from typing import Any

import click

from tfconform.cli._defaults import Job, default_jobs
from tfconform.cli._options import check_options, out_option
from tfconform.console import say
from tfconform.errors import UserError, redact
from tfconform.options import CheckOptions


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
    jobs = [Job(spec, options) for spec in targets] or default_jobs(options)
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


def _debug(job: Job) -> int:
    from tfconform import cache
    from tfconform.targets.opening import open_target
    from tfconform.worker.debugging import run_here

    with (
        open_target(job.spec, job.options.platform, job.options.python) as opened,
        cache.scratch() as scratch,
    ):
        return run_here(job.options, opened.target, opened.library, scratch)
