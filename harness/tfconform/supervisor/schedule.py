"""Which checks belong to this run, and which worker takes which."""

import random
import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence

from tfconform.options import GROUPS, CheckOptions
from tfconform.suite import Check, Lane

_CHECKS_WORTH_A_WORKER = 20


def shard_of(checks: Sequence[Check], options: CheckOptions) -> list[Check]:
    """A lane that runs in one worker stays in one shard, so that its set-up is paid for once."""
    number, count = options.shard
    mine = [
        check
        for position, check in enumerate(checks)
        if (position if check.lane.loads_library else GROUPS.index(check.group)) % count == number - 1
    ]
    if options.shuffle is not None:
        random.Random(options.shuffle).shuffle(mine)
    return mine


class Schedule:
    """Shared by the threads that drive the workers."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Lane, deque[Check]] = {}
        self._workers: Counter[Lane] = Counter()
        for check in checks:
            self._waiting.setdefault(check.lane, deque()).append(check)

    @property
    def useful_workers(self) -> int:
        return sum(
            1 + len(checks) // _CHECKS_WORTH_A_WORKER if lane.loads_library else 1
            for lane, checks in self._waiting.items()
        )

    def claim_lane(self) -> Lane | None:
        """The lanes that cannot be split go first, as they decide when the run can end.

        Then those that nobody is in, since each worker that joins a lane loads the library again.
        """
        with self._lock:
            open_lanes = [
                lane
                for lane, checks in self._waiting.items()
                if checks and (lane.loads_library or not self._workers[lane])
            ]
            lane = max(open_lanes, key=self._need, default=None)
            if lane:
                self._workers[lane] += 1
            return lane

    def checks_of(self, lane: Lane) -> Iterator[tuple[Check, Check | None]]:
        """Each check with the one after it, which tells pytest what fixtures to keep."""
        check = self._take(lane)
        while check:
            upcoming = self._take(lane)
            yield check, upcoming
            check = upcoming

    def _need(self, lane: Lane) -> tuple[bool, bool, bool, float]:
        workers = self._workers[lane]
        return not lane.loads_library, lane.runs_target, not workers, len(self._waiting[lane]) / (workers + 1)

    def _take(self, lane: Lane) -> Check | None:
        with self._lock:
            return self._waiting[lane].popleft() if self._waiting[lane] else None
