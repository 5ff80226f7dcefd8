"""`tfconform bisect`."""

from typing import Any

import click
from packaging.version import InvalidVersion, Version

from tfconform.cli._options import policy_options, runner_options, wheel_options, worker_options
from tfconform.console import printable
from tfconform.options import CheckOptions

_FINDINGS_SHOWN = 3


def _version(_ctx: click.Context, _param: click.Parameter, text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise click.BadParameter(f"{text!r} is not a version such as 2.21.0 or 2.23.0.dev20261202.") from None


@click.command("bisect", short_help="Find the first release or nightly that fails a check.")
@click.argument("project")
@click.option("--good", required=True, metavar="VERSION", callback=_version, help="One that passes.")
@click.option("--bad", required=True, metavar="VERSION", callback=_version, help="A later one that fails.")
@click.option("--check", "check_id", required=True, metavar="ID", help="With or without its [parameters].")
@click.option("--pre", is_flag=True, help="Try release candidates too.")
@policy_options
@wheel_options
@runner_options
@worker_options
def command(project: str, good: Version, bad: Version, check_id: str, pre: bool, **flags: Any) -> None:
    """Find the first version of PROJECT on pip's index in which a check fails or shows a known defect.

    For source commits, use `git bisect run tfconform build ENV --source . --git-bisect -k ID`.
    """
    from tfconform.bisect import bisect

    found = bisect(project, good, bad, check_id, CheckOptions(**flags), pre=pre)
    click.echo(printable(f"\nLast good: {project} {found.last_good}\n{found}"))
    for _, finding in found.evidence[:_FINDINGS_SHOWN]:
        click.echo(printable(f"  {finding.key}: {finding.message}".replace("\n", "\n  ")))
    click.echo(printable(f"Rerun: {found.evidence[0].result.rerun}"))
