"""The site: an overview of every night, and pages for the latest. It is made from the history alone."""

import textwrap
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from tfconform.console import printable
from tfconform.diff import Diff
from tfconform.diff.showing import DIFF, render_diff
from tfconform.nightly.history import Night, State, Track, tracks_in, worst_state
from tfconform.nightly.supply import BUILD_FOLDER
from tfconform.results import Run, load_run
from tfconform.views.folder import PAGE, RESULTS, remove_files, write_files
from tfconform.views.overview import DETAILED_RUNS, Entry, render_overview
from tfconform.views.run_page import render_run
from tfconform.views.verdict import tally

SUMMARY = "summary.md"
_CHANGES = "changes.html"
_LOG = "build.log"
_MEANINGS = {
    State.REGRESSED: "Something that the last good night had is broken.",
    State.NOT_RUN: "A night could not run, so there is no verdict on its build.",
    State.STALE: "No fresh build has come, so there is no verdict on today's source.",
    State.FAILING: "There are faults, but no new regressions.",
    State.UNCHANGED: "There is no new build to check.",
    State.GOOD: "No regressions.",
}


def write_site(history: Path, out: Path, today: date) -> dict[str, Night]:
    """Returns where each track stands today."""
    tracks = tracks_in(history)
    # A mistyped project or env must not stand as a failure for ever.
    tracks = [
        each for each in tracks if any(n.is_judged or n.date >= str(today) for n in each.nights())
    ] or tracks
    entries: list[Entry] = []
    latest: dict[str, Night] = {}
    headlines = []
    for track in tracks:
        nights = track.nights()
        if nights[-1].date < str(today):
            summary = f"The job has not reported since {nights[-1].date}."
            nights.append(Night(str(today), State.NOT_RUN, summary))
        entries += _write_track(track, nights, out / track.name, max(DETAILED_RUNS // len(tracks), 2))
        latest[track.name] = nights[-1]
        headlines.append(entries[-1])
    state = worst_state(list(latest.values()))
    subject = f"The night of {max(night.date for night in latest.values())}"
    page = render_overview(subject, str(state), _MEANINGS[state], entries, headlines)
    lines = (line for name, night in latest.items() for line in night_lines(name, night))
    # Indented, the lines are a code block, in which text from a target stays text.
    block = textwrap.indent(printable("\n".join(lines)), "    ")
    write_files(out, {PAGE: page, SUMMARY: f"<!-- tfconform -->\n## {subject}: {state}\n\n{block}\n"})
    return latest


def night_lines(track: str, night: Night) -> Iterator[str]:
    counts = f": {tally(night.counts)}" if night.counts else ""
    yield f"{night.state.upper():<10} {night.date} {track} {night.version}".rstrip() + counts
    yield from (textwrap.indent(line, "  ") for line in (night.summary, *night.details))


def _write_track(track: Track, nights: list[Night], out: Path, detailed: int) -> list[Entry]:
    names = [night.name for night in nights if (track.folder / night.name / RESULTS).exists()]
    runs = {name: load_run(track.folder / name) for name in names[-detailed:]}
    _keep_the_newest_wheel(list(runs.values()), out / BUILD_FOLDER)
    for folder in out.glob("[0-9]*"):
        if folder.name not in runs:
            remove_files(folder, (PAGE, _CHANGES, RESULTS, _LOG))
    entries = [_entry(track, night) for night in nights]
    for night, entry in zip(nights, entries, strict=True):
        if night.name in runs:
            _write_night(runs[night.name], track.folder / night.name, out / night.name, entry)
    return entries


def _entry(track: Track, night: Night) -> Entry:
    facts = (night.counts, night.size, night.summary, night.details)
    return Entry(track.name, night.version, night.date, str(night.state), *facts)


def _keep_the_newest_wheel(runs: list[Run], folder: Path) -> None:
    """Of source builds. Only the run whose wheel is still there links to it."""
    built = [run for run in runs if "artifact" in run.build]
    wheels = [folder / Path(run.build.pop("artifact")).name for run in built]
    for wheel in set(wheels) - set(wheels[-1:]):
        wheel.unlink(missing_ok=True)
    if wheels and wheels[-1].exists():
        built[-1].build["artifact"] = f"../{BUILD_FOLDER}/{wheels[-1].name}"


def _write_night(run: Run, saved: Path, out: Path, entry: Entry) -> None:
    path = f"{out.parent.name}/{out.name}"
    home = {"All nights": f"../../{PAGE}"}
    files = {
        name: (saved / name).read_text(encoding="utf-8")
        for name in (RESULTS, _LOG)
        if (saved / name).exists()
    }
    links = {**home, "Results as JSON": RESULTS}
    if (saved / DIFF).exists():
        files[_CHANGES] = render_diff(Diff.from_json((saved / DIFF).read_bytes()), {**home, "Report": PAGE})
        links["Changes since the last good night"] = _CHANGES
        entry.links["Changes"] = f"{path}/{_CHANGES}"
    write_files(out, {**files, PAGE: render_run(run, links)})
    entry.page = f"{path}/{PAGE}"
    if entry.counts:
        entry.outcomes = {result.id: result.outcome for result in run.results}
