"""Make what a runner needs once, in the cache, changing nothing outside it."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from tfconform import cache, cache_entries
from tfconform.console import progress
from tfconform.errors import UserError
from tfconform.files import write_text

_READY = ".ready"  # holds the folder's size


def prepared(holds: ExitStack, what: str, inputs: object, make: Callable[[Path], object]) -> Path:
    """A folder that `make` has filled. It is made where it will stay, since a conda prefix cannot move."""
    entry = cache.folder("runners") / cache.key_of(what, inputs)[:16]
    folder, ready = entry / "files", entry / _READY
    holds.enter_context(cache.holding("runners", entry.name))
    with cache.lock("prepare", entry):
        if not (ready.exists() and folder.exists()):
            cache.remove(folder)
            holds.enter_context(cache_entries.using(entry, 0))
            with progress(f"Preparing {what} (once)", None):
                make(folder)
            write_text(ready, str(cache_entries.size_on_disk(folder)))
        holds.enter_context(cache_entries.using(entry, cache_entries.stored_size(ready)))
    return folder


def require_tool(names: Sequence[str], install: str) -> str:
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise UserError(f"{names[0]} is not on PATH.", f"Install it: {install}")


def run_tool(command: Sequence[str | Path], environment: Mapping[str, str], next_step: str) -> None:
    done = subprocess.run(
        command,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        last_lines = "\n".join(done.stdout.strip().splitlines()[-12:])
        raise UserError(f"{Path(command[0]).name} failed:\n{last_lines}", next_step)
