"""The page of several runs: where each stands, plots over time, and a matrix of checks by build."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tfconform.console import megabytes
from tfconform.results import Outcome
from tfconform.views import plots
from tfconform.views.html import render

# The number of runs that get a column in the matrix and a page of their own.
DETAILED_RUNS = 30
_PLOTTED = {
    "failed": (Outcome.FAILED, Outcome.CRASHED, Outcome.TIMEOUT),
    "known": (Outcome.KNOWN,),
    "skipped": (Outcome.SKIPPED,),
}


@dataclass
class Entry:
    """One run, or one night that had none."""

    series: str  # entries of one series are builds of the same thing, oldest first
    version: str
    date: str
    state: str
    counts: dict[str, int]  # by outcome; empty if nothing ran
    size: int = 0
    summary: str = ""
    details: Sequence[str] = ()
    page: str = ""
    links: dict[str, str] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # by check, for a column of the matrix


class MatrixRow(NamedTuple):
    check: str
    outcomes: list[Outcome | None]
    differs: bool


def render_overview(
    subject: str, verdict: str, meaning: str, entries: Sequence[Entry], headlines: Sequence[Entry]
) -> str:
    """`headlines` are the entries that go on the first screen."""
    series: dict[str, list[Entry]] = {}
    for entry in entries:
        series.setdefault(entry.series, []).append(entry)
    columns = [entry for entry in entries if entry.outcomes]
    rows = _matrix(columns)
    return render(
        "overview.html",
        subject=subject,
        verdict=verdict,
        meaning=meaning,
        links={},
        headlines=headlines,
        series=series,
        plots={name: drawn for name, each in series.items() if (drawn := _plots(each))},
        frame=plots,
        columns=columns,
        rows=rows,
        groups=list(dict.fromkeys(row.check.partition(".")[0] for row in rows)),
    )


def _matrix(columns: Sequence[Entry]) -> list[MatrixRow]:
    rows = []
    for check in dict.fromkeys(check for column in reversed(columns) for check in column.outcomes):
        outcomes = [column.outcomes.get(check) for column in columns]
        # A run that did not select the check does not disagree about it.
        rows.append(MatrixRow(check, outcomes, len(set(outcomes) - {None}) > 1))
    return rows


def _plots(entries: Sequence[Entry]) -> list[plots.Plot]:
    def counts_of(outcomes: Sequence[Outcome]) -> list[int | None]:
        return [
            sum(entry.counts.get(each, 0) for each in outcomes) if _is_whole(entry) else None
            for entry in entries
        ]

    drawn = []
    if sum(map(_is_whole, entries)) > 1:
        passed = {"passed": counts_of([Outcome.PASSED, Outcome.FIXED])}
        others = {name: counts_of(outcomes) for name, outcomes in _PLOTTED.items()}
        drawn += [plots.plot("Checks passed", passed, str), plots.plot("Other outcomes", others, str)]
    if sum(bool(entry.size) for entry in entries) > 1:
        drawn.append(plots.plot("Size", {"": [entry.size or None for entry in entries]}, megabytes))
    return drawn


def _is_whole(entry: Entry) -> bool:
    """The counts of a run that stopped early would read as a fall in quality."""
    return bool(entry.counts) and entry.state not in ("not-run", "incomplete")
