"""The wheel against pip's configured index."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from tfconform.facts.distribution import Distribution, extras_of, normal_form, valid_requirements
from tfconform.platforms import Platform
from tfconform.targets.model import Target
from tfconform.versions import is_pinned
from tfconform.worker.checking import Findings
from tfconform_checks.audit.reporting import some

if TYPE_CHECKING:
    from packaging.tags import Tag

    from tfconform.targets.index import IndexFile

pytestmark = pytest.mark.thorough

PARALLEL_REQUESTS = 4
SYSTEMS = {
    "linux": {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"},
    "macos": {"os_name": "posix", "sys_platform": "darwin", "platform_system": "Darwin"},
    "windows": {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"},
}
MACHINES = {
    Platform("linux", "x86_64"): "x86_64",
    Platform("linux", "arm64"): "aarch64",
    Platform("macos", "arm64"): "arm64",
    Platform("macos", "x86_64"): "x86_64",
    Platform("windows", "x86_64"): "AMD64",
}
NAMES_A_PLATFORM = re.compile(r"os_name|sys_platform|platform_system|platform_machine")


def test_requirements_can_be_met(target: Target, wheel: Distribution, findings: Findings) -> None:
    """The index has a file for every requirement, under every extra and every platform marker.

    Why: `pip install` fails, or falls back to an older TensorFlow without saying why.

    Fix: correct the pin, or add a marker for the platforms that the package exists on.
    """
    from tfconform.targets.index import project_files

    python = wheel.python_version
    wanted = {
        each: platforms
        for each in wheel.requirements
        if not each.url and (platforms := _platforms_needing(each, target.platform, python))
    }
    projects = sorted({canonicalize_name(each.name) for each in wanted})
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        offered = dict(zip(projects, pool.map(project_files, projects), strict=True))
    for requirement, platforms in wanted.items():
        name = canonicalize_name(requirement.name)
        files = [file for file in offered[name] if is_pinned(requirement) or file.link.yank_reason is None]
        allowed = set(requirement.specifier.filter({file.version for file in files}))
        matching = [file for file in files if file.version in allowed]
        unmet = [
            str(each) for each in platforms if not any(_installs(file, each, python) for file in matching)
        ]
        if not matching:
            newest = map(str, sorted({file.version for file in files}, reverse=True))
            findings.add(name, f"{requirement} matches no version; the index has {some(newest, 5) or 'none'}")
        elif unmet:
            # An extra that was written for one platform fails as a whole on another.
            key = next((f"[{extra}]" for extra in extras_of(requirement)), name)
            findings.add(key, f"{requirement} has no file for Python {python or 3} on {', '.join(unmet)}")


def test_release_declares_the_same_dependencies(
    target: Target, wheel: Distribution, findings: Findings
) -> None:
    """The wheels of this release and Python declare the same dependencies on every platform.

    Why: Poetry, uv and other lock tools read one wheel's metadata and apply it to all platforms.

    Fix: write differences as environment markers, not as conditions in setup.py.
    """
    from tfconform.facts.published import published_metadata
    from tfconform.targets.index import project_files

    published = project_files(target.name) if wheel.filename_tags else []
    own = next((file for file in published if file.link.filename == wheel.filename), None)
    if own is None or own.sha256 not in ("", target.sha256):
        pytest.skip("this wheel is not on the index")
    interpreters = {tag.interpreter for tag in own.tags}
    siblings = {
        file.tags: file.link
        for file in published
        if file.version == own.version and file.tags != own.tags
        if any(tag.interpreter in interpreters for tag in file.tags)
    }
    if not siblings:
        pytest.skip("the release has no wheel for another platform")
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        metadata = list(pool.map(published_metadata, siblings.values()))
    ours = set(map(normal_form, wheel.requirements))
    differing = defaultdict(list)
    for link, each in zip(siblings.values(), metadata, strict=True):
        if (theirs := frozenset(map(normal_form, valid_requirements(each)))) != ours:
            differing[theirs].append(link.filename)
    if differing:
        findings.add(
            "Requires-Dist",
            f"this wheel has {len(ours)} requirements. "
            + " ".join(
                f"{some(filenames)}: {len(theirs)}, without {some(sorted(ours - theirs)) or 'none'} "
                f"and with {some(sorted(theirs - ours)) or 'no other'}."
                for theirs, filenames in differing.items()
            ),
        )


def _platforms_needing(requirement: Requirement, own: Platform, python: str) -> list[Platform]:
    """The wheel's own platform; and, for a marker that names platforms, each that it holds on."""
    if requirement.marker is None:
        return [own]
    others = MACHINES if NAMES_A_PLATFORM.search(str(requirement.marker)) else {}
    versions = {"python_version": python, "python_full_version": f"{python}.0"} if python else {}
    return [
        platform
        for platform in dict.fromkeys([own, *others])
        if any(
            requirement.marker.evaluate(
                SYSTEMS.get(platform.os, {})
                | versions
                | {"platform_machine": MACHINES.get(platform, platform.arch), "extra": extra}
            )
            for extra in ["", *extras_of(requirement)]
        )
    ]


def _installs(file: "IndexFile", platform: Platform, python: str) -> bool:
    """A source archive, which has no tags, is given the benefit of the doubt."""
    with suppress(InvalidSpecifier):
        if python and f"{python}.99" not in SpecifierSet(file.link.requires_python or ""):
            return False
    return not file.tags or any(
        _fits_platform(tag, platform) and _fits_python(tag, python) for tag in file.tags
    )


def _fits_platform(tag: "Tag", platform: Platform) -> bool:
    return tag.platform == "any" or Platform.from_tag(tag.platform) in (platform, (platform.os, "universal2"))


def _fits_python(tag: "Tag", python: str) -> bool:
    if not python or tag.interpreter.startswith("py3"):
        return True
    match = re.fullmatch(r"cp3(\d+)", tag.interpreter)
    newer_by = int(python.partition(".")[2]) - int(match[1]) if match else -1
    return newer_by == 0 or (newer_by > 0 and tag.abi == "abi3")
