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


def new_causes(run: Run) -> list[Cause]:
    """What no record explains."""
    return group_by_cause(hit for hit in _hits(run) if not hit.finding.known)


def known_causes(run: Run) -> list[Cause]:
    """One for each recorded defect that shows. Records that give the same reason are one defect."""
    causes: dict[str, Cause] = {}
    for hit in _hits(run):
        if hit.finding.known:
            record = run.defects.get(hit.finding.defect, {})
            reason = record.get("reason") or hit.result.title or hit.result.id
            causes.setdefault(reason, Cause(reason, Outcome.KNOWN, record.get("link", ""))).hits.append(hit)
    return list(causes.values())


def group_by_cause(found: Iterable[Hit]) -> list[Cause]:
    """By crash, or by an error that several checks meet, or by op, or else by check."""
    hits = list(found)
    errors = [_error_of(hit.finding) for hit in hits]
    checks_with = Counter(error for error, _ in set(zip(errors, map(_family, hits), strict=True)))
    few_ops = len({_op_of(hit) for hit in hits} - {""}) <= _MAX_OPS_AS_CAUSES
    causes: dict[str, Cause] = {}
    for hit, error in zip(hits, errors, strict=True):
        if hit.finding.outcome is not Outcome.FAILED:
            key = headline = _crash_of(hit.finding)
        elif error and checks_with[error] > 1:
            key = headline = error
        elif few_ops and (op := _op_of(hit)):
            key = headline = f"The op {op} does not behave as required."
        else:
            key = _family(hit)
            headline = f"Not met: {hit.result.title or key}"
        causes.setdefault(key, Cause(headline, hit.finding.outcome)).hits.append(hit)
    return list(causes.values())


def _hits(run: Run) -> Iterable[Hit]:
    return (Hit(result, finding) for result in run.results for finding in result.findings)


def _family(hit: Hit) -> str:
    return hit.result.id.partition("[")[0]


def _op_of(hit: Hit) -> str:
    word = hit.finding.key.partition(" ")[0].rstrip(":")
    is_op = hit.result.group == "ops" and word.isalnum() and word[0].isupper()
    return word if is_op else ""


def _error_of(finding: Finding) -> str:
    match = _EXCEPTION.search(finding.message.partition("\n")[0])
    return _ADDRESS.sub("0x...", match.group()) if match else ""


def _crash_of(finding: Finding) -> str:
    first_line, _, stderr = finding.message.partition("\n")
    signal, call, fatal = _SIGNAL.search(first_line), _LAST_CALL.search(first_line), _FATAL_LINE.search(stderr)
    what = "A hang" if finding.outcome is Outcome.TIMEOUT else signal.group() if signal else "A crash"
    where = f" in {call[1]}" if call else ""
    why = f": {_ADDRESS.sub('0x...', fatal[1] or fatal[2])}" if fatal else ""
    return f"{what}{where}{why}"
