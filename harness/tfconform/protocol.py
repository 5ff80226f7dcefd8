"""The messages between the supervisor and a worker: one JSON object on each line."""

import json
from typing import Any

# The worker writes this to its stderr before each reply, which tells the supervisor what each check wrote.
STDERR_MARK = b"\0tfconform\0"

Message = dict[str, Any]


def encode(message: Message) -> bytes:
    # The leading newline ends any line that a dying process left half written.
    return b"\n" + json.dumps(message, default=vars).encode() + b"\n"


def decode(line: bytes) -> Message | None:
    try:
        message = json.loads(line)
    except ValueError:
        return None
    return message if isinstance(message, dict) else None
