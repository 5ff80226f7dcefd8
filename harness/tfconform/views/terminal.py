"""The short summary that ends a run."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from tfconform.console import printable
from tfconform.results import Outcome, Result, Run
from tfconform.views.verdict import tally, target_label, verdict

_FAILURES_SHOWN = 10
_FINDINGS_SHOWN = 3
_COLOURS = {0: "green", 1: "red", 2: "yellow"}


def show_summary(run: Run, out: Path) -> None:
    for line in _details(run):
        click.echo(printable(line))
    word = click.style(verdict(run), fg=_COLOURS[run.exit_status], bold=True)
    click.echo(f"\n{word}  {printable(target_label(run))}: {tally(run)} in {run.seconds:.1f} s")
    for note in run.notes:
        click.echo(printable(note))
    click.echo(f"Report: {out / 'index.html'}")


def _details(run: Run) -> Iterator[str]:
    if run.defects:
        yield "\nKnown defects:"
        yield from (f"  - {textwrap.shorten(each['reason'], 200)}" for each in run.defects.values())
    failures = list(filter(run.fails, run.results))
    for result in failures[:_FAILURES_SHOWN]:
        yield from _failure(result)
    if len(failures) > _FAILURES_SHOWN:
        yield f"\n... and {len(failures) - _FAILURES_SHOWN} more in the report."
    for reason, count in Counter(r.message for r in run.results if r.outcome is Outcome.NOT_RUN).items():
        yield f"\n{count} not run: {reason}"


def _failure(result: Result) -> Iterator[str]:
    yield f"\n{result.outcome.upper()}  {result.id}\n  {result.title}"
    findings = [finding for finding in result.findings if not finding.known] or result.findings
    for finding in findings[:_FINDINGS_SHOWN]:
        yield textwrap.indent(f"{finding.key}: {finding.message}", "    ")
    if len(findings) > _FINDINGS_SHOWN:
        yield f"    ... and {len(findings) - _FINDINGS_SHOWN} more"
    yield f"  Rerun: {result.rerun}"
