"""`tfconform nightly`."""

import sys
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import click

from tfconform.cli._options import (
    out_option,
    policy_options,
    runner_options,
    selection_options,
    wheel_options,
    worker_options,
)
from tfconform.console import printable
from tfconform.errors import UserError
from tfconform.options import CheckOptions


@click.command("nightly", short_help="Check the newest nightly, and write the history's site.")
@click.option(
    "--project", default="tf-nightly", show_default=True, help="The nightlies' name on pip's index."
)
@click.option(
    "--build",
    "envs",
    multiple=True,
    metavar="ENV[,ENV...]",
    help="Build this from source instead. Repeatable.",
)
@click.option(
    "--source", default="", metavar="PATH|GIT_URL", help="For --build; by default, TensorFlow's own."
)
@click.option("--ref", default="", help="For --build; by default, the source's HEAD.")
@click.option(
    "--history",
    type=click.Path(file_okay=False, path_type=Path),
    default="tfconform-history",
    show_default=True,
    help="The folder to keep from night to night.",
)
@out_option
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="Run as of that day.")
@click.option(
    "--backfill",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="First check the N nightlies before it.",
)
@click.option(
    "--stale-after",
    type=click.IntRange(0),
    default=2,
    show_default=True,
    metavar="DAYS",
    help="An older build is stale.",
)
@click.option("--accept", is_flag=True, help="Take this build as good, with whatever it breaks.")
@click.option("--site-only", is_flag=True, help="Check nothing; write the site from the history.")
@selection_options
@policy_options
@wheel_options
@runner_options
@worker_options
def command(
    project: str,
    envs: tuple[str, ...],
    source: str,
    ref: str,
    history: Path,
    out: Path,
    date: datetime | None,
    backfill: int,
    stale_after: int,
    accept: bool,
    site_only: bool,
    **flags: Any,
) -> None:
    """Check the newest nightly of each platform, compare it with the last good one, bisect what it breaks,
    add the night to the history, and write the site.

    --platform takes several tags, joined by commas. The exit status is 1 for a new regression, and 2 for a
    night that could not run or whose build is stale.
    """
    from tfconform import cache
    from tfconform.nightly.history import Track, tracks_in, worst_state
    from tfconform.nightly.job import Settings, run_track
    from tfconform.nightly.site import SUMMARY, night_lines, write_site
    from tfconform.nightly.supply import FromSource, Supply, published
    from tfconform.views.folder import PAGE, claim_folder

    if history.resolve() == out.resolve():
        raise UserError(f"--history and --out are both {out}.", "Give the site a folder of its own.")
    if site_only and not tracks_in(history):
        raise UserError(f"{history} holds no nights.", "Check --history, or leave out --site-only.")
    claim_folder(out, (PAGE, SUMMARY))
    claim_folder(history, ())
    given = CheckOptions(**flags)
    options, tags = replace(given, platform=""), given.platform.replace(",", " ").split()
    settings = Settings(
        (date or datetime.now(timezone.utc)).date(), bool(date), stale_after, backfill, accept
    )

    supplies: list[Supply] = []
    if not site_only:
        built = [FromSource(env, source, ref, options, out) for env in envs]
        supplies += built or published(project, tags, options, history)
    with cache.lock("history", history.resolve()):
        nights = [
            (supply.track, night)
            for supply in supplies
            for night in run_track(supply, Track(history, supply.track), settings)
        ]
        latest = write_site(history, out, settings.today)
    nights = nights or list(latest.items())
    for track, night in nights:
        click.echo(printable("\n".join(["", *night_lines(track, night)])))
    click.echo(f"\nSite: {out / PAGE}")
    sys.exit(worst_state([night for _, night in nights]).exit_status)
