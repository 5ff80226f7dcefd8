"""What a run found: the model behind results.json, from which every view is rendered."""

import functools
import json
from collections import Counter
from dataclasses import dataclass, field, fields
from enum import Enum
from pathlib import Path
from typing import Any, get_origin

from tfconform.errors import UserError

FORMAT = 1


class Outcome(str, Enum):
    FAILED = "failed"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    NOT_RUN = "not-run"
    KNOWN = "known"
    FIXED = "fixed"
    SKIPPED = "skipped"
    PASSED = "passed"

    def __str__(self) -> str:
        return self.value

    @property
    def is_failure(self) -> bool:
        return self in (Outcome.FAILED, Outcome.CRASHED, Outcome.TIMEOUT)


@dataclass(frozen=True)
class Finding:
    key: str
    message: str
    known: bool = False
    defect: str = ""  # the id, in Run.defects, of the record that makes it known
    outcome: Outcome = Outcome.FAILED  # or crashed or timeout


@dataclass(frozen=True)
class Result:
    id: str
    group: str
    outcome: Outcome
    message: str = ""
    findings: tuple[Finding, ...] = ()
    title: str = ""  # what the check requires, in one sentence
    explanation: str = ""  # why that matters and the usual fix; kept only beside findings
    rerun: str = ""  # the command that runs just this check; kept only beside findings
    stderr: str = ""
    seconds: float = 0.0


@dataclass
class Run:
    target: dict[str, Any]
    results: list[Result] = field(default_factory=list)
    coverage: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # label to value, for the fact sheet
    inventory: dict[str, Any] = field(default_factory=dict)  # what the build holds, for diff and tables
    defects: dict[str, dict[str, Any]] = field(default_factory=dict)  # id to reason, link and erratic
    notes: list[str] = field(default_factory=list)  # limits of the verdict, such as "GPU not tested"
    options: dict[str, Any] = field(default_factory=dict)
    host: dict[str, Any] = field(default_factory=dict)
    build: dict[str, Any] = field(default_factory=dict)
    selected: list[str] = field(default_factory=list)  # of a shard: the ids of all shards' checks, in order
    started: str = ""
    seconds: float = 0.0
    complete: bool = True

    @property
    def counts(self) -> dict[Outcome, int]:
        """The outcomes that occur, worst first."""
        seen = Counter(result.outcome for result in self.results)
        return {outcome: seen[outcome] for outcome in Outcome if seen[outcome]}

    def fails(self, result: Result) -> bool:
        strict = bool(self.options.get("strict"))
        return result.outcome.is_failure or (strict and result.outcome is Outcome.KNOWN)

    @property
    def exit_status(self) -> int:
        if any(map(self.fails, self.results)):
            return 1
        return 2 if Outcome.NOT_RUN in self.counts or not self.complete else 0

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **vars(self)}, default=vars)


def add_part(inventory: dict[str, Any], part: str, data: Any) -> None:
    """Mappings from several checks or shards are merged; anything else replaces what was there."""
    earlier = inventory.get(part)
    inventory[part] = {**earlier, **data} if isinstance(earlier, dict) and isinstance(data, dict) else data


def load_run(path: Path) -> Run:
    """Read a results.json, or the one in a folder."""
    file = path / "results.json" if path.is_dir() else path
    next_step = "Give a results.json that `tfconform check` wrote."
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] != FORMAT:
            raise UserError(
                f"{file} has format {stored['format']!r}; this tfconform reads format {FORMAT}.",
                "Upgrade tfconform.",
            )
        results = [_result(item) for item in stored["results"]]
        return Run(**{**_known_fields(Run, stored), "results": results})
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.", next_step) from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(
            f"{file} is not a results file ({type(error).__name__}: {error}).", next_step
        ) from None


def _result(stored: dict[str, Any]) -> Result:
    values = _known_fields(Result, stored)
    values["outcome"] = Outcome(stored["outcome"])
    values["findings"] = tuple(map(finding_from, stored.get("findings", ())))
    return Result(**values)


def finding_from(stored: dict[str, Any]) -> Finding:
    return Finding(**{**_known_fields(Finding, stored), "outcome": Outcome(stored.get("outcome", "failed"))})


def _known_fields(model: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """A later tfconform may add keys without a new format number."""
    values = {name: stored[name] for name in _field_types(model) if name in stored}
    for name, value in values.items():
        if not isinstance(value, _field_types(model)[name]):
            raise TypeError(f"{name!r} holds {type(value).__name__}")
    return values


@functools.cache
def _field_types(model: Any) -> dict[str, Any]:
    """What each field is in JSON."""
    in_json: dict[Any, Any] = {tuple: list, float: (int, float), Outcome: str}
    kinds = {item.name: get_origin(item.type) or item.type for item in fields(model)}
    return {name: in_json.get(kind, kind) for name, kind in kinds.items()}
