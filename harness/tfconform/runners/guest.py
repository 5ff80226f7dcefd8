"""A Python for another platform or for a container, with the suite and the wheel's dependencies."""

import os
import re
import shutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import requires
from pathlib import Path

import tfconform
from tfconform import cache
from tfconform.binaries import BinaryError, read_binary
from tfconform.environments import (
    WORKING_NUMPY,
    Unsatisfiable,
    dist_info_text,
    install_into,
    wheel_requirements,
)
from tfconform.errors import UserError
from tfconform.platforms import Platform
from tfconform.runners.host import HostRunner
from tfconform.runners.preparing import prepared, require_tool, run_tool
from tfconform.suite import suite_folder
from tfconform.targets.model import Target
from tfconform.targets.opening import OpenTarget

_CONDA_PLATFORMS = {
    Platform("windows", "x86_64"): "win-64",
    Platform("linux", "x86_64"): "linux-64",
    Platform("linux", "arm64"): "linux-aarch64",
    Platform("linux", "ppc64le"): "linux-ppc64le",
}
_OLDEST_MINOR = 10


@dataclass
class GuestRunner(HostRunner):
    """A runner whose Python is not the supervisor's."""

    python: str = sys.executable
    suite_path: tuple[Path, ...] = ()  # tfconform and its dependencies
    wheel_path: tuple[Path, ...] = ()  # the unpacked wheel and its dependencies
    variables: dict[str, str] = field(default_factory=dict)
    path_separator: str = ":"

    def environment(self, scratch: Path) -> dict[str, str]:
        folders = [self.worker_path(str(folder)) for folder in self.suite_path]
        return {
            **super().environment(scratch),
            # Its locks would not exclude the host's, so it gets a cache of its own.
            "TFCONFORM_CACHE": self.worker_path(str(scratch / "cache")),
            **({"PYTHONPATH": self.path_separator.join(folders), "PYTHONNOUSERSITE": "1"} if folders else {}),
            **self.variables,
        }

    def worker_target(self, target: Target) -> Target:
        return replace(
            super().worker_target(target),
            interpreter=self.worker_path(self.python) if self.wheel_path else "",
            python_path=tuple(self.worker_path(str(folder)) for folder in self.wheel_path),
        )


def python_version(opened: OpenTarget) -> str:
    """The one that the wheel is for: its extension modules need it, and so does the C API's DLL."""
    match = re.search(r"Tag: *cp3(\d+)-", dist_info_text(opened.files, "WHEEL"))
    minor = int(match[1]) if match else _linked_python(opened) or sys.version_info.minor
    if minor < _OLDEST_MINOR:
        raise UserError(
            f"This wheel is for Python 3.{minor}, and a worker needs 3.{_OLDEST_MINOR} or later.",
            "Check the wheel for a later Python.",
        )
    return f"3.{minor}"


def conda_python(holds: ExitStack, platform: Platform, version: str, *extra: str, without: str = "") -> Path:
    """A prefix from conda-forge, whose Python runs on any distribution. `without` is a glob to leave out."""
    if platform not in _CONDA_PLATFORMS:
        raise UserError(f"conda-forge has no Python for {platform}.", "Check it on a machine of that kind.")

    def make(prefix: Path) -> None:
        micromamba = require_tool(
            ["micromamba"], "conda install -c conda-forge micromamba, or see mamba.readthedocs.io"
        )
        downloads = cache.folder("downloads", "conda")
        run_tool(
            [
                *(micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--root-prefix", downloads),
                *(
                    "--override-channels",
                    "--channel",
                    "conda-forge",
                    "--platform",
                    _CONDA_PLATFORMS[platform],
                ),
                *("--no-pyc", f"python={version}", *extra),
            ],
            {
                "MAMBA_REGISTER_ENVS": "false",
                "XDG_CACHE_HOME": str(downloads),
                "CONDA_OVERRIDE_GLIBC": "2.39",
            },
            "Check your network, and any conda-forge mirror in ~/.condarc.",
        )
        for unwanted in prefix.glob(without) if without else ():
            unwanted.unlink()

    return prepared(holds, f"Python {version} for {platform}", (extra, without), make)


def suite_path(holds: ExitStack, platform: Platform, version: str) -> tuple[Path, ...]:
    """A copy of this tfconform, since the folder that it is installed in holds the host's packages too."""
    packages = (Path(tfconform.__file__).parent, suite_folder())
    sources = [cache.identity(file) for package in packages for file in _sources(package)]

    def copy(folder: Path) -> None:
        for package in packages:
            shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("__pycache__"))

    requirements = [each for each in requires("tfconform") or () if "extra ==" not in each]
    return (
        prepared(holds, "the suite", sources, copy),
        _installed(holds, "the suite's dependencies", requirements, platform, version),
    )


def wheel_path(holds: ExitStack, opened: OpenTarget, version: str) -> tuple[Path, ...]:
    """For the python group. A guest has no network, so the host installs for it."""
    target, files, _ = opened
    if target.kind == "venv":
        return (files.root,)
    if target.kind != "wheel":
        return ()
    files.unpack(files.by_name)
    install = partial(
        _installed, holds, "the wheel's dependencies", platform=target.platform, version=version
    )
    try:
        return files.root, install([*wheel_requirements(files), str(WORKING_NUMPY)])
    except Unsatisfiable:
        return files.root, install(wheel_requirements(files))


def _installed(
    holds: ExitStack, what: str, requirements: list[str], platform: Platform, version: str
) -> Path:
    return prepared(
        holds,
        what,
        (requirements, platform, version),
        lambda folder: install_into(folder, requirements, version, platform),
    )


def _sources(package: Path) -> list[Path]:
    walk = ((folder, names) for folder, _, names in os.walk(package) if not folder.endswith("__pycache__"))
    return sorted(Path(folder, name) for folder, names in walk for name in names)


def _linked_python(opened: OpenTarget) -> int:
    try:
        needed = read_binary(Path(opened.library.path)).needed
    except BinaryError:
        return 0
    matches = (re.fullmatch(r"python3(\d+)\.dll", name.lower()) for name in needed)
    return next((int(match[1]) for match in matches if match), 0)
