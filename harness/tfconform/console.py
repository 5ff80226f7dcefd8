"""Progress on stderr: live on a terminal, plain lines elsewhere."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PLAIN_LINE_SECONDS = 5.0
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that would drive a terminal or that XML cannot hold."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def megabytes(size: float) -> str:
    return f"{size / (1 << 20):,.1f} MB"


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int, str], None]]:
    """Yield a function that takes the amount done and a few words on it."""
    if not sys.stderr.isatty():
        yield _plain_progress(description, total)
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5) as bar:
        task = bar.add_task(printable(description), total=total, status="")
        yield lambda done, status: bar.update(task, completed=done, status=status)


def _plain_progress(description: str, total: int | None) -> Callable[[int, str], None]:
    say(description)
    last_line = time.monotonic()

    def update(done: int, status: str) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _PLAIN_LINE_SECONDS:
            last_line = time.monotonic()
            say(f"  {done / total:4.0%} {status}" if total else f"  {status}")

    return update
