"""Changes in what a package needs and holds: dependencies, system versions, GPU code and sizes."""

import re
from collections.abc import Iterator
from typing import Any

from packaging.version import Version

from tfconform.binaries.system_libraries import is_always_installed
from tfconform.console import megabytes
from tfconform.diff.model import Change, Impact

# Two builds of one commit differ by less.
_NOTABLE_SHARE, _NOTABLE_BYTES = 0.01, 1 << 17
_ARCHITECTURE = re.compile(r"(sm|compute)_(\d+)([a-z]?)")


def requirements(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """An installer meets these by itself, so none is breaking."""
    before, after = old["requirements"], new["requirements"]
    for name in sorted(before.keys() | after.keys()):
        was, now = before.get(name), after.get(name)
        if was is None or now is None:
            summary, detail = ("Added", now) if was is None else ("Removed", was)
            yield Change(Impact.INFORMATIONAL, "requirements", summary, name, detail)
        elif was != now:
            detail = f"{was or 'any version'} is now {now or 'any version'}"
            yield Change(Impact.INFORMATIONAL, "requirements", "Changed", name, detail)


def needed(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    for name in sorted(set(new["needed"]) - set(old["needed"])):
        impact = Impact.INFORMATIONAL if is_always_installed(name) else Impact.BREAKING
        yield Change(impact, "system", "Needs another library", name)
    for name in sorted(set(old["needed"]) - set(new["needed"])):
        yield Change(Impact.SAFE, "system", "No longer needs a library", name)


def system_versions(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """A family that only one side needs comes with a library, which `needed` reports."""
    for family in sorted(old["glibc"].keys() & new["glibc"].keys()):
        was, now = old["glibc"][family], new["glibc"][family]
        if Version(now) > Version(was):
            yield Change(Impact.BREAKING, "system", "Needs a newer system", family, f"{was} is now {now}")
        elif Version(now) < Version(was):
            yield Change(Impact.SAFE, "system", "Runs on an older system", family, f"{was} is now {now}")


def gpu_architectures(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    before, after = set(old["gpu_architectures"]), set(new["gpu_architectures"])
    for name in sorted(before - after):
        if serving := sorted(other for other in after if _serves(other, name)):
            detail = f"those cards can use {', '.join(serving)}"
            yield Change(Impact.INFORMATIONAL, "GPU architectures", "Replaced", name, detail)
        else:
            yield Change(Impact.BREAKING, "GPU architectures", "Removed", name)
    for name in sorted(after - before):
        yield Change(Impact.SAFE, "GPU architectures", "Added", name)


def sizes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    for name, was in old["sizes"].items():
        now = new["sizes"].get(name, was)
        if was and abs(now - was) >= max(was * _NOTABLE_SHARE, _NOTABLE_BYTES):
            detail = f"{megabytes(was)} is now {megabytes(now)} ({now / was - 1:+.0%})"
            yield Change(Impact.INFORMATIONAL, "sizes", "Grew" if now > was else "Shrank", name, detail)


def _serves(code: str, lost: str) -> bool:
    """PTX compiles for every later card. Machine code runs on later cards of its own major version."""
    have, want = _ARCHITECTURE.fullmatch(code), _ARCHITECTURE.fullmatch(lost)
    if not (have and want) or have[3] or int(have[2]) > int(want[2]):
        return False
    return have[1] == "compute" or (want[1] == "sm" and have[2][:-1] == want[2][:-1])
