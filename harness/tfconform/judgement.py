"""Decide which findings are known, and so what each result's outcome is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tfconform.known import Defect
from tfconform.results import Finding, Outcome, Result, Run

BASELINE = "baseline"
_WORST_FIRST = (Outcome.CRASHED, Outcome.TIMEOUT, Outcome.FAILED)


class Judge:
    def __init__(self, defects: Sequence[Defect], baseline: Run | None = None) -> None:
        """`defects` are those that hold for the target."""
        self._defects = defects
        self._in_baseline = {
            (result.id, finding.key, finding.outcome)
            for result in (baseline.results if baseline else ())
            for finding in result.findings
        }
        self.reasons: dict[str, dict[str, Any]] = {
            each.id: {"reason": each.reason, "link": each.link, "erratic": each.erratic} for each in defects
        }
        self.reasons[BASELINE] = {"reason": "The baseline run has this finding too.", "link": ""}

    def judge(self, result: Result) -> Result:
        defects = [defect for defect in self._defects if defect.concerns(result.id)]
        if not result.findings:
            expected = next((defect for defect in defects if defect.is_expected_in(result.id)), None)
            if expected and result.outcome is Outcome.PASSED:
                return replace(result, outcome=Outcome.FIXED, message=f"No longer shows: {expected.reason}")
            return result
        findings = tuple(self._marked(finding, result.id, defects) for finding in result.findings)
        new = [finding for finding in findings if not finding.known]
        if new:
            outcome = min((finding.outcome for finding in new), key=_WORST_FIRST.index)
            return replace(result, outcome=outcome, findings=findings, message=_summary(new))
        if result.outcome is Outcome.NOT_RUN:  # what it did not reach may hold a new fault
            return replace(result, findings=findings)
        return replace(result, outcome=Outcome.KNOWN, findings=findings, message=_summary(findings))

    def _marked(self, finding: Finding, check_id: str, defects: list[Defect]) -> Finding:
        if defect := next((defect for defect in defects if defect.explains(finding)), None):
            return replace(finding, known=True, defect=defect.id)
        if (check_id, finding.key, finding.outcome) in self._in_baseline:
            return replace(finding, known=True, defect=BASELINE)
        return finding


def _summary(findings: Sequence[Finding]) -> str:
    first = findings[0]
    more = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
    first_line = first.message.partition("\n")[0]
    return f"{first.key}: {first_line}{more}"
