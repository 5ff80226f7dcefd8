"""The output folder: tfconform replaces its own files there and touches no others."""

import os
from pathlib import Path

from tfconform import cache
from tfconform.errors import UserError
from tfconform.files import write_text
from tfconform.results import Run

PARTIAL_RESULTS = "results.partial.json"
# How each of our files begins.
_SIGNATURES = {
    "results.json": b'{"format": ',
    "junit.xml": b'<testsuites name="tfconform"',
    "index.html": b'<meta name="generator" content="tfconform">',
}


def claim_folder(out: Path) -> None:
    """Refuse now, not after the run, a folder that cannot take the report."""
    existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise UserError(f"{existing} is not a folder that you can write to.", "Choose another --out.")
    for name, signature in _SIGNATURES.items():
        path = out / name
        if path.exists() and not (path.is_file() and signature in _beginning(path)):
            raise UserError(
                f"{path} exists, and tfconform did not write it.", "Move it, or choose another --out."
            )


def write_partial(run: Run, out: Path) -> None:
    """What a killed run leaves, beside the last whole report and not in its place."""
    write_text(out / PARTIAL_RESULTS, run.to_json())


def write_report(run: Run, out: Path) -> None:
    from tfconform.views.html import render_page
    from tfconform.views.junit import render_junit

    texts = {"results.json": run.to_json(), "junit.xml": render_junit(run), "index.html": render_page(run)}
    # Runs that share the folder must not leave a mix of their files.
    with cache.lock("out", out.resolve()):
        for name, text in texts.items():
            write_text(out / name, text)
        (out / PARTIAL_RESULTS).unlink(missing_ok=True)


def _beginning(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(400)
