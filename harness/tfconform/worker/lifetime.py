"""Make sure that a worker ends with its supervisor, even while it hangs in native code."""

import ctypes
import os
import signal
import sys
import threading
import time

from tfconform.worker.channel import Channel

_PR_SET_PDEATHSIG = 1
_NO_ERROR_DIALOGS = 0x8003  # SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX and SEM_NOOPENFILEERRORBOX
_WATCH_SECONDS = 1.0


def crash_quietly() -> None:
    """Crashes are expected: a core file would take a gigabyte, and a dialog would wait for ever."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def die_with_channel(channel: Channel, can_fork: bool) -> None:
    """The supervisor may be no parent at all: it may lie outside a container, or outside Wine."""

    def end_if_closed(*_: object) -> None:
        if channel.is_closed():
            os._exit(0)

    def watch() -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            end_if_closed()

    if can_fork and sys.platform != "win32":
        # A process that forks may have no thread, but it only ever waits, so a timer will reach it.
        signal.signal(signal.SIGALRM, end_if_closed)
        signal.setitimer(signal.ITIMER_REAL, _WATCH_SECONDS, _WATCH_SECONDS)
    else:
        threading.Thread(target=watch, daemon=True).start()
