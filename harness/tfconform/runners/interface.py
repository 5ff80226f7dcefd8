"""What the supervisor needs of a place to run workers."""

import subprocess
from pathlib import Path
from typing import Protocol


class Runner(Protocol):
    description: str  # for the report
    notes: tuple[str, ...]  # limits that this place puts on the verdict
    timeout_scale: float

    def start(self, scratch: Path) -> "subprocess.Popen[bytes]":
        """Start `python -m tfconform.worker` with three pipes. It may write to `scratch`."""

    def stop(self, process: "subprocess.Popen[bytes]") -> None:
        """End the worker and all that it started. Safe to call twice, and from any thread."""

    def private_bytes(self, process: "subprocess.Popen[bytes]") -> int:
        """The memory of the worker's largest process, apart from mapped files."""

    def worker_path(self, path: str) -> str:
        """A path of this host, as the worker names it."""

    def describe_exit(self, status: int) -> str:
        """Why a process ended, such as `SIGSEGV`."""
