"""The supervisor's handle on one worker: it keeps a process ready for the next check."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tfconform.errors import UserError
from tfconform.options import CheckOptions
from tfconform.protocol import Message
from tfconform.results import Outcome
from tfconform.runners.interface import Runner
from tfconform.suite import Check, Lane
from tfconform.supervisor.connection import Connection, WorkerLost
from tfconform.targets.model import Library, Target

_START_SECONDS = 300.0
_LOAD_SECONDS = 60.0
# These lanes unpack, compile and install, which takes as long as the disk and the network need.
_UNSPLIT_LANE_TIMEOUT_FACTOR = 10
_COLLECTED, _ENTERED, _CHECKING = range(3)


class Catalogue(NamedTuple):
    checks: list[Check]
    thorough_left_out: int


class LoadFailed(Exception):
    def __init__(self, outcome: Outcome, reason: str, stderr: str, was_killed: bool = False) -> None:
        super().__init__(reason)
        self.outcome, self.reason, self.stderr, self.was_killed = outcome, reason, stderr, was_killed


class Worker:
    """Starts collecting as soon as it is made. One thread drives it; any thread may close it."""

    def __init__(
        self, runner: Runner, options: CheckOptions, scratch: Path, lists_checks: bool = False
    ) -> None:
        self.runner = runner
        self.lane: Lane | None = None
        self.loaded: Message = {}  # the version and the exports that the library showed
        self._options = options
        self._scratch = scratch
        self._is_closed = False
        self._warms_up = True
        self._catalogue: Catalogue | None = None
        self._can_fork = self._has_run_a_check = False
        self._start(lists_checks)

    def catalogue(self) -> Catalogue:
        if self._catalogue is None:
            try:
                reply = self._connection.reply(_START_SECONDS)
            except WorkerLost as lost:
                raise _start_failure(lost) from None
            if reply["errors"]:
                raise UserError(
                    "\n".join(["The suite does not import.", *reply["errors"]]), "Reinstall tfconform."
                )
            self._can_fork = reply["can_fork"]
            self._catalogue = Catalogue(
                list(map(Check.from_dict, reply["checks"])), reply["thorough_left_out"]
            )
        return self._catalogue

    def enter(self, lane: Lane, target: Target, library: Library) -> None:
        """Be in this lane, in a process that may run a check. Raises LoadFailed."""
        if not self._connection.is_alive:
            self._start()
        if self.lane != lane:
            self._back_to(_COLLECTED)
            self.catalogue()
            self._fork()
            self._load(lane, target, library)
            if lane.loads_library and self._forks_in_lane and self._warms_up and not self._warm_up():
                self._back_to(_COLLECTED)
                self.enter(lane, target, library)
        if self._level == _ENTERED and self._forks_in_lane:
            self._fork()

    def run(
        self,
        check: Check,
        upcoming: Check | None,
        crashed_keys: Iterable[str],
        on_finding: Callable[[Message], None],
    ) -> Message:
        """Raises WorkerLost."""
        self._has_run_a_check = True
        factor = check.timeout_factor * (1 if check.lane.loads_library else _UNSPLIT_LANE_TIMEOUT_FACTOR)
        self._send(
            "run",
            id=check.id,
            module=check.source.partition("::")[0],
            next=upcoming.id if upcoming else "",
            crashed_keys=list(crashed_keys),
            load_log=self.loaded["stderr"],
        )
        return self._reply(self._options.timeout * factor, on_finding)

    def retire(self) -> None:
        """Let the next check have a process that no check has used."""
        if self._has_run_a_check and self._connection.is_alive and self._level > _COLLECTED:
            self._back_to(self._level - 1)

    def retire_if_cheap(self) -> None:
        if self._level == _CHECKING:
            self.retire()

    def close(self) -> None:
        self._is_closed = True
        self._connection.close()

    def _start(self, lists_checks: bool = False) -> None:
        self._connection = Connection(self.runner, self._scratch, self._options.memory_limit_mb)
        if self._is_closed:  # by another thread, while it was starting
            self._connection.close()
        self._catalogue = None
        self._can_fork = self._has_run_a_check = False
        self._level, self.lane = _COLLECTED, None
        paths = {"scratch": self._connection.scratch, "trace": self._connection.trace}
        self._connection.send(
            {
                "options": self._options,
                "lists_checks": lists_checks,
                **{name: self.runner.worker_path(str(path)) for name, path in paths.items()},
            }
        )

    def _load(self, lane: Lane, target: Target, library: Library) -> None:
        there = self.runner.worker_path
        self._send(
            "enter",
            lane=lane,
            target=self.runner.worker_target(target),
            library=replace(library, path=there(library.path), files=list(map(there, library.files))),
        )
        try:
            self.loaded = self._reply(max(self._options.timeout, _LOAD_SECONDS))
        except WorkerLost as lost:
            reason = f"{lost.reason} while loading the library"
            raise LoadFailed(lost.outcome, reason, lost.stderr, lost.was_killed) from None
        if self.loaded["event"] == "load-failed":
            self._back_to(_COLLECTED)
            raise LoadFailed(Outcome.FAILED, self.loaded["reason"], self.loaded["stderr"])
        self.lane = lane

    @property
    def _forks_in_lane(self) -> bool:
        return self._can_fork and not self.loaded["has_threads"]

    def _warm_up(self) -> bool:
        """False if it started a thread, or ended in a fault, which is then left for a check to find."""
        self._send("warm-up")
        try:
            self._warms_up = not self._reply(self._options.timeout)["has_threads"]
        except WorkerLost:
            self._warms_up = False
        return self._warms_up

    def _fork(self) -> None:
        if self._can_fork:
            self._send("fork")
            self._reply(_START_SECONDS)
        self._level += 1
        self._has_run_a_check = False

    def _back_to(self, level: int) -> None:
        if self._level > level and not self._can_fork:
            self._connection.close()
        while self._level > level and self._connection.is_alive:
            self._send("exit")
            try:
                self._reply(_START_SECONDS)
            except WorkerLost:
                continue  # as ordered
        if not self._connection.is_alive:
            self._start()

    def _send(self, order: str, **values: Any) -> None:
        self._connection.send({"order": order, "depth": self._level * self._can_fork, **values})

    def _reply(self, timeout: float, on_finding: Callable[[Message], None] | None = None) -> Message:
        reply = self._connection.reply(timeout, on_finding)
        if reply["event"] != "ended":
            return reply
        self._level, self._has_run_a_check = reply["depth"], False
        if self._level == _COLLECTED:
            self.lane = None
        reason = self.runner.describe_exit(reply["status"])
        raise WorkerLost(Outcome.CRASHED, reason, self._connection.position(), reply["stderr"])


def _start_failure(lost: WorkerLost) -> UserError:
    if "Wrong expression passed to '-k'" in lost.stderr:
        return UserError(
            lost.stderr.rpartition("ERROR: ")[2],
            "Give an id, a word, or words joined by `and`, `or` and `not`.",
        )
    if lost.was_killed:
        return UserError(
            "A worker was killed as it started.", "See that there is free memory, and run again."
        )
    return UserError(f"A worker could not start ({lost.reason}).\n{lost.stderr}", "Reinstall tfconform.")
