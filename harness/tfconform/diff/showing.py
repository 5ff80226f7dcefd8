"""A diff in the terminal, as a page and as JSON."""

import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from tfconform.console import printable
from tfconform.diff.model import Diff, Impact, Topic
from tfconform.views.folder import PAGE, write_files
from tfconform.views.html import render
from tfconform.views.terminal import WIDTH, clipped, show_verdict
from tfconform.views.verdict import counted, some_of, tally, target_label

DIFF = "diff.json"
_TOPICS_SHOWN = 30
_NAMES_SHOWN = 50
_DETAILS_SHOWN = 5


def write_diff(diff: Diff, out: Path, links: Mapping[str, str]) -> None:
    write_files(out, {DIFF: diff.to_json(), PAGE: render_diff(diff, links)})


def render_diff(diff: Diff, links: Mapping[str, str]) -> str:
    return render(
        "diff.html",
        diff=diff,
        subject=_subject(diff),
        links=links,
        verdict=diff.verdict,
        meaning=_meaning(diff),
        topics={impact: diff.topics(impact) for impact in diff.counts},
        areas=list(dict.fromkeys(change.area for change in diff.changes)),
    )


def show_diff(diff: Diff, out: Path) -> None:
    for line in _topic_lines(diff.topics(Impact.BREAKING)):
        click.echo(printable(line))
    if diff.not_compared:
        click.echo("\nNot compared:")
    for reason, names in list(diff.not_compared.items())[:_DETAILS_SHOWN]:
        click.echo(printable(clipped(f"  {reason} ({some_of(names, 2)})", 2 * WIDTH)))
    text = f"{_subject(diff)}: {tally(diff.counts) or 'no changes'}"
    show_verdict(diff.verdict.upper(), diff.exit_status, text)
    for note in diff.notes:
        click.echo(printable(note))
    click.echo(f"Report: {out / PAGE}")


def _subject(diff: Diff) -> str:
    same_platform = all(diff.old.get(key) == diff.new.get(key) for key in ("os", "arch"))
    targets = ({**target, "platform": ""} if same_platform else target for target in (diff.old, diff.new))
    return " to ".join(map(target_label, targets))


def _meaning(diff: Diff) -> str:
    if diff.breaking:
        return f"The new build breaks {counted(len(diff.breaking), 'thing')} that the old one had."
    if not diff.complete:
        return "No breaking change was seen, but too little could be compared to say that there is none."
    return "The new build keeps all that the old one had." if diff.changes else "Nothing changed."


def _topic_lines(topics: list[Topic]) -> Iterator[str]:
    for topic in topics[:_TOPICS_SHOWN]:
        yield clipped(f"\n{topic.area}: {topic.summary} ({len(topic.changes)})", 3 * WIDTH)
        if checks := list(dict.fromkeys(c.check for c in topic.changes if c.check not in ("", c.subject))):
            yield f"  in {some_of(checks, 2)}"
        if len(topic.changes) <= _DETAILS_SHOWN:
            lines = (": ".join(filter(None, [c.subject, *c.detail.splitlines()[:1]])) for c in topic.changes)
            yield from (clipped(f"    {line}", 2 * WIDTH) for line in dict.fromkeys(lines))
        else:
            names = some_of(topic.subjects, _DETAILS_SHOWN if topic.changes[0].check else _NAMES_SHOWN)
            yield from (f"    {line}" for line in textwrap.wrap(names, WIDTH - 4, break_long_words=False))
    if len(topics) > _TOPICS_SHOWN:
        yield f"\n... and {len(topics) - _TOPICS_SHOWN} more in the report."
