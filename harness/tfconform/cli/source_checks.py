"""`tfconform source-checks`."""

import sys
from pathlib import Path
from typing import Any

import click

from tfconform.cli._options import out_option


@click.command("source-checks", short_help="Run the bats checks on a source tree.")
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@out_option
@click.option("-k", "--keyword", default="", metavar="TEXT", help="Run the checks whose id holds this.")
@click.option("--changed", is_flag=True, help="Look only at files that have changed.")
@click.option(
    "--base", default="", metavar="REF", help="What changes count from; origin's main branch by default."
)
@click.option("--bazel", default="", metavar="PROGRAM", help="The Bazel to query with; `bazel` by default.")
@click.option("--fetch", is_flag=True, help="Let Bazel download what the tree depends on: several GB.")
def command(path: Path, out: Path, **flags: Any) -> None:
    """Check the TensorFlow source tree at PATH: file names, links, style and the wheel's dependencies."""
    from tfconform.source_checks.run import SourceOptions, check_source

    sys.exit(check_source(path, SourceOptions(**flags), out).exit_status)
