"""The time and peak memory of one command."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 0.25  # each sample walks all processes, on the cores that are being timed


class Measure(NamedTuple):
    seconds: float
    first_process_mb: float  # resident, mapped files included: for tfconform, the supervisor
    largest_child_mb: float  # apart from mapped files


def measure(command: Sequence[str | Path], statuses: Sequence[int] = (0,)) -> Measure:
    """A command that ends with another status did not do the job, so its time means nothing."""
    first = largest = 0
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(_SAMPLE_SECONDS)
                break
            with suppress(psutil.Error):
                first = max(first, process.memory_info().rss)
                sizes = (child.memory_info() for child in process.children(recursive=True))
                largest = max([largest, *(size.rss - getattr(size, "shared", 0) for size in sizes)])
        seconds = time.perf_counter() - started
        if status not in statuses:
            output.seek(0)
            raise SystemExit(
                f"{output.read().decode(errors='replace')}\n{command} ended with status {status}."
            )
    return Measure(seconds, first / (1 << 20), largest / (1 << 20))
