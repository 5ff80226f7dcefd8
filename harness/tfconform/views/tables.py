"""The tables of a run's page: coverage by header, and the ops."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tfconform.results import Outcome, Run
from tfconform.views.causes import hits_of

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
    header_of, reasons = run.inventory.get("function_headers", {}), run.inventory.get("uncalled", {})
    headers: dict[str, list[str]] = {}
    for function in functions.get("exported", ()):
        headers.setdefault(header_of.get(function) or _NO_HEADER, []).append(function)
    names = sorted(headers, key=lambda name: (name == _NO_HEADER, name))
    return [_coverage(name, headers[name], functions["called"], reasons) for name in names]


def behaviour_row(run: Run) -> CoverageRow | None:
    if not (reasons := run.inventory.get("upstream_behaviours")):
        return None
    title = "Behaviours that TensorFlow's own C API tests require"
    return _coverage(title, reasons, run.coverage.get("upstream", []), reasons)


def op_rows(run: Run) -> list[OpRow]:
    coverage = run.coverage.get("ops", {})
    checked = {aspect: set(coverage.get(aspect, ())) for aspect in _OP_ASPECTS}
    if not any(checked.values()):
        return []
    findings: dict[str, dict[str, str]] = {}
    for hit in hits_of(run):
        findings.setdefault(hit.op, {}).setdefault(hit.finding.key, hit.result.id)
    failing = {hit.op for hit in hits_of(run) if not hit.finding.known}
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


def _coverage(
    name: str, wanted: Iterable[str], seen: Iterable[str], reasons: Mapping[str, str]
) -> CoverageRow:
    row, reached = CoverageRow(name, [], {}), set(seen)
    for each in sorted(wanted):
        if each in reached:
            row.covered.append(each)
        else:
            row.uncovered.setdefault(reasons.get(each) or _NOT_REACHED, []).append(each)
    return row
