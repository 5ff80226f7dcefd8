"""Workers as plain processes on this machine. The other runners wrap this one's command."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from tfconform import cache
from tfconform.runners.exits import describe_posix_exit, describe_windows_exit
from tfconform.runners.interface import Process
from tfconform.runners.processes import family, recent_family
from tfconform.targets.model import Library, Target

# These would let the user's shell change a verdict: by dropping assertions, or by hiding or adding output.
_DROPPED_VARIABLES = ("PYTEST_", "PYTHONOPTIMIZE", "PYTHONWARN", "PYTHONINSPECT", "PYTHONDEVMODE", "TF_CPP_")
_LOADED_BY_PYTHON = re.compile(r"lib(stdc\+\+|gcc_s|crypto|ssl|z|zstd|lzma|bz2|sqlite3)\.so")


def own_runtime(library: Library) -> tuple[str, ...]:
    """The target's copies of libraries that Python also uses, which a worker must load first."""
    return tuple(path for path in reversed(library.files) if _LOADED_BY_PYTHON.match(Path(path).name))


@dataclass
class HostRunner:
    preload: tuple[str, ...] = ()
    description: str = "this host"
    notes: tuple[str, ...] = ()
    timeout_scale: float = 1.0

    def start(self, scratch: Path) -> Process:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_DROPPED_VARIABLES)}
        return subprocess.Popen(
            [*self.python_command(scratch), "-m", "tfconform.worker", *self.preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=scratch,
            env={**inherited, **self.environment(scratch)},
            # Ctrl-C is for the supervisor to handle.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def python_command(self, scratch: Path) -> list[str]:
        return [sys.executable]

    def environment(self, scratch: Path) -> dict[str, str]:
        return {
            "TFCONFORM_CACHE": str(cache.root()),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONUTF8": "1",
            "PYTHONUNBUFFERED": "1",
            "OPENBLAS_NUM_THREADS": "1",  # a process with threads cannot fork safely
        }

    def stop(self, process: Process) -> None:
        if process.returncode is None:
            for member in family(process.pid):
                with suppress(psutil.Error):
                    member.kill()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def private_bytes(self, process: Process) -> int:
        sizes = [0]
        for member in recent_family(process.pid):
            with suppress(psutil.Error):
                memory = member.memory_info()
                # Windows counts private bytes apart; Linux counts mapped files as shared.
                sizes.append(getattr(memory, "private", memory.rss - getattr(memory, "shared", 0)))
        return max(sizes)

    def worker_path(self, path: str) -> str:
        return path

    def worker_target(self, target: Target) -> Target:
        return replace(target, location=self.worker_path(target.location))

    def describe_exit(self, status: int) -> str:
        return describe_windows_exit(status) if sys.platform == "win32" else describe_posix_exit(status)

    def own_fault(self, stderr: str) -> str:
        return ""
