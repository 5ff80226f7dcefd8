"""The site: an overview of every night, and pages for the latest. It is made from the history alone."""

import shutil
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
    with_results = [night.name for night in nights if (track.folder / night.name / RESULTS).exists()]
    entries = []
    newest_wheel = ""
    for night in reversed(nights):
        entry = Entry(
            track.name,
            night.version,
            night.date,
            str(night.state),
            night.counts,
            night.size,
            night.summary,
            night.details,
        )
        entries.append(entry)
        if night.name in with_results[-detailed:]:
            run = load_run(track.folder / night.name)
            # The site keeps the newest wheel of a source build, and the history keeps none.
            wheel = run.build.pop("artifact", "")
            if wheel and not newest_wheel:
                newest_wheel = wheel
                if (out / BUILD_FOLDER / wheel).exists():
                    run.build["artifact"] = f"../{BUILD_FOLDER}/{wheel}"
            elif wheel not in ("", newest_wheel):
                (out / BUILD_FOLDER / Path(wheel).name).unlink(missing_ok=True)
            _write_night(run, track.folder / night.name, out / night.name, entry)
    for folder in out.glob("[0-9]*"):
        if folder.name not in with_results[-detailed:]:
            if (track.folder / folder.name / _LOG).exists():
                (folder / _LOG).unlink(missing_ok=True)
            remove_files(folder, (PAGE, _CHANGES, RESULTS))
    return entries[::-1]


def _write_night(run: Run, saved: Path, out: Path, entry: Entry) -> None:
    path = f"{out.parent.name}/{out.name}"
    home = {"All nights": f"../../{PAGE}"}
    files = {RESULTS: (saved / RESULTS).read_text(encoding="utf-8")}
    links = {**home, "Results as JSON": RESULTS}
    if (saved / DIFF).exists():
        files[_CHANGES] = render_diff(Diff.from_json((saved / DIFF).read_bytes()), {**home, "Report": PAGE})
        links["Changes since the last good night"] = _CHANGES
        entry.links["Changes"] = f"{path}/{_CHANGES}"
    write_files(out, {**files, PAGE: render_run(run, links)})
    if (saved / _LOG).exists():
        shutil.copyfile(saved / _LOG, out / _LOG)
    entry.page = f"{path}/{PAGE}"
    if entry.counts:
        entry.outcomes = {result.id: result.outcome for result in run.results}
