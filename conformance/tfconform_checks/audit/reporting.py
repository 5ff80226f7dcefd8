"""Wording and keys that the audit's checks share."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from tfconform.facts.shipped_headers import ShippedHeaders
from tfconform.headers import Closure
from tfconform.worker.checking import Findings

MIB = 1 << 20

_MOST_SEPARATE_FINDINGS = 8
_VARYING_PARTS = re.compile(
    r"(?<=\.so\.\d)(\.\d+)+$"  # libtensorflow.so.2.19.1
    r"|(?<=\.\d)(\.\d+)+(?=\.dylib$)"
    r"|\.(cpython-\d+[\w-]*|cp\d+-\w+)(?=\.(so|pyd)$)"
    r"|(?<![^/])[^/]+(?=\.dist-info(/|$))"
)


def stable(path: str) -> str:
    """A member's name as a key: the same in the next version and for another Python."""
    return _VARYING_PARTS.sub("", path)


def some(names: Iterable[str], shown: int = 3) -> str:
    """The first few, and how many more."""
    listed = list(names)
    rest = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]) + rest


def megabytes(size: float) -> str:
    return f"{size / MIB:,.1f} MB"


def add_for_files(findings: Findings, faults: Mapping[str, str], summary: str) -> None:
    """One finding for each file. Many files with one kind of fault have one cause, and give one finding."""
    if len(faults) <= _MOST_SEPARATE_FINDINGS:
        for name, fault in faults.items():
            findings.add(stable(name), f"{name}: {fault}")
        return
    folder = posixpath.commonpath([name.lstrip("/") for name in faults])
    examples = "".join(f"\n{name}: {faults[name]}" for name in list(faults)[:_MOST_SEPARATE_FINDINGS])
    key = f"files in {stable(folder) or 'the package'} that {summary}"
    findings.add(key, f"{len(faults):,} files {summary}. The first:{examples}")


def add_missing_includes(findings: Findings, headers: ShippedHeaders, closure: Closure) -> None:
    """One finding for each header, or whole folder, that is missing; and for each damaged header."""
    causes = defaultdict(list)
    for include in closure.missing:
        causes[headers.absent_part(include.name)].append(include)
    for absent, (first, *others) in causes.items():
        more = f" ({len(others)} more includes need {absent})" if others else ""
        findings.add(absent, f"{first.header}:{first.line} includes {first.name}, which is not shipped{more}")
    add_for_files(findings, closure.malformed, "are damaged headers")
