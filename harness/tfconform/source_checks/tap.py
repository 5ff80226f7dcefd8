"""Turn the checks' own text, and what bats prints of them, into results."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tfconform.errors import redact
from tfconform.judgement import Judge
from tfconform.results import Finding, Outcome, Result

GROUP = "source"

_TEST = re.compile(r'(?P<comment>(?:^#.*\n)*)^@test "(?P<name>\w+): (?P<title>.*)" \{', re.MULTILINE)
_VERDICT = re.compile(
    r"^(?P<failed>not )?ok \d+ (?P<name>\w+): .*?(?: in (?P<ms>\d+)ms)?(?: # skip ?(?P<skip>.*))?\n"
    r"(?P<output>(?:#.*\n)*)",
    re.MULTILINE,
)
_FINDING = re.compile(r"^# finding\t(.*?)\t(.*)", re.MULTILINE)
_TRACE_LINE = re.compile(r"# +(\(|`|in file |from function |in test file )")


def catalogue(folder: Path) -> dict[str, Result]:
    """Each check by its name in bats, as not yet run. The comment above a test is its explanation."""
    return {
        test["name"]: Result(
            f"{GROUP}.{file.stem}.{test['name']}",
            GROUP,
            Outcome.NOT_RUN,
            "The run stopped before this check.",
            title=test["title"],
            explanation=" ".join(test["comment"].replace("#", "").split()).replace(" Fix:", "\n\nFix:"),
        )
        for file in sorted(folder.glob("*.bats"))
        for test in _TEST.finditer(file.read_text(encoding="utf-8"))
    }


def results_in(tap: str, checks: dict[str, Result]) -> Iterator[Result]:
    verdicts = {verdict["name"]: verdict for verdict in _VERDICT.finditer(tap)}
    for name, check in checks.items():
        result = _judged(check, verdicts[name]) if name in verdicts else check
        yield result if result.findings else replace(result, explanation="")


def _judged(check: Result, verdict: re.Match[str]) -> Result:
    check = replace(check, seconds=int(verdict["ms"] or 0) / 1000)
    if verdict["skip"] is not None:
        return replace(check, outcome=Outcome.SKIPPED, message=redact(verdict["skip"]))
    if not verdict["failed"]:
        return replace(check, outcome=Outcome.PASSED, message="")
    messages: dict[str, list[str]] = {}
    for key, message in _FINDING.findall(verdict["output"]):
        messages.setdefault(key, []).append(message)
    if not messages:  # then it is a tool that has failed, and not the tree
        lines = [line[2:] for line in verdict["output"].splitlines() if not _TRACE_LINE.match(line)]
        return replace(check, message=redact("\n".join(lines[-10:]) or verdict["output"]))
    findings = tuple(Finding(key, "\n".join(lines)) for key, lines in messages.items())
    return Judge([]).judge(replace(check, outcome=Outcome.FAILED, findings=findings))
