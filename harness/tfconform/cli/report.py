"""`tfconform report`."""

import sys
from pathlib import Path

import click

from tfconform.cli._options import out_option


@click.command("report", short_help="Merge shards, or set several runs side by side.")
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
@out_option
def command(results: tuple[Path, ...], out: Path) -> None:
    """Make a report from saved RESULTS: results.json files, or folders that hold them at any depth.

    The shards of a run are merged, and a missing one makes the run incomplete. Several runs give a matrix
    and plots. The exit status is that of the worst run.
    """
    from tfconform.views.collection import write_collection

    sys.exit(write_collection(results, out))
