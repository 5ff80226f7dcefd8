"""The model behind diff.json."""

import json
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

FORMAT = 1


class Impact(str, Enum):
    BREAKING = "breaking"
    SAFE = "safe"
    INFORMATIONAL = "informational"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Change:
    impact: Impact
    area: str
    summary: str  # the kind of change; views gather the changes that share it
    subject: str  # the function, op, library or finding key
    detail: str = ""
    check: str = ""  # of a change in outcomes
    known: bool = False  # a finding that a recorded defect explains

    @property
    def identity(self) -> str:
        """The same for as long as the change lasts, however its evidence varies."""
        return f"{self.check or f'{self.area}, {self.summary}'}: {self.subject}"


class Topic(NamedTuple):
    """Changes of one kind, or with one cause."""

    impact: Impact
    area: str
    summary: str
    changes: list[Change]

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(change.subject for change in self.changes))


@dataclass
class Diff:
    old: dict[str, Any]  # the two targets, as in results.json
    new: dict[str, Any]
    changes: list[Change] = field(default_factory=list)
    not_compared: dict[str, list[str]] = field(default_factory=dict)  # a reason, to the parts or checks
    complete: bool = True  # NEW ran every check that OLD ran, and something was compared
    notes: list[str] = field(default_factory=list)

    @property
    def counts(self) -> dict[Impact, int]:
        seen = Counter(change.impact for change in self.changes)
        return {impact: seen[impact] for impact in Impact if seen[impact]}

    @property
    def breaking(self) -> list[Change]:
        return [change for change in self.changes if change.impact is Impact.BREAKING]

    @property
    def exit_status(self) -> int:
        return 1 if self.breaking else 0 if self.complete else 2

    @property
    def verdict(self) -> str:
        return ("compatible" if self.changes else "same", "breaking", "incomplete")[self.exit_status]

    def topics(self, impact: Impact) -> list[Topic]:
        topics: dict[tuple[str, str], list[Change]] = {}
        for change in self.changes:
            if change.impact is impact:
                topics.setdefault((change.area, change.summary), []).append(change)
        return [Topic(impact, area, summary, changes) for (area, summary), changes in topics.items()]

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "verdict": self.verdict, **vars(self)}, default=vars)

    @classmethod
    def from_json(cls, text: bytes) -> "Diff":
        stored = json.loads(text)
        del stored["format"], stored["verdict"]
        changes = [Change(**{**each, "impact": Impact(each["impact"])}) for each in stored["changes"]]
        return cls(**{**stored, "changes": changes})
