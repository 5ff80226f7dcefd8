"""junit.xml, for CI systems."""

from xml.etree.ElementTree import Element, SubElement, tostring

from tfconform.console import printable
from tfconform.results import Outcome, Result, Run


def render_junit(run: Run) -> str:
    root = Element("testsuites", name="tfconform", time=str(run.seconds))
    for group in dict.fromkeys(result.group for result in run.results):
        suite = SubElement(root, "testsuite", name=printable(group))
        suite.extend([_case(run, result) for result in run.results if result.group == group])
        _count(suite)
    _count(root)
    return tostring(root, encoding="unicode")


def _case(run: Run, result: Result) -> Element:
    case = Element(
        "testcase", classname=printable(result.group), name=printable(result.id), time=str(result.seconds)
    )
    if result.outcome in (Outcome.PASSED, Outcome.FIXED):
        return case
    tag = "failure" if run.fails(result) else "error" if result.outcome is Outcome.NOT_RUN else "skipped"
    lines = [f"{finding.key}: {finding.message}" for finding in result.findings]
    detail = SubElement(case, tag, type=str(result.outcome), message=printable(result.message))
    detail.text = printable("\n".join([*lines, result.rerun]))
    if result.stderr:
        SubElement(case, "system-err").text = printable(result.stderr)
    return case


def _count(element: Element) -> None:
    for attribute, tag in {
        "tests": "testcase",
        "failures": "failure",
        "errors": "error",
        "skipped": "skipped",
    }.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
