"""The words that every view shares."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfconform.results import Run

_WORDS = {0: "PASS", 1: "FAIL", 2: "INCOMPLETE"}


def verdict(run: Run) -> str:
    return _WORDS[run.exit_status]


def tally(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


def target_label(target: Mapping[str, Any]) -> str:
    """A source tree or a failed build lacks some of these."""
    name = " ".join(str(target[key]) for key in ("name", "version") if target.get(key))
    return f"{name} ({target['platform']})" if target.get("platform") else name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], limit: int) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
