"""`tfconform package`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tfconform.cli._defaults import Job, default_jobs
from tfconform.cli._options import check_options, out_option
from tfconform.options import CheckOptions


@click.command("package", short_help="Make a C package from a wheel, then check it.")
@click.argument("target", required=False)
@out_option
@check_options
def command(target: str | None, out: Path, **flags: Any) -> None:
    """Make a libtensorflow .tar.gz from TARGET, a Linux wheel or a requirement, then check it.

    With none, use the wheels of the latest build, or the pinned release if nothing was ever built.
    """
    from tfconform.check import check_target
    from tfconform.cpackage import make_package
    from tfconform.targets.opening import open_target
    from tfconform.views import claim_folder

    options = CheckOptions(**flags)
    jobs = [Job(target, options)] if target else default_jobs(options, "packaging")
    statuses = set()
    for number, job in enumerate(jobs, 1):
        folder = out if len(jobs) == 1 else out / str(number)
        claim_folder(folder)
        with open_target(job.spec, options.platform, options.python) as opened:
            archive = make_package(opened, folder)
        # These chose the wheel, and mean nothing for the archive.
        for_archive = replace(job.options, platform="", python="")
        statuses.add(check_target(str(archive), for_archive, folder, build=job.build).exit_status)
        click.echo(f"Package: {archive}")
    sys.exit(1 if 1 in statuses else max(statuses))
