"""One run of the source checks. `ci/checks/helpers.bash` describes what bats is given."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

from tfconform import cache, cache_entries
from tfconform.console import say
from tfconform.errors import UserError, suggestion
from tfconform.resources import data_folder
from tfconform.results import Result, Run
from tfconform.source_checks import tap, tools
from tfconform.source_checks.checkout import Checkout, read_checkout
from tfconform.views import claim_folder, show_summary, write_report


@dataclass(frozen=True)
class SourceOptions:
    keyword: str = ""
    changed: bool = False
    base: str = ""
    bazel: str = ""
    fetch: bool = False


def check_source(path: Path, options: SourceOptions, out: Path) -> Run:
    started, clock = datetime.now(timezone.utc), time.monotonic()
    if sys.platform == "win32" or not shutil.which("bash"):
        raise UserError("The source checks need bash.", "Install it; on Windows, run them in WSL.")
    claim_folder(out)
    checks = _selected(options.keyword)
    checkout = read_checkout(path, options.base)
    if options.changed and not checkout.base:
        raise UserError(f"{path} has no git history, so nothing counts as changed.", "Leave out --changed.")
    scope = f"{len(checkout.files):,} files, {len(checkout.changed):,} changed since {checkout.base}"
    say(f"Checking {checkout.root}: {scope}" if checkout.base else f"Checking {checkout.root}")

    with cache.scratch() as scratch, _bazel_output_base(checkout) as output_base:
        variables = {**_variables(checkout, options, checks, scratch), "BAZEL_OUTPUT_BASE": str(output_base)}
        results = list(tap.results_in(_run_bats(checkout.root, checks, variables), checks))
    run = Run(
        target={
            "name": checkout.root.name,
            "version": checkout.commit[:12],
            "platform": "source",
            "kind": "source",
            "origin": str(path),
        },
        results=[
            replace(each, rerun=_rerun(path, options, each)) if each.findings else each for each in results
        ],
        facts={"Files": len(checkout.files)}
        | ({f"Changed since {checkout.base}": len(checkout.changed)} if checkout.base else {}),
        options=asdict(options),
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 2),
    )
    show_summary(run, out)
    write_report(run, out)
    return run


def _selected(keyword: str) -> dict[str, Result]:
    checks = tap.catalogue(data_folder("ci") / "checks")
    if chosen := {name: check for name, check in checks.items() if keyword.lower() in check.id}:
        return chosen
    raise UserError(
        f"No source check matches {keyword!r}.", suggestion(keyword, (c.id for c in checks.values()))
    )


@contextmanager
def _bazel_output_base(checkout: Checkout) -> Iterator[Path]:
    """Apart from the user's own, whose server and analysis cache the checks' flags would disturb."""
    folder = cache.folder("queries", cache.key_of(checkout.root))
    with cache_entries.using(folder, cache_entries.size_on_disk(folder)):
        yield folder / "base"


def _variables(
    checkout: Checkout, options: SourceOptions, checks: dict[str, Result], scratch: Path
) -> dict[str, str]:
    def listed(name: str, paths: Iterable[str]) -> str:
        (scratch / name).write_bytes(b"".join(os.fsencode(path) + b"\0" for path in paths))
        return str(scratch / name)

    bazel = shutil.which(options.bazel or "bazel") or ""
    if options.bazel and not bazel:
        raise UserError(f"{options.bazel} is not a program.", "Give --bazel the path of Bazel or Bazelisk.")
    variables = {
        "ALL_FILES": listed("all", checkout.files),
        "CHANGED_FILES": listed("changed", checkout.changed),
        "SELECTED_FILES": str(scratch / ("changed" if options.changed else "all")),
        "BASE": checkout.base,
        "BASE_COMMIT": checkout.base_commit,
        "PYTHON": sys.executable,
        "BUILDIFIER": str(tools.buildifier()),
        "BAZEL": bazel and str(Path(bazel).absolute()),
        "BAZEL_MAY_FETCH": "yes" * options.fetch,
        "PYLINT_FOLDER": "",
        "PYLINT_PROBLEM": "",
        "TMPDIR": str(scratch),
    }
    if "pylint" in checks and any(name.endswith(".py") for name in checkout.changed):
        try:
            variables["PYLINT_FOLDER"] = str(tools.pylint_folder())
        except UserError as error:
            variables["PYLINT_PROBLEM"] = str(error)
    return variables


def _run_bats(root: Path, names: Iterable[str], variables: dict[str, str]) -> str:
    only = f"^({'|'.join(names)}):"
    command = ["bash", str(tools.bats()), "--tap", "--timing", "--filter", only]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BATS_")}
    with subprocess.Popen(
        [*command, data_folder("ci") / "checks"],
        cwd=root,
        env={**inherited, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # so that all it starts can be ended together
    ) as bats:
        try:
            output = bats.communicate()[0].decode(errors="replace")
        except BaseException:
            with suppress(OSError):
                os.killpg(bats.pid, signal.SIGTERM)
            raise
    if not re.search(r"^(not )?ok \d", output, re.MULTILINE):
        raise UserError(f"bats did not start: {output.strip()}", "Check that your bash works.")
    return output


def _rerun(path: Path, options: SourceOptions, result: Result) -> str:
    words = ["tfconform", "source-checks", str(path), "-k", result.id]
    for name, value in asdict(replace(options, keyword="")).items():
        if value:
            words += [f"--{name}"] if value is True else [f"--{name}", value]
    return shlex.join(words)
