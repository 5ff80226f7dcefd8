"""Errors that the user can act on, and the wording that they share."""

import difflib
import errno
import re
from collections.abc import Iterable

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")
_URL_QUERY = re.compile(r"(://[^\s?]+)\?[^\s'\"]+")


class UserError(Exception):
    """Bad input or a missing prerequisite: one message, no traceback, exit status 2."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(redact(f"{cause}\n{next_step}"))


def redact(text: str) -> str:
    """Drop the credentials and the query, which may hold a token, from every URL in the text."""
    return _URL_QUERY.sub(r"\1", _URL_CREDENTIALS.sub("", text))


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """The next step after a mistyped name."""
    names = sorted(choices)
    close = difflib.get_close_matches(wrong.lower(), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(names)}."


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def from_os_error(error: OSError) -> UserError:
    if is_full_disk(error):
        return UserError(
            f"The disk is full: {error}.",
            "Free some space, run `tfconform cache --clear`, or set TFCONFORM_CACHE.",
        )
    return UserError(f"{error}.", "Check the path and its permissions.")
