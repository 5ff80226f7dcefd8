"""Workers as plain processes on this machine."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tfconform import cache
from tfconform.targets.model import Library

# These would let the user's shell change a verdict: by dropping assertions, or by hiding or adding output.
_DROPPED_VARIABLES = (
    "PYTEST_",
    "PYTHONOPTIMIZE",
    "PYTHONWARNINGS",
    "PYTHONINSPECT",
    "PYTHONDEVMODE",
    "TF_CPP_",
)
_LOADED_BY_PYTHON = re.compile(r"lib(stdc\+\+|gcc_s|crypto|ssl|z|zstd|lzma|bz2|sqlite3)\.so")


def worker_environment(scratch: Path) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(_DROPPED_VARIABLES)},
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)),
        "TFCONFORM_CACHE": str(cache.root()),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
        "OPENBLAS_NUM_THREADS": "1",  # a process with threads cannot fork safely
    }


def worker_arguments(library: Library) -> tuple[str, ...]:
    """What follows `python` on a worker's command line."""
    own_runtime = [path for path in library.files if _LOADED_BY_PYTHON.match(Path(path).name)]
    return "-m", "tfconform.worker", *reversed(own_runtime)


@dataclass
class HostRunner:
    arguments: tuple[str, ...] = worker_arguments(Library())
    description: str = "this host"
    notes: tuple[str, ...] = ()
    timeout_scale: float = 1.0

    def start(self, scratch: Path) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, *self.arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=scratch,
            env=worker_environment(scratch),
            start_new_session=True,  # Ctrl-C is for the supervisor to handle
        )

    def stop(self, process: "subprocess.Popen[bytes]") -> None:
        if process.returncode is None:
            for member in _family(process):
                with suppress(psutil.Error):
                    member.kill()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def private_bytes(self, process: "subprocess.Popen[bytes]") -> int:
        sizes = [0]
        for member in _family(process):
            with suppress(psutil.Error):
                memory = member.memory_info()
                sizes.append(memory.rss - getattr(memory, "shared", 0))
        return max(sizes)

    def worker_path(self, path: str) -> str:
        return path

    def describe_exit(self, status: int) -> str:
        with suppress(ValueError):
            return signal.Signals(-status).name
        return f"exit with status {status}"


def _family(process: "subprocess.Popen[bytes]") -> list[psutil.Process]:
    try:
        first = psutil.Process(process.pid)
        return [first, *first.children(recursive=True)]
    except psutil.Error:
        return []
