"""One worker command: its pipes, and a watch on its time and memory."""

import queue
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from tfconform.protocol import STDERR_MARK, Message, decode, encode
from tfconform.results import Outcome
from tfconform.runners.interface import Runner
from tfconform.trace import Position, create_trace_file, read_position

STDERR_BYTES_KEPT = 16_000
_POLL_SECONDS = 0.25
_STDERR_WAIT_SECONDS = 5.0


class WorkerLost(Exception):
    """The process that was to answer has died, hung or outgrown its memory."""

    def __init__(self, outcome: Outcome, reason: str, position: Position, stderr: str) -> None:
        super().__init__(reason)
        self.outcome, self.reason, self.position, self.stderr = outcome, reason, position, stderr

    @property
    def was_killed(self) -> bool:
        """As a person or a machine short of memory does it, which need not be the target's fault."""
        return self.reason == "SIGKILL"


class Connection:
    def __init__(self, runner: Runner, run_scratch: Path, memory_limit_mb: int) -> None:
        self.runner = runner
        self.scratch = Path(tempfile.mkdtemp(prefix="", dir=run_scratch))
        self.trace = self.scratch / "trace"
        self.is_alive = True
        self._memory_limit_mb = memory_limit_mb
        self._messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._stderr_parts: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._last_poll = time.monotonic()
        self._trace_file = create_trace_file(self.trace)
        weakref.finalize(self, self._trace_file.close)
        self._process = runner.start(self.scratch)
        threading.Thread(target=self._read_messages, args=[self._process.stdout], daemon=True).start()
        threading.Thread(target=self._read_stderr, args=[self._process.stderr], daemon=True).start()

    def send(self, message: Message) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # the wait for the reply says how the worker ended
            self._process.stdin.write(encode(message))
            self._process.stdin.flush()

    def reply(self, timeout: float, on_finding: Callable[[Message], None] | None = None) -> Message:
        """The answer to the last order, with what was written to stderr. Each new case restarts the clock."""
        timeout *= self.runner.timeout_scale
        deadline, cases_begun = time.monotonic() + timeout, None
        while True:
            with suppress(queue.Empty):
                message = self._messages.get(timeout=_POLL_SECONDS)
                if message is None:
                    raise self._lost(Outcome.CRASHED, self._exit_reason())
                if message["event"] != "finding":
                    return {**message, "stderr": self._next_stderr()}
                if on_finding:
                    on_finding(message["finding"])
            if (now := time.monotonic()) - self._last_poll < _POLL_SECONDS:
                continue
            self._last_poll = now
            if self.runner.private_bytes(self._process) > self._memory_limit_mb << 20:
                raise self._lost(
                    Outcome.CRASHED, f"killed for using over {self._memory_limit_mb} MB of memory"
                )
            if cases_begun != (cases_begun := self.position().cases_begun):
                deadline = now + timeout
            elif now > deadline:
                raise self._lost(Outcome.TIMEOUT, f"no answer for {timeout:g} s")

    def position(self) -> Position:
        return read_position(self._trace_file)

    def close(self) -> None:
        self.is_alive = False
        self.runner.stop(self._process)
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _exit_reason(self) -> str:
        # The pipes close a moment before the status can be read.
        deadline = time.monotonic() + _STDERR_WAIT_SECONDS
        while (status := self._process.poll()) is None and time.monotonic() < deadline:
            time.sleep(0.005)
        return "the worker closed its pipes" if status is None else self.runner.describe_exit(status)

    def _lost(self, outcome: Outcome, reason: str) -> WorkerLost:
        position = self.position()
        self.close()
        return WorkerLost(outcome, reason, position, self._next_stderr())

    def _next_stderr(self) -> str:
        try:
            return self._stderr_parts.get(timeout=_STDERR_WAIT_SECONDS).decode(errors="replace").strip()
        except queue.Empty:
            return ""

    def _read_messages(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                if message := decode(line):
                    self._messages.put(message)
        self._messages.put(None)

    def _read_stderr(self, stream: IO[bytes]) -> None:
        """Only the end of each part is kept, so a target that floods stderr costs no memory."""
        tail = b""
        with stream:
            while chunk := stream.read1(1 << 16):  # type: ignore[attr-defined]
                *parts, tail = (part[-STDERR_BYTES_KEPT:] for part in (tail + chunk).split(STDERR_MARK))
                for part in parts:
                    self._stderr_parts.put(part)
        self._stderr_parts.put(tail)
