"""The short summary that ends a run."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tfconform.console import printable
from tfconform.results import Outcome, Run
from tfconform.views.causes import Cause, hits_of, known_causes, new_causes
from tfconform.views.verdict import counted, some_of, tally, target_label, verdict

WIDTH = 110
_CAUSES_SHOWN = 10
_FINDINGS_SHOWN = 3
_LINES_OF_EVIDENCE = 8
_NAMES_SHOWN = 8
_REASONS_SHOWN = 5
_COLOURS = {0: "green", 1: "red", 2: "yellow"}


def show_summary(run: Run, out: Path) -> None:
    for line in _details(run):
        click.echo(printable(line))
    show_verdict(
        verdict(run),
        run.exit_status,
        f"{target_label(run.target)}: {tally(run.counts) or 'no checks'} in {run.seconds:.1f} s",
    )
    for note in run.notes:
        click.echo(printable(note))
    click.echo(f"Report: {out / 'index.html'}")


def show_verdict(word: str, exit_status: int, text: str) -> None:
    click.echo(f"\n{click.style(word, fg=_COLOURS[exit_status], bold=True)}  {printable(text)}")


def clipped(text: str, width: int = WIDTH) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def _details(run: Run) -> Iterator[str]:
    failing, known = new_causes(hits_of(run)), known_causes(hits_of(run), run)
    if run.options.get("strict"):
        failing += known
    elif known:
        yield f"\n{counted(len(known), 'known defect')}:"
        yield from (clipped(f"  - {cause.headline}") for cause in known[:_CAUSES_SHOWN])
        yield from _rest(known, _CAUSES_SHOWN, "  ")
    for cause in failing[:_CAUSES_SHOWN]:
        yield from _failure(cause)
    yield from _rest(failing, _CAUSES_SHOWN, "\n")
    reasons = Counter(result.message for result in run.results if result.outcome is Outcome.NOT_RUN)
    for reason, count in reasons.most_common(_REASONS_SHOWN):
        yield f"\n{count} not run: {reason}"
    yield from _rest(list(reasons), _REASONS_SHOWN, "\n")


def _rest(items: Sequence[object], shown: int, prefix: str) -> Iterator[str]:
    if len(items) > shown:
        yield f"{prefix}... and {len(items) - shown} more in the report."


def _failure(cause: Cause) -> Iterator[str]:
    first, *others = (result for result, _ in cause.by_check)
    yield f"\n{cause.outcome.upper()}  {first.id}\n  {clipped(cause.headline, 3 * WIDTH)}"
    findings = cause.distinct_findings
    shown = _FINDINGS_SHOWN if cause.outcome is Outcome.FAILED else 1  # the others repeat the same crash
    for finding in findings[:shown]:
        lines = f"{finding.key}: {finding.message}".splitlines()[:_LINES_OF_EVIDENCE]
        yield textwrap.indent("\n".join(clipped(line, 4 * WIDTH) for line in lines), "    ")
    if rest := [finding.key for finding in findings[shown:]]:
        yield clipped(f"    Also: {some_of(rest, _NAMES_SHOWN)}", 4 * WIDTH)
    if others:
        yield f"  Also fails {some_of([result.id for result in others], _FINDINGS_SHOWN)}"
    if first.rerun:
        yield f"  Rerun: {first.rerun}"
