"""`tfconform diff`."""

import sys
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
from tfconform.options import CheckOptions
from tfconform.results import Run, load_run


@click.command("diff", short_help="Show what changed between two builds.")
@click.argument("old")
@click.argument("new")
@click.option(
    "--uses",
    type=click.Path(path_type=Path),
    help="Keep only what this binary, source folder or list of functions and ops can feel.",
)
@out_option
@selection_options
@policy_options
@wheel_options
@runner_options
@worker_options
def command(old: str, new: str, uses: Path | None, out: Path, **flags: Any) -> None:
    """Compare OLD with NEW, each a target or a saved results.json. Exit with 1 if NEW breaks something."""
    from tfconform.diff import compare
    from tfconform.diff.showing import DIFF, show_diff, write_diff
    from tfconform.diff.uses import narrow, read_mentions
    from tfconform.views.folder import PAGE, claim_folder

    options = CheckOptions(**flags)
    specs = {"old": old, "new": new}
    # Whatever can be refused at once comes before the checks.
    claim_folder(out, (DIFF, PAGE))
    mentions = read_mentions(uses) if uses else None
    runs = {side: load_run(Path(spec)) for side, spec in specs.items() if _is_saved(Path(spec))}
    targets = {side: spec for side, spec in specs.items() if side not in runs}
    for side in targets:
        claim_folder(out / side)
    runs |= {side: _checked(spec, options, out / side) for side, spec in targets.items()}

    diff = compare(runs["old"], runs["new"], options.only)
    if mentions:
        narrow(diff, mentions, runs["old"], runs["new"])
    write_diff(diff, out, {f"The {side} build's report": f"{side}/{PAGE}" for side in targets})
    show_diff(diff, out)
    sys.exit(diff.exit_status)


def _is_saved(path: Path) -> bool:
    return path.suffix.lower() == ".json" or (path / "results.json").is_file()


def _checked(spec: str, options: CheckOptions, out: Path) -> Run:
    from tfconform.check import quiet_run
    from tfconform.views import write_report

    run = quiet_run(spec, options)
    write_report(run, out)
    return run
