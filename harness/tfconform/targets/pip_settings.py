"""pip's index settings, as pip itself reports them."""

import ast
import functools
import subprocess
import sys
from dataclasses import dataclass

from tfconform.errors import UserError

# Later sections win, as they do for `pip download`.
_SECTIONS = ("global", "install", "download", ":env:")
_TRUE = ("1", "y", "yes", "t", "true", "on")


@dataclass(frozen=True)
class PipSettings:
    values: dict[str, str]

    @property
    def indexes(self) -> list[str]:
        if self.values.get("no-index", "").lower() in _TRUE:
            return []
        return [self.values.get("index-url") or _default_index(), *self.words("extra-index-url")]

    @property
    def sources(self) -> list[str]:
        """The settings that decide which file a requirement names."""
        return [
            self.values.get(name, "") for name in ("no-index", "index-url", "extra-index-url", "find-links")
        ]

    @property
    def timeout(self) -> float:
        return float(self.values.get("timeout") or self.values.get("default-timeout") or 15)

    def words(self, name: str) -> list[str]:
        return self.values.get(name, "").split()


@functools.cache
def pip_settings() -> PipSettings:
    listing = subprocess.run(
        [sys.executable, "-X", "utf8", "-m", "pip", "config", "list"], capture_output=True, encoding="utf-8"
    )
    if listing.returncode:
        reason = (listing.stderr or listing.stdout).strip()
        raise UserError(f"pip cannot read its configuration: {reason}", "Correct it; see `pip config debug`.")
    listed = dict(line.split("=", 1) for line in listing.stdout.splitlines() if "=" in line)
    return PipSettings(
        {
            key.removeprefix(f"{section}."): ast.literal_eval(value)
            for section in _SECTIONS
            for key, value in listed.items()
            if key.startswith(f"{section}.")
        }
    )


def _default_index() -> str:
    from pip._internal.models.index import PyPI  # pip offers its default in no other way

    return PyPI.simple_url
