"""Run steps in the target's interpreter, so that a crash or a hang there costs one step."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tfconform.results import Outcome
from tfconform.runners.exits import EMULATOR_FAULT, MISSING_IN_WINE
from tfconform.runners.host import HostRunner
from tfconform.supervisor.attempts import with_stderr
from tfconform.worker.checking import Findings, cannot_run

Step = Callable[..., Any]

_PROBE = Path(__file__).with_name("probe.py")
_LOG_BYTES_KEPT = 64_000
# These would choose another Keras, or load plug-ins that are not the target's.
_DROPPED_VARIABLES = ("KERAS_", "TF_USE_", "TF_PLUGGABLE_")


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str = ""
    outcome: Outcome = Outcome.PASSED
    log: str = ""  # what the step wrote to stdout and stderr

    def report(self, findings: Findings, key: str, context: str = "") -> None:
        if self.error:
            findings.add(key, f"{context}: {self.error}" if context else self.error, self.outcome)


@dataclass
class Interpreter:
    """One process at a time: it starts with the first step, and again with the step after a crash."""

    python: Path
    import_folders: tuple[str, ...]
    scratch: Path
    timeout: float
    writes_bytecode: bool = False
    _process: "subprocess.Popen[bytes] | None" = field(default=None, init=False)

    def run(self, step: Step, *arguments: object) -> Reply:
        """`step` sees nothing of its module. Arguments and the value travel as JSON; see probe.py."""
        process = self._process or self._start()
        assert process.stdin and process.stdout
        order = {"file": step.__code__.co_filename, "name": step.__name__, "arguments": arguments}
        with self._deadline(process) as expired:
            with suppress(OSError):  # the missing reply says that it has died
                process.stdin.write(f"{json.dumps(order)}\n".encode())
            if not (line := process.stdout.readline()):
                return self._ending(process, expired)
        reply = json.loads(line)
        return Reply(**reply, outcome=Outcome.FAILED if "error" in reply else Outcome.PASSED, log=self._log())

    def run_alone(self, step: Step, *arguments: object) -> Reply:
        """In a new process, which no other step has touched."""
        with closing(replace(self)) as other:
            return other.run(step, *arguments)

    def finish(self) -> Reply:
        """Let the process end as a program does, with all of its clean-up."""
        process = self._process
        assert process and process.stdin
        with self._deadline(process) as expired:
            process.stdin.close()
            ending = self._ending(process, expired)
        return ending if process.returncode else Reply()

    def close(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()
            self._log_file.close()
            self._process = None

    def _start(self) -> "subprocess.Popen[bytes]":
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        variables = {
            name: text for name, text in os.environ.items() if not name.startswith(_DROPPED_VARIABLES)
        }
        with (home / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [
                    self.python,
                    "-I",
                    "-X",
                    "utf8",
                    *["-B"] * (not self.writes_bytecode),
                    _PROBE,
                    *self.import_folders,
                ],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=home,
                env={**variables, "KERAS_HOME": str(home), "TF_ENABLE_ONEDNN_OPTS": "0"},
            )
        self._log_file = (home / "log").open("rb")
        return self._process

    @contextmanager
    def _deadline(self, process: "subprocess.Popen[bytes]") -> Iterator[threading.Event]:
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            process.kill()

        timer = threading.Timer(self.timeout, expire)
        timer.start()
        try:
            yield expired
        finally:
            timer.cancel()

    def _ending(self, process: "subprocess.Popen[bytes]", expired: threading.Event) -> Reply:
        reason, outcome = HostRunner().describe_exit(process.wait()), Outcome.CRASHED
        if expired.is_set():
            reason, outcome = f"no answer for {self.timeout:g} s", Outcome.TIMEOUT
        log = self._log()
        self.close()
        if process.returncode == MISSING_IN_WINE:
            cannot_run(f"{EMULATOR_FAULT}: Wine lacks a function that was called.")
        return Reply(error=with_stderr(reason, log), outcome=outcome, log=log)

    def _log(self) -> str:
        """The end of what was written since the last call."""
        start = self._log_file.tell()
        self._log_file.seek(max(start, self._log_file.seek(0, os.SEEK_END) - _LOG_BYTES_KEPT))
        return self._log_file.read().decode(errors="replace")


def in_target(step: Step) -> Callable[[Interpreter, Findings], None]:
    """Make a check of a step, which runs in the interpreter that has imported TensorFlow."""

    def check(session: Interpreter, findings: Findings) -> None:
        session.run(step).report(findings, step.__name__.removeprefix("test_"))

    check.__doc__ = step.__doc__
    return check
