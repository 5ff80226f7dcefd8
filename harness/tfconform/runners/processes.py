"""The processes that a worker consists of."""

import functools
import threading
import time
from collections import defaultdict
from contextlib import suppress

import psutil

_SCAN_SECONDS = 0.25
_scanning = threading.Lock()


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants. Finding them reads every process of the machine."""
    try:
        first = psutil.Process(pid)
        return [first, *first.children(recursive=True)]
    except psutil.Error:
        return []


def recent_family(pid: int) -> list[psutil.Process]:
    """The family of one of our children a moment ago, from a scan that all workers share."""
    with _scanning:
        return _families(time.monotonic() // _SCAN_SECONDS).get(pid, [])


@functools.lru_cache(maxsize=1)
def _families(_moment: float) -> dict[int, list[psutil.Process]]:
    families = defaultdict(list)
    founders: dict[int, int] = {}
    for member in psutil.Process().children(recursive=True):  # a parent comes before its children
        with suppress(psutil.Error):
            founders[member.pid] = founders.get(member.ppid(), member.pid)
            families[founders[member.pid]].append(member)
    return families
