"""`tfconform explain`."""

import difflib

import click

from tfconform.errors import UserError
from tfconform.options import CheckOptions


@click.command("explain")
@click.argument("check_id", metavar="ID")
def command(check_id: str) -> None:
    """Say what a check requires, why, and which releases fail it."""
    from tfconform.check import list_checks
    from tfconform.known import shipped_defects
    from tfconform.suite import suite_folder

    checks = list_checks(CheckOptions(thorough=True))
    variants = [check for check in checks if check_id in (check.id, check.id.partition("[")[0])]
    if not variants:
        names = list(dict.fromkeys(check.id.partition("[")[0] for check in checks))
        close = [name for name in names if check_id in name][:5] or difflib.get_close_matches(check_id, names)
        next_step = (
            f"Did you mean {', '.join(close)}?" if close else "`tfconform list --thorough` shows the ids."
        )
        raise UserError(f"There is no check {check_id!r}.", next_step)

    check = variants[0]
    lines = [*(variant.id for variant in variants), "", check.title, ""]
    if check.explanation:
        lines += [check.explanation, ""]
    lines.append(f"Source: {suite_folder() / check.source}")
    if check.thorough:
        lines.append("Runs with --thorough.")
    if check.upstream:
        lines.append(f"Covers upstream's {', '.join(check.upstream)}.")
    for defect in shipped_defects():
        if any(defect.concerns(variant.id) for variant in variants):
            lines += ["", f"Known defect ({defect.scope}): {defect.reason} {defect.link}".rstrip()]
    click.echo("\n".join(lines))
