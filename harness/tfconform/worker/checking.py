"""What a check uses to report: findings, sweeps, facts and coverage."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import TracebackType
from typing import Any, Generic, NoReturn, TypeVar, overload

import pytest

from tfconform.errors import UserError, is_full_disk
from tfconform.results import Finding, Outcome, add_part
from tfconform.suite import PACKAGE
from tfconform.trace import Trace

T = TypeVar("T")
MAX_MESSAGE_LENGTH = 4000
MAX_FINDINGS = 2000


class Blocked(pytest.skip.Exception):  # type: ignore[misc,name-defined]
    def __init__(self, check_id: str, reason: str) -> None:
        super().__init__(f"{reason} (see {check_id})")
        self.check_id = check_id


class CannotRun(pytest.skip.Exception):  # type: ignore[misc,name-defined]
    pass


def blocked_by(check_id: str, reason: str) -> NoReturn:
    """Skip, because that check reports the cause."""
    raise Blocked(check_id, reason)


def cannot_run(reason: str) -> NoReturn:
    raise CannotRun(reason)


def is_fault_of_the_host(error: BaseException) -> bool:
    """Such an error says nothing about the target, so it must not become a finding."""
    return is_full_disk(error) or isinstance(error, (UserError, CannotRun, pytest.FixtureLookupError))


def describe(error: BaseException) -> str:
    """The error's own words, then the line of the suite that raised it."""
    text = str(error).strip()
    if not (text and isinstance(error, (AssertionError, pytest.fail.Exception))):
        text = f"{type(error).__name__}: {text}"
    places = [
        f"{Path(frame.f_code.co_filename.rpartition(PACKAGE)[2][1:]).as_posix()}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if PACKAGE in frame.f_code.co_filename
    ]
    return f"{text[:MAX_MESSAGE_LENGTH]}\n(at {places[-1]})" if places else text


class Findings:
    """The faults that one check finds: one for each key."""

    def __init__(
        self,
        trace: Trace | None = None,
        crashed_keys: Iterable[str] = (),
        on_finding: Callable[[Finding], None] | None = None,
    ) -> None:
        self._trace = trace or Trace()
        self._crashed_keys = frozenset(crashed_keys)
        self._on_finding = on_finding
        self._first: dict[str, Finding] = {}
        self._repeats: dict[str, int] = {}
        self.cases_run = 0
        self.skipped_cases: list[BaseException] = []

    def add(self, key: str, message: str, outcome: Outcome = Outcome.FAILED) -> None:
        if key not in self._first and len(self._first) >= MAX_FINDINGS:
            key, message = "more findings", f"Past {MAX_FINDINGS} findings; the first of the rest is {key}."
        if key in self._first:
            self._repeats[key] = self._repeats.get(key, 0) + 1
            return
        self._first[key] = Finding(key, message[: 2 * MAX_MESSAGE_LENGTH], outcome=outcome)
        if self._on_finding:
            self._on_finding(self._first[key])

    def all(self) -> list[Finding]:
        return [
            replace(finding, message=f"{finding.message}\n({self._repeats[key]} more with this key)")
            if key in self._repeats
            else finding
            for key, finding in self._first.items()
        ]

    @overload
    def sweep(
        self, items: Mapping[str, T], *, detail: Callable[[T], str] | None = None
    ) -> Iterator["Case[T]"]: ...

    @overload
    def sweep(
        self, items: Iterable[T], key: Callable[[T], str] = str, detail: Callable[[T], str] | None = None
    ) -> Iterator["Case[T]"]: ...

    def sweep(
        self, items: Any, key: Callable[[Any], str] = str, detail: Callable[[Any], str] | None = None
    ) -> Iterator["Case[Any]"]:
        """Yield a context for each item, inside which a failure or a crash costs only that case."""
        keyed = items.items() if isinstance(items, Mapping) else ((key(item), item) for item in items)
        for name, item in keyed:
            if name not in self._crashed_keys:
                yield Case(self, self._trace, name, detail(item) if detail else "", item)


@dataclass
class Case(Generic[T]):
    findings: Findings
    trace: Trace
    key: str
    detail: str
    item: T

    def __enter__(self) -> T:
        self._outer = self.trace.case
        self.trace.set_case(self.key, self.detail)
        return self.item

    def __exit__(self, _kind: object, error: BaseException | None, _frames: TracebackType | None) -> bool:
        self.trace.set_case(*self._outer)
        if error is not None and is_fault_of_the_host(error):
            return False
        if isinstance(error, pytest.skip.Exception):
            self.findings.skipped_cases.append(error.with_traceback(None))
            return True
        self.findings.cases_run += 1
        if isinstance(error, (Exception, pytest.fail.Exception)):
            detail = self.detail if self.detail != self.key else ""
            self.findings.add(self.key, f"{detail}: {describe(error)}" if detail else describe(error))
            return True
        return False


@dataclass
class Record:
    """What one check adds to results.json besides its findings."""

    facts: dict[str, Any] = field(default_factory=dict)
    covered: dict[str, list[str]] = field(default_factory=dict)
    parts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fact(self, label: str, value: Any) -> None:
        self.facts[label] = value

    def cover(self, path: str, names: Iterable[str]) -> None:
        """`path` is a dotted place under `coverage`, such as `ops.values`."""
        self.covered.setdefault(path, []).extend(names)

    def inventory(self, part: str, data: Any) -> None:
        add_part(self.parts, part, data)

    def note(self, text: str) -> None:
        self.notes.append(text)
