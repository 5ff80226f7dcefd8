"""`tfconform list`."""

from typing import Any

import click

from tfconform.cli._options import selection_options
from tfconform.options import CheckOptions


@click.command("list")
@selection_options
def command(**flags: Any) -> None:
    """List the checks, each with what it requires."""
    from tfconform.check import list_checks

    for check in list_checks(CheckOptions(**flags)):
        click.echo(f"{check.id}  {check.title}")
