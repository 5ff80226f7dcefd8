"""Why a command in a container failed, and whether another try could help."""

import re
from collections import deque
from typing import Literal

from tfconform.containers.engine import Exit

Kind = Literal["source", "passing", "machine"]

_SHOWN_LINES = 12
_KEPT_LINES = 400
_WIDEST_LINE = 400
# Bazel's statuses for a remote service that failed, a crash of its own, and an evicted cache entry.
_PASSING_STATUSES = (32, 34, 37, 38, 39)
_LOCAL_ENVIRONMENT, _OUT_OF_HEAP, _WRONG_USAGE, _SIGKILL = 36, 33, 2, 137
_NOT_STARTED = (126, 127)
_DOWNLOAD = re.compile(
    r"Error downloading|could not download Bazel|HTTPSConnectionPool|Failed to fetch", re.IGNORECASE
)
_LASTING_DOWNLOAD_FAULT = re.compile(r"Checksum was|returned 404|download is disabled|error 404")
_KILLED = re.compile(r"failed: \(Killed\)|Killed signal terminated|unable to execute command: Killed")
_DIAGNOSTIC = re.compile(r"\berror( \w+)?:|^Error in |Error: ")


class BuildFailure(Exception):
    """`kind` says what is at fault: the source, a fault that may pass, or the machine."""

    def __init__(self, kind: Kind, summary: str, evidence: str = "") -> None:
        super().__init__(f"{summary}\n{evidence}".strip())
        self.kind = kind
        self.summary = summary
        self.evidence = evidence


class Output:
    """The parts of a command's output that explain a failure, however long the output is."""

    def __init__(self) -> None:
        self._from_first_error: list[str] = []
        self._last: deque[str] = deque(maxlen=_SHOWN_LINES)

    def add(self, line: str) -> None:
        self._last.append(line)
        started = self._from_first_error or line.startswith(("ERROR:", "FATAL:"))
        if started and len(self._from_first_error) < _KEPT_LINES:
            self._from_first_error.append(line)

    @property
    def text(self) -> str:
        return "\n".join(self._from_first_error or self._last)

    @property
    def first_error(self) -> str:
        """Bazel's first error and the tool's own words for it; the last lines if there was none."""
        lines = list(self._last)
        if self._from_first_error:
            heading, *rest = self._from_first_error
            own = _until_next_message(rest)
            start = next((index for index, line in enumerate(own) if _DIAGNOSTIC.search(line)), 0)
            lines = [heading, *own[start : start + _SHOWN_LINES]]
        return "\n".join(
            line if len(line) <= _WIDEST_LINE else f"{line[:_WIDEST_LINE]} ..." for line in lines
        )


def _until_next_message(lines: list[str]) -> list[str]:
    ends = (index for index, line in enumerate(lines) if line.startswith(("ERROR:", "INFO:", "Target //")))
    return lines[: next(ends, len(lines))]


def diagnose(step: str, ending: Exit, output: Output, jobs: int) -> BuildFailure:
    """The failure of any step."""
    text, evidence = output.text, output.first_error
    if ending.killed:
        return BuildFailure("machine", f"The container was killed from outside while {step} ran.")
    if ending.out_of_memory or ending.status == _SIGKILL or _KILLED.search(text):
        fewer = f"Use fewer jobs (--set jobs={jobs // 2}) or give" if jobs > 1 else "Give"
        certainty = "" if ending.out_of_memory else ", probably"
        return BuildFailure(
            "machine",
            f"Out of memory{certainty}: part of {step} was killed. {fewer} Docker more memory.",
            evidence,
        )
    if "No space left on device" in text:
        return BuildFailure("machine", "The disk is full. Free some, or move TFCONFORM_CACHE.", evidence)
    if ending.status in _NOT_STARTED:
        return BuildFailure("machine", f"The image lacks a program that {step} needs.", evidence)
    return BuildFailure(
        "source", f"{step[0].upper()}{step[1:]} failed with status {ending.status}.", evidence
    )


def diagnose_bazel(ending: Exit, output: Output, jobs: int) -> BuildFailure:
    """As `diagnose`, knowing what Bazel's statuses mean."""
    failure, evidence = diagnose("Bazel", ending, output, jobs), output.first_error
    if failure.kind == "machine":
        return failure
    if ending.status == _OUT_OF_HEAP:
        return BuildFailure(
            "machine", "Out of memory in Bazel. Add --set startup_args+=--host_jvm_args=-Xmx8g."
        )
    if ending.status in _PASSING_STATUSES:
        return BuildFailure(
            "passing", f"Bazel or a remote service failed (status {ending.status}).", evidence
        )
    # Only the first error counts: a compile error stays one, whatever else went wrong later.
    if _DOWNLOAD.search(evidence) and not _LASTING_DOWNLOAD_FAULT.search(evidence):
        return BuildFailure("passing", "A download failed. Check the container's network.", evidence)
    if ending.status == _WRONG_USAGE:
        return BuildFailure("machine", "Bazel refused its command line.", evidence)
    if ending.status == _LOCAL_ENVIRONMENT:
        return BuildFailure("machine", "Bazel cannot work in this container.", evidence)
    return failure
