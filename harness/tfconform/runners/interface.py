"""What the supervisor needs of a place to run workers."""

import subprocess
from pathlib import Path
from typing import Protocol, TypeAlias

from tfconform.targets.model import Target

Process: TypeAlias = "subprocess.Popen[bytes]"


class Runner(Protocol):
    description: str  # for the report
    notes: tuple[str, ...]  # limits that this place puts on the verdict
    timeout_scale: float

    def start(self, scratch: Path) -> Process:
        """Start `python -m tfconform.worker` with three pipes. It may write to `scratch`."""

    def stop(self, process: Process) -> None:
        """End the worker and all that it started. Safe to call twice, and from any thread."""

    def private_bytes(self, process: Process) -> int:
        """The memory of the worker's largest process, apart from mapped files."""

    def worker_path(self, path: str) -> str:
        """A path of this host, as the worker names it."""

    def worker_target(self, target: Target) -> Target:
        """The target, as the worker finds it."""

    def describe_exit(self, status: int) -> str:
        """Why a process ended, such as `SIGSEGV`."""

    def own_fault(self, stderr: str) -> str:
        """The line, if any, which shows that the emulator failed and not the target."""
