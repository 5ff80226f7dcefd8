"""Keep cache credentials out of command lines, logs and reports."""

import os
import re
from collections.abc import Iterable

from tfconform.errors import UserError, redact

MASK = "***"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER = re.compile(r"(--\w+_header=[^=\s]+=)(.+)")
_URL_SECRET = re.compile(r"://(?:[^/:\s]*:)?([^/\s]+)@|://[^\s?]+\?(\S+)")
_SHORTEST = 6  # masking a shorter text wherever it occurs would garble the log


class Secrets:
    def __init__(self) -> None:
        self._values: set[str] = set()

    def expand(self, text: str) -> str:
        """Replace each ${NAME} with that variable's value, which then counts as a secret."""

        def value_of(match: re.Match[str]) -> str:
            value = os.environ.get(match[1], "").strip()
            if not value:
                raise UserError(
                    f"The env uses {match[0]}, which is not set.", f"Set the variable {match[1]}."
                )
            self._values.add(value)
            return value

        return _VARIABLE.sub(value_of, text)

    def learn(self, flags: Iterable[str]) -> None:
        """Note the header values and URL credentials in these flags, since Bazel may print them."""
        for flag in flags:
            if header := _HEADER.match(flag):
                self._values.update((header[2], header[2].split(" ")[-1]))
            for match in _URL_SECRET.finditer(flag):
                self._values.add(match[1] or match[2])

    def mask(self, text: str) -> str:
        text = redact(_HEADER.sub(rf"\1{MASK}", text))
        for value in sorted(self._values, key=len, reverse=True):
            if len(value) >= _SHORTEST:
                text = text.replace(value, MASK)
        return text
