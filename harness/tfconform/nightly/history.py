"""The history: a folder for each track, and in it one for each night.

A night is put together out of sight and appears by one rename. After that nothing changes it.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from tfconform import cache
from tfconform.errors import UserError
from tfconform.files import write_text

FORMAT = 1
_RECORD = "night.json"
_STAGING = ".staging"
_NAME = re.compile(r"\d{4}-\d\d-\d\d(\.\d+)?")


class State(str, Enum):
    """Worst first."""

    REGRESSED = "regressed"  # breaks something that no earlier night reported
    NOT_RUN = "not-run"
    STALE = "stale"
    FAILING = "failing"  # has faults, none of them a new regression
    UNCHANGED = "unchanged"
    GOOD = "good"

    def __str__(self) -> str:
        return self.value

    @property
    def exit_status(self) -> int:
        return {State.REGRESSED: 1, State.NOT_RUN: 2, State.STALE: 2}.get(self, 0)


@dataclass(frozen=True)
class Night:
    """All that the site needs for a night whose results it does not open."""

    date: str
    state: State
    summary: str
    version: str = ""  # of a published nightly; the commit of a source build
    details: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    size: int = 0
    is_judged: bool = False  # this night settled the verdict on its build
    breaks: list[str] = field(default_factory=list)  # what it lacks of the last good night
    name: str = ""  # of its folder

    @property
    def is_good(self) -> bool:
        return self.is_judged and not self.breaks


def worst_state(nights: list[Night]) -> State:
    return min((night.state for night in nights), key=list(State).index)


class Track:
    """The nights of one project on one platform, or of one env."""

    def __init__(self, history: Path, name: str) -> None:
        self.name = name
        self.folder = history / name

    def nights(self) -> list[Night]:
        """Oldest first. An attempt with no verdict gives way to a later one, or to one with, that day."""
        attempts = self._attempts()
        judged_dates = {night.date for night in attempts if night.is_judged}
        last_of = {night.date: night for night in attempts}
        return [
            night
            for night in attempts
            if night.is_judged or (night.date not in judged_dates and night is last_of[night.date])
        ]

    def add(self, night: Night, files: Mapping[str, str]) -> Night:
        """The caller holds the history's lock."""
        that_day = [each for each in self._attempts() if each.date == night.date]
        if that_day and not files and replace(that_day[-1], name="") == night:
            return that_day[-1]
        staging = self.folder / _STAGING
        cache.remove(staging)  # what a killed run left
        record = {"format": FORMAT, **{key: value for key, value in vars(night).items() if key != "name"}}
        for name, text in {**files, _RECORD: json.dumps(record, indent=1)}.items():
            write_text(staging / name, text)
        taken = [_order(name)[1] for name in self._names() if name.startswith(night.date)]
        name = f"{night.date}.{max(taken) + 1}" if taken else night.date
        staging.rename(self.folder / name)
        return replace(night, name=name)

    def _names(self) -> list[str]:
        return sorted((path.name for path in self.folder.glob("*") if _NAME.fullmatch(path.name)), key=_order)

    def _attempts(self) -> list[Night]:
        records = (self.folder / name / _RECORD for name in self._names())
        return [_read(record) for record in records if record.exists()]


def tracks_in(history: Path) -> list[Track]:
    names = sorted({path.parents[1].name for path in history.glob(f"*/[0-9]*/{_RECORD}")})
    return [Track(history, name) for name in names]


def _order(name: str) -> tuple[str, int]:
    date, _, attempt = name.partition(".")
    return date, int(attempt or 1)


def _read(path: Path) -> Night:
    try:
        stored = json.loads(path.read_bytes())
        if stored.pop("format") != FORMAT:
            raise UserError(f"{path} is from another version of tfconform.", "Upgrade tfconform.")
        return Night(**{**stored, "state": State(stored["state"]), "name": path.parent.name})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is damaged ({type(error).__name__}: {error}).",
            "Restore it, or delete that night's folder.",
        ) from None
