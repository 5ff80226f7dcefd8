"""`nox -s bench [-- WORD...]`: the rows whose names hold any of the words, as a Markdown table."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from tfconform import cache
from tfconform.targets.opening import open_target
from tfconform.targets.pinned import PINNED_VERSION, pinned_requirement
from tools.bench import upstream
from tools.bench.measuring import Measure, measure

_ONE_CHECK = "capi.library.loads"
_FOUR_FAMILIES = ("--only=audit,capi", "-k", "matmul or dlpack or shape_inference or audit.names")
_AUDITWHEEL, _INSTALL = "upstream: auditwheel show", "upstream: venv, pip install, two imports"
_WHOLE, _AUDIT = "whole check, cold", "audit, cold"
_OTHER_WHEELS = {"CUDA": "manylinux_2_27_x86_64", "Windows": "win_amd64"}


class Row(NamedTuple):
    name: str
    run: Callable[[], Measure]
    goal_seconds: float = 0
    is_cold: bool = False
    is_upstream: bool = False


class Bench:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._command = str(Path(sys.executable).with_name("tfconform"))

    def rows(self) -> Iterator[Row]:
        wheel = pinned_requirement()
        check = partial(self._check, wheel)
        yield Row("--help", lambda: measure([self._command, "--help"]), 0.2)
        yield Row(_WHOLE, check, 30, is_cold=True)
        yield Row("whole check, warm", check)
        yield Row("whole check through nox, cold", partial(self._nox, wheel), is_cold=True)
        yield Row("matmul, DLPack, shapes and names, cold", partial(check, *_FOUR_FAMILIES), 12, is_cold=True)
        yield Row("one check, warm", partial(check, "-k", _ONE_CHECK), 2)
        yield Row("one check through nox, warm", partial(self._nox, wheel, "-k", _ONE_CHECK), 2)
        yield Row(_AUDIT, partial(check, "--only", "audit"), 5.7, is_cold=True)
        yield Row("capi, warm", partial(check, "--only", "capi"), 6)
        yield Row("capi --thorough, warm", partial(check, "--only", "capi", "--thorough"), 90)
        yield Row("ops, warm", partial(check, "--only", "ops"), 7)
        yield Row("python, cold", partial(check, "--only", "python"), 10, is_cold=True)
        yield Row("python, warm", partial(check, "--only", "python"))
        for name, platform in _OTHER_WHEELS.items():
            audit = partial(
                self._check, f"tensorflow=={PINNED_VERSION}", "--platform", platform, "--only", "audit"
            )
            yield Row(f"audit of the {name} wheel, cold", audit, is_cold=True)
            yield Row(f"audit of the {name} wheel, warm", audit)
        yield Row("C archive, cold", lambda: self._check(self._c_archive), is_cold=True)
        yield Row("C archive, warm", lambda: self._check(self._c_archive))
        yield Row("diff of saved results", lambda: self._tfconform("diff", self._saved, self._saved), 1)
        yield Row("report of saved results", lambda: self._tfconform("report", self._saved))
        yield Row(_AUDITWHEEL, lambda: upstream.auditwheel_show(self._wheel), is_upstream=True)
        yield Row(_INSTALL, lambda: upstream.install_and_import(self._wheel, self._scratch), is_upstream=True)

    def _tfconform(self, *arguments: str | Path, out: str = "out") -> Measure:
        return measure([self._command, *arguments, "--out", self._scratch / out])

    def _check(self, *arguments: str | Path) -> Measure:
        return self._tfconform("check", *arguments)

    def _nox(self, *arguments: str) -> Measure:
        out = self._scratch / "out"
        return measure([sys.executable, "-m", "nox", "-s", "conformance", "--", *arguments, "--out", out])

    @cached_property
    def _wheel(self) -> Path:
        with open_target(pinned_requirement()) as opened:
            return Path(opened.target.location)

    @cached_property
    def _c_archive(self) -> Path:
        self._tfconform("package", pinned_requirement(), out="package")
        return next((self._scratch / "package").glob("*.tar.gz"))

    @cached_property
    def _saved(self) -> Path:
        self._tfconform("check", pinned_requirement(), out="saved")
        return self._scratch / "saved" / "results.json"


def timed(row: Row, repeats: int) -> Measure:
    """The median time and the peak memory. A first run, not counted, fetches whatever is needed."""
    if row.is_upstream:
        return row.run()
    row.run()
    measures = []
    for _ in range(repeats):
        if row.is_cold:
            for path in cache.root().iterdir():
                if path.name != "downloads":
                    cache.remove(path)
        measures.append(row.run())
    seconds, first, largest = zip(*measures, strict=True)
    return Measure(statistics.median(seconds), max(first), max(largest))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    # A cache of its own, since a cold run empties it.
    os.environ["TFCONFORM_CACHE"] = str(cache.folder("bench"))
    # Or an editable install would be compiled anew in every process, as no real install is.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    seconds = {}
    print("| What | Seconds | Goal | First process, MB | Largest worker, MB |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for row in Bench(Path(scratch)).rows():
            if any(word in row.name for word in arguments.words or [""]):
                took = timed(row, arguments.repeats)
                seconds[row.name] = took.seconds
                verdict = "met" if took.seconds <= row.goal_seconds else "**missed**"
                goal = f"{row.goal_seconds:g}, {verdict}" if row.goal_seconds else ""
                memory = f"{took.first_process_mb:.0f} | {took.largest_child_mb:.0f}"
                print(f"| {row.name} | {took.seconds:.2f} | {goal} | {memory} |", flush=True)
    for ours, theirs, goal_ratio in ((_WHOLE, (_AUDITWHEEL, _INSTALL), 5), (_AUDIT, (_AUDITWHEEL,), 20)):
        if seconds.keys() >= {ours, *theirs}:
            ratio = sum(seconds[name] for name in theirs) / seconds[ours]
            print(f"\n{ours}: {ratio:.1f} times as fast as {' plus '.join(theirs)} (goal: {goal_ratio}).")


main()
