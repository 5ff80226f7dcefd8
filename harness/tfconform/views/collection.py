"""A report of saved runs: one run's own files, or an overview with a page for each."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

import click
from packaging.version import InvalidVersion, Version

from tfconform.console import printable
from tfconform.errors import UserError
from tfconform.files import safe_name
from tfconform.results import Run, load_run
from tfconform.views.folder import PAGE, RESULTS, claim_folder, write_files, write_report
from tfconform.views.overview import DETAILED_RUNS, Entry, render_overview
from tfconform.views.run_page import render_run
from tfconform.views.shards import is_shard, merge_shards
from tfconform.views.terminal import show_summary, show_verdict
from tfconform.views.verdict import counted, tally, target_label, verdict

_HEADLINES = 6
_MAX_READERS = 8
_WORST_FIRST = {"fail": 1, "incomplete": 2, "pass": 0}  # with their exit statuses


class _Saved(NamedTuple):
    """Hundreds of whole runs would not fit in memory, so those that get a page are read again."""

    entry: Entry
    started: str
    load: Callable[[], Run]


def write_collection(paths: Iterable[Path], out: Path) -> int:
    """Returns the exit status of the worst run."""
    claim_folder(out, [PAGE])
    saved = list(_read(_results_files(paths, out), out))
    if len(saved) == 1:
        run = saved[0].load()
        write_report(run, out)
        show_summary(run, out)
        return run.exit_status

    saved.sort(key=lambda each: (each.entry.series, _version_order(each.entry.version), each.started))
    newest_first = _newest_first(saved)
    for each in newest_first[: max(DETAILED_RUNS, len({each.entry.series for each in saved}))]:
        _write_page(each, out, f"runs/{saved.index(each) + 1}-{safe_name(each.entry.version)}")
    return _write_overview([each.entry for each in saved], [each.entry for each in newest_first], out)


def _newest_first(saved: list[_Saved]) -> list[_Saved]:
    """The newest of every series, then the one before it in every series, and so on."""
    series = [list(runs)[::-1] for _, runs in groupby(saved, lambda each: each.entry.series)]
    return [each for generation in zip_longest(*series) for each in generation if each]


def _write_page(saved: _Saved, out: Path, folder: str) -> None:
    run = _linked_from(out / folder, saved.load(), out)
    write_files(out / folder, {PAGE: render_run(run, {"All runs": f"../../{PAGE}"})})
    saved.entry.page = f"{folder}/{PAGE}"
    saved.entry.outcomes = {result.id: result.outcome for result in run.results}


def _write_overview(entries: list[Entry], newest_first: list[Entry], out: Path) -> int:
    states = [entry.state for entry in entries]
    counts = {state: states.count(state) for state in _WORST_FIRST if state in states}
    worst = next(iter(counts))
    subject = counted(len(entries), "run")
    headlines = sorted(newest_first, key=lambda entry: list(_WORST_FIRST).index(entry.state))[:_HEADLINES]
    write_files(out, {PAGE: render_overview(subject, worst, f"{tally(counts)}.", entries, headlines)})
    for entry in entries:
        if entry.page:
            click.echo(
                printable(f"{entry.state.upper():<10}  {entry.series} {entry.version}: {tally(entry.counts)}")
            )
    show_verdict(worst.upper(), _WORST_FIRST[worst], f"{subject}: {tally(counts)}")
    click.echo(f"Report: {out / PAGE}")
    return _WORST_FIRST[worst]


def _results_files(paths: Iterable[Path], out: Path) -> list[Path]:
    files: list[Path] = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif (path / RESULTS).exists() and path.resolve() != out.resolve():
            files.append(path / RESULTS)
        else:
            # What an earlier merge left in --out counts only if there is nothing else.
            found = sorted(path.rglob(RESULTS))
            files += [file for file in found if file.parent.resolve() != out.resolve()] or found
            if not found:
                raise UserError(f"There is no {RESULTS} in {path}.", "Give the --out folder of a check.")
    return list({file.resolve(): file for file in files}.values())


def _read(files: list[Path], out: Path) -> Iterator[_Saved]:
    def load(file: Path) -> Run:
        return _linked_from(out, load_run(file), file.parent)

    if len(files) > DETAILED_RUNS:
        # Parsing makes no cycles, and looking for them would double its time.
        with ProcessPoolExecutor(min(os.cpu_count() or 1, _MAX_READERS), initializer=gc.disable) as readers:
            summaries = list(readers.map(_summary_of, files))
    else:
        summaries = list(map(_summary_of, files))
    shards = []
    for file, summary in zip(files, summaries, strict=True):
        if summary:
            yield _Saved(*summary, partial(load, file))
        else:
            shards.append(load(file))
    for run in merge_shards(shards):
        yield _Saved(_entry(run), run.started, partial(replace, run))


def _summary_of(file: Path) -> tuple[Entry, str] | None:
    """None for a shard, and for a file whose error is to be raised where the user sees it."""
    with suppress(UserError):
        if not is_shard(run := load_run(file)):
            return _entry(run), run.started
    return None


def _entry(run: Run) -> Entry:
    return Entry(
        series=target_label({**run.target, "version": ""}),
        version=str(run.target.get("version", "")),
        date=run.started[:10],
        state=verdict(run).lower(),
        counts={str(outcome): count for outcome, count in run.counts.items()},
        size=run.target.get("size", 0),
        details=run.notes,
    )


def _linked_from(folder: Path, run: Run, home: Path) -> Run:
    """The links to a build's files are relative to `home`; make them work from `folder`."""
    links = {}
    for key in run.build.keys() & {"log", "artifact"}:
        with suppress(ValueError):  # on Windows, nothing leads from one drive to another
            links[key] = Path(os.path.relpath(home / run.build[key], folder)).as_posix()
    return replace(run, build={**run.build, **links})


def _version_order(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        return Version("0")
