"""Install a wheel without unpacking it a second time.

uv gets a copy that holds only the metadata, from which it resolves the dependencies. The code is then
linked in from the cache. Headers, which are most of the files and which no import reads, are left out.
"""

import re
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag, platform_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from tfconform import environments
from tfconform.errors import UserError
from tfconform.files import replacing
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree
from tfconform_checks.python.interpreter import Reply

_FOR_THE_INSTALLER = re.compile(r"[^/]+\.(dist-info|data)/")
_PATCH_RELEASES = 30  # more than any Python has had


@dataclass(frozen=True)
class Installation:
    python: Path = Path()
    wheel: Path | None = None  # the copy with only the metadata; None if the target came installed
    problem: tuple[str, str] | None = None  # a key and a message, if the wheel does not install


@dataclass(frozen=True)
class Imports:
    last: Reply
    newest_numpy: str = ""  # its version, if it had to be replaced
    with_newest_numpy: Reply | None = None


def install_wheel(target: Target, files: Tree, folder: Path) -> Installation:
    """Raises UserError when the fault is this machine's or the index's."""
    name = Path(target.location).name
    try:
        tags = parse_wheel_filename(name)[3]
    except InvalidWheelFilename as error:
        return Installation(problem=("file name", f"installers refuse it: {error}"))
    _require_platform(tags)
    version = _python_version(tags)
    # pip honours an upper bound here; uv does not.
    wanted = environments.wheel_metadata(files).get("Requires-Python", "")
    if _rules_out(wanted, version):
        return Installation(
            problem=("Requires-Python", f"it is {wanted}, and the tag is for Python {version}")
        )
    python = environments.create_environment(folder, version)
    wheel = files.root.with_name("metadata") / name
    if not wheel.exists():
        _write_metadata_wheel(files, wheel)
    code = _code_files(target, files)
    try:
        with ThreadPoolExecutor(1) as beside:
            installing = beside.submit(_install_metadata, python, wheel)
            files.unpack(code)
            installing.result()
    except environments.Refused as error:
        return Installation(problem=("wheel", f"uv refuses it: {error.reason}"))
    except environments.Unsatisfiable as error:
        return Installation(problem=("requirements", error.reason))
    _link(files, code, _site_packages(folder))
    return Installation(python, wheel)


def hold_numpy_back(installed: Installation) -> str:
    """Put in a NumPy that official releases work with. Returns the version that it replaces, if any."""
    if not installed.wheel:
        return ""
    working = environments.WORKING_NUMPY
    site = _site_packages(installed.python.parent.parent)
    version = next((each.version for each in distributions(name=working.name, path=[str(site)])), "")
    if not version or version in working.specifier:
        return ""
    try:
        environments.install(installed.python, [str(installed.wheel), str(working)])
    except environments.Unsatisfiable:
        return ""
    return version


def _site_packages(environment: Path) -> Path:
    return next(environment.glob("[Ll]ib/**/site-packages"))


def _require_platform(tags: frozenset[Tag]) -> None:
    needed = {tag.platform for tag in tags}
    if needed.isdisjoint({"any", *platform_tags()}):
        raise UserError(
            f"This system cannot install a wheel for {', '.join(sorted(needed))}.",
            "Check it on a newer system, or use --run-in docker.",
        )


def _python_version(tags: frozenset[Tag]) -> str:
    """This interpreter's version if the tags allow it, or else the oldest that they name."""
    named = [
        (int(match[1]), tag.abi) for tag in tags if (match := re.fullmatch(r"cp3(\d+)", tag.interpreter))
    ]
    minor, abi = min(named, default=(sys.version_info.minor, "none"))
    if abi == "abi3":
        minor = max(minor, sys.version_info.minor)
    return f"3.{minor}{'t' * abi.endswith('t')}"


def _rules_out(specifier: str, version: str) -> bool:
    try:
        allowed = SpecifierSet(specifier)
    except InvalidSpecifier:  # installers ignore it, and the audit reports it
        return False
    return not any(f"{version.rstrip('t')}.{patch}" in allowed for patch in range(_PATCH_RELEASES))


def _write_metadata_wheel(files: Tree, wheel: Path) -> None:
    names = [file.name for file in files.regular_files if _FOR_THE_INSTALLER.match(file.name)]
    with replacing(wheel) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name in names:
            if name.endswith(".dist-info/RECORD"):
                archive.writestr(name, "".join(f'"{each}",,\n' for each in names))
                continue
            with files.open(name) as source, archive.open(name, "w") as copy:
                shutil.copyfileobj(source, copy)


def _install_metadata(python: Path, wheel: Path) -> None:
    try:
        environments.install(python, [str(wheel)])
    except UserError:
        environments.try_wheel(python, wheel)
        raise


def _code_files(target: Target, files: Tree) -> list[str]:
    headers = f"{target.include}/"
    return [
        file.name
        for file in files.regular_files
        if not _FOR_THE_INSTALLER.match(file.name)
        and (not file.name.startswith(headers) or file.name.endswith(".py"))
    ]


def _link(files: Tree, names: list[str], site: Path) -> None:
    for folder in {name.rpartition("/")[0] for name in names}:
        (site / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        source, destination = files.root / name, site / name
        try:
            destination.hardlink_to(source)
        except OSError:  # another file system, or a dependency has a file of this name
            destination.unlink(missing_ok=True)
            if source.is_file():  # the audit reports a name that cannot be unpacked
                shutil.copy(source, destination)
