"""The files that pip's configured indexes offer, and the wheel among them that a requirement names."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import (
    InvalidSdistFilename,
    InvalidWheelFilename,
    canonicalize_name,
    parse_sdist_filename,
    parse_wheel_filename,
)
from packaging.version import InvalidVersion, Version
from unearth import Link
from unearth.collector import IndexPage, parse_html_page, parse_json_response

from tfconform.errors import UserError
from tfconform.platforms import Platform
from tfconform.targets.http import client, reaching
from tfconform.targets.pip_settings import pip_settings
from tfconform.versions import is_pinned

_JSON_PAGE = "application/vnd.pypi.simple.v1+json"
_VERSIONS_SHOWN = 8


class IndexFile(NamedTuple):
    link: Link
    version: Version
    tags: frozenset[Tag]  # empty for a source archive

    @property
    def sha256(self) -> str:
        return (self.link.hash_option or {}).get("sha256", [""])[0]


def project_files(project: str) -> list[IndexFile]:
    """Every wheel and source archive of a project; empty if no index has it."""
    name = canonicalize_name(project)
    settings = pip_settings()
    # As with pip, a local file is preferred to the same one on an index.
    pages = [*settings.words("find-links"), *(f"{index.rstrip('/')}/{name}/" for index in settings.indexes)]
    return [file for page in pages for link in _links(page) if (file := _index_file(link, name))]


def wheels_for(files: Iterable[IndexFile], platform: str = "") -> list[IndexFile]:
    """The wheels for a platform tag, or for this host."""
    wanted = Platform.from_tag(platform) if platform else Platform.host()
    if wanted is None:
        raise UserError(
            f"{platform!r} is not a platform tag.",
            "Give one such as manylinux_2_27_aarch64, win_amd64 or macosx_12_0_arm64.",
        )
    return [file for file in files if any(Platform.from_tag(tag.platform) == wanted for tag in file.tags)]


def find_wheel(requirement: Requirement, platform: str = "", python: str = "") -> IndexFile:
    """The newest match. With no `python`, the wheel for this interpreter, or else for the nearest one."""
    files = project_files(requirement.name)
    if not files:
        raise UserError(
            f"{requirement.name} is neither a file here nor a project on pip's index.",
            "Check the spelling and `pip config list`. The official projects are tensorflow, "
            "tensorflow-cpu and tf-nightly.",
        )
    where = platform or str(Platform.host())
    wheels = wheels_for(files, platform)
    if not wheels:
        raise UserError(
            f"{requirement.name} has no wheel for {where}.",
            "Choose another project (`tensorflow` has the arm64 wheels), or another --platform.",
        )
    if not is_pinned(requirement):
        wheels = [wheel for wheel in wheels if wheel.link.yank_reason is None]
    versions = sorted({wheel.version for wheel in wheels})
    matching = list(requirement.specifier.filter(versions))
    if not matching:
        raise UserError(
            f"No wheel of {requirement.name} for {where} matches {requirement.specifier}.",
            f"The newest versions are {', '.join(map(str, reversed(versions[-_VERSIONS_SHOWN:])))}.",
        )
    wheels = [wheel for wheel in wheels if wheel.version in matching]
    if python:
        wheels = _for_python(wheels, python, requirement)
    newest = max(wheel.version for wheel in wheels)
    return min(
        (wheel for wheel in wheels if wheel.version == newest),
        key=lambda wheel: min((_python_distance(tag), platform != tag.platform) for tag in wheel.tags),
    )


def _for_python(wheels: list[IndexFile], python: str, requirement: Requirement) -> list[IndexFile]:
    accepted = (f"cp{python.replace('.', '')}", "py3")
    fitting = [wheel for wheel in wheels if any(tag.interpreter in accepted for tag in wheel.tags)]
    if not fitting:
        offered = sorted({tag.interpreter for wheel in wheels for tag in wheel.tags})
        raise UserError(
            f"{requirement} has no wheel for Python {python}.",
            f"It has wheels for {', '.join(offered)}. Change --python, or leave it out.",
        )
    return fitting


def _python_distance(tag: Tag) -> tuple[bool, int]:
    match = re.fullmatch(r"cp3(\d+)", tag.interpreter)
    is_free_threaded = tag.abi.endswith("t")
    return is_free_threaded, abs(int(match.group(1)) - sys.version_info.minor) if match else 0


def _links(location: str) -> Iterator[Link]:
    link = Link(location) if "://" in location else Link.from_path(Path(location).expanduser().absolute())
    if link.is_file and link.file_path.is_dir():
        page = link.file_path / "index.html"
        if not page.exists():
            yield from map(Link.from_path, sorted(link.file_path.iterdir()))
            return
        link = Link.from_path(page)
    if link.filename.endswith(".whl"):
        yield link
        return
    with reaching(location):
        response = client().get(link.url, headers={"Accept": f"{_JSON_PAGE}, text/html; q=0.1"})
        if response.status_code == 404:
            return
        response.raise_for_status()
    kind = response.headers.get("Content-Type", "")
    fetched = IndexPage(Link(str(response.url)), response.content, response.encoding, kind)
    try:
        yield from parse_json_response(fetched) if kind.startswith(_JSON_PAGE) else parse_html_page(fetched)
    except (ValueError, AttributeError):
        raise UserError(f"{location} is not a package index page.", "Check `pip config list`.") from None


def _index_file(link: Link, project: str) -> IndexFile | None:
    try:
        if link.filename.endswith(".whl"):
            name, version, _, tags = parse_wheel_filename(link.filename)
        else:
            (name, version), tags = parse_sdist_filename(link.filename), frozenset()
    except (InvalidWheelFilename, InvalidSdistFilename, InvalidVersion):
        return None
    return IndexFile(link, version, tags) if name == project else None
