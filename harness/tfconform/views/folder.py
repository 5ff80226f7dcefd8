"""The output folder: tfconform replaces its own files there and touches no others."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from tfconform import cache
from tfconform.errors import UserError
from tfconform.files import write_text
from tfconform.results import Run

PAGE = "index.html"
RESULTS = "results.json"
PARTIAL_RESULTS = "results.partial.json"
REPORT_FILES = (RESULTS, "junit.xml", PAGE)
# What stands near the beginning of each kind of file that we write.
_SIGNATURES = {
    ".json": b'{"format": ',
    ".xml": b'<testsuites name="tfconform"',
    ".html": b'<meta name="generator" content="tfconform">',
    ".log": b"tfconform build log",
    ".md": b"<!-- tfconform -->",
}


def claim_folder(out: Path, names: Iterable[str] = REPORT_FILES) -> None:
    """Refuse now, not after the run, a folder that cannot take these files."""
    existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise UserError(f"{existing} is not a folder that you can write to.", "Choose another --out.")
    for path in (out / name for name in names):
        if path.exists() and not _is_ours(path):
            raise UserError(
                f"{path} exists, and tfconform did not write it.", "Move it, or choose another --out."
            )


def write_partial(run: Run, out: Path) -> None:
    """What a killed run leaves, beside the last whole report and not in its place."""
    write_text(out / PARTIAL_RESULTS, run.to_json())


def write_report(run: Run, out: Path) -> None:
    from tfconform.views.junit import render_junit
    from tfconform.views.run_page import render_run

    write_files(out, {RESULTS: run.to_json(), "junit.xml": render_junit(run), PAGE: render_run(run)})
    (out / PARTIAL_RESULTS).unlink(missing_ok=True)


def write_files(out: Path, texts: Mapping[str, str]) -> None:
    # Runs that share the folder must not leave a mix of their files.
    with cache.lock("out", out.resolve()):
        claim_folder(out, texts)
        for name, text in texts.items():
            write_text(out / name, text)


def remove_files(out: Path, names: Iterable[str]) -> None:
    """Those that are ours, and the folder if that empties it."""
    for path in (out / name for name in names):
        if _is_ours(path):
            path.unlink()
    with suppress(OSError):
        out.rmdir()


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return _SIGNATURES[path.suffix] in stream.read(400)
