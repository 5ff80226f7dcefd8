"""Group findings by root cause, so that one fault reads as one item however many checks it fails."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tfconform.results import Finding, Outcome, Result, Run

# When more ops than this fail, the fault is in something that they share.
_MAX_OPS_AS_CAUSES = 10
_SIGNAL = re.compile(r"\bSIG[A-Z]+\b")
_LAST_CALL = re.compile(r"the last C call was (\w+)")
_FATAL_LINE = re.compile(r"(?:^|: )F\d* [^\]\n]*\] (.*)|(Check failed: .*)", re.MULTILINE)
_EXCEPTION = re.compile(r"\b\w+Error: .*")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


class Hit(NamedTuple):
    result: Result
    finding: Finding

    @property
    def family(self) -> str:
        """The check without its parameters."""
        return self.result.id.partition("[")[0]

    @property
    def op(self) -> str:
        """The keys of the ops group begin with the op's name."""
        word = self.finding.key.partition(" ")[0].rstrip(":")
        return word if self.result.group == "ops" and word.isalnum() and word[0].isupper() else ""


@dataclass
class Cause:
    headline: str
    outcome: Outcome  # known for a recorded defect
    link: str = ""
    hits: list[Hit] = field(default_factory=list)

    @property
    def distinct_findings(self) -> list[Finding]:
        """The first with each key."""
        first: dict[str, Finding] = {}
        for _, finding in self.hits:
            first.setdefault(finding.key, finding)
        return list(first.values())

    @property
    def by_check(self) -> list[tuple[Result, list[Finding]]]:
        checks: dict[str, tuple[Result, list[Finding]]] = {}
        for result, finding in self.hits:
            checks.setdefault(result.id, (result, []))[1].append(finding)
        return list(checks.values())


def hits_of(run: Run) -> list[Hit]:
    return [Hit(result, finding) for result in run.results for finding in result.findings]


def known_causes(hits: Iterable[Hit], run: Run) -> list[Cause]:
    """One for each recorded defect that shows. Records that give the same reason are one defect."""
    causes: dict[str, Cause] = {}
    for hit in hits:
        if hit.finding.known:
            record = run.defects.get(hit.finding.defect, {})
            reason = record.get("reason") or hit.result.title or hit.result.id
            causes.setdefault(reason, Cause(reason, Outcome.KNOWN, record.get("link", ""))).hits.append(hit)
    return _crashes_first(causes.values())


def new_causes(found: Iterable[Hit]) -> list[Cause]:
    """What no record explains: by crash, by an error that several checks meet, by op, or else by check."""
    hits = [hit for hit in found if not hit.finding.known]
    checks_with = Counter(error for error, _ in {(_error_of(hit.finding), hit.family) for hit in hits})
    few_ops = len({hit.op for hit in hits} - {""}) <= _MAX_OPS_AS_CAUSES
    causes: dict[str, Cause] = {}
    for hit in hits:
        if hit.finding.outcome is not Outcome.FAILED:
            key = headline = _crash_of(hit.finding)
        elif (error := _error_of(hit.finding)) and checks_with[error] > 1:
            key = headline = error
        elif few_ops and hit.op:
            key = headline = f"The op {hit.op} does not behave as required."
        else:
            key = hit.family
            headline = f"Not met: {hit.result.title or key}"
        causes.setdefault(key, Cause(headline, hit.finding.outcome)).hits.append(hit)
    return _crashes_first(causes.values())


def _crashes_first(causes: Iterable[Cause]) -> list[Cause]:
    return sorted(causes, key=lambda cause: all(hit.finding.outcome is Outcome.FAILED for hit in cause.hits))


def _error_of(finding: Finding) -> str:
    match = _EXCEPTION.search(finding.message.partition("\n")[0])
    return _ADDRESS.sub("0x...", match.group()) if match else ""


def _crash_of(finding: Finding) -> str:
    first_line, _, stderr = finding.message.partition("\n")
    signal, call, fatal = (
        _SIGNAL.search(first_line),
        _LAST_CALL.search(first_line),
        _FATAL_LINE.search(stderr),
    )
    what = "A hang" if finding.outcome is Outcome.TIMEOUT else signal.group() if signal else "A crash"
    where = f" in {call[1]}" if call else ""
    why = f": {_ADDRESS.sub('0x...', fatal[1] or fatal[2])}" if fatal else ""
    return f"{what}{where}{why}"
