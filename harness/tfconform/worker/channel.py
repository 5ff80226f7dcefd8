"""The worker's end of the pipes, out of reach of whatever the target prints or reads."""

import os
import select
import sys
from typing import Any

from tfconform.protocol import STDERR_MARK, Message, decode, encode


class Channel:
    def __init__(self) -> None:
        self._orders = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        self._stderr = os.dup(2)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def receive(self) -> Message:
        for line in self._orders:
            if message := decode(line):
                return message
        os._exit(0)  # the supervisor is gone

    def is_closed(self) -> bool:
        """Whether the supervisor has gone, found without taking an order from the pipe."""
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            try:
                _winapi.PeekNamedPipe(msvcrt.get_osfhandle(self._orders.fileno()))
            except BrokenPipeError:
                return True
            return False
        watch = select.poll()
        watch.register(self._orders, select.POLLHUP)
        return bool(watch.poll(0))

    def send(self, event: str, **values: Any) -> None:
        self._replies.write(encode({"event": event, **values}))
        self._replies.flush()

    def reply(self, event: str, **values: Any) -> None:
        """The last message in answer to an order."""
        os.write(self._stderr, STDERR_MARK)
        self.send(event, **values)
