"""The tables of a run's page: coverage by header, and the ops."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tfconform.results import Outcome, Run

_NO_HEADER = "no header"
_NOT_REACHED = "Its checks did not run here; some need --thorough, a GPU or a network namespace."
_OP_ASPECTS = ("values", "shapes", "gradients")


class CoverageRow(NamedTuple):
    name: str
    covered: list[str]
    uncovered: dict[str, list[str]]  # by reason

    @property
    def total(self) -> int:
        return len(self.covered) + sum(map(len, self.uncovered.values()))


class OpRow(NamedTuple):
    name: str
    devices: list[str]
    aspects: list[str]  # what was checked
    dtypes: list[str]  # those whose values were compared
    outcome: str  # empty if nothing was checked
    findings: dict[str, str]  # key to the id of the check that reports it


def header_rows(run: Run) -> list[CoverageRow]:
    functions = run.coverage.get("functions", {})
    if not functions.get("called"):
        return []
    recorded = run.inventory.get("capi_coverage", {})
    headers = recorded.get("headers") or {_NO_HEADER: functions.get("exported", [])}
    return [_coverage(name, headers[name], functions["called"], recorded) for name in sorted(headers)]


def behaviour_row(run: Run) -> CoverageRow | None:
    recorded = run.inventory.get("capi_coverage", {})
    if not recorded.get("behaviours"):
        return None
    title = "Behaviours that TensorFlow's own C API tests require"
    return _coverage(title, recorded["behaviours"], run.coverage.get("upstream", []), recorded)


def op_rows(run: Run) -> list[OpRow]:
    coverage = run.coverage.get("ops", {})
    checked = {aspect: set(coverage.get(aspect, ())) for aspect in _OP_ASPECTS}
    if not any(checked.values()):
        return []
    findings: dict[str, dict[str, str]] = {}
    failing = set()
    for result in run.results:
        for finding in result.findings if result.group == "ops" else ():
            op = finding.key.partition(" ")[0].rstrip(":")
            findings.setdefault(op, {}).setdefault(finding.key, result.id)
            if not finding.known:
                failing.add(op)
    kernels, dtypes = run.inventory.get("kernels", {}), run.inventory.get("op_table", {})
    rows = []
    for op in sorted(set(coverage.get("registered", ())).union(*checked.values())):
        aspects = [aspect for aspect, ops in checked.items() if op in ops]
        outcome = Outcome.FAILED if op in failing else Outcome.KNOWN if op in findings else Outcome.PASSED
        rows.append(
            OpRow(
                op,
                sorted({device.partition(":")[0] for device in kernels.get(op, ())}),
                aspects,
                list(dtypes.get(op, ())),
                str(outcome) if aspects or op in findings else "",
                findings.get(op, {}),
            )
        )
    return rows


def _coverage(name: str, wanted: Iterable[str], seen: Iterable[str], recorded: Mapping[str, Any]) -> CoverageRow:
    row, reached = CoverageRow(name, [], {}), set(seen)
    for each in sorted(wanted):
        if each in reached:
            row.covered.append(each)
        else:
            row.uncovered.setdefault(recorded.get("reasons", {}).get(each, _NOT_REACHED), []).append(each)
    return row
