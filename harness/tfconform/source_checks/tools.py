"""bats, buildifier and pylint at their pinned versions, installed into the cache on first use."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tfconform import cache, environments
from tfconform.console import say
from tfconform.errors import UserError
from tfconform.platforms import Platform
from tfconform.resources import data_folder

_NPM_FILES = ("package.json", "package-lock.json")
_PYLINT = "pylint==4.0.4"


def bats() -> Path:
    return _node_modules() / "bats/bin/bats"


def buildifier() -> Path:
    """The program itself: its launcher would start Node for each file."""
    machine = "amd64" if Platform.host().arch == "x86_64" else Platform.host().arch
    return _node_modules() / f"@bazel/buildifier/buildifier-{sys.platform}_{machine}"


def _node_modules() -> Path:
    pins = {name: (data_folder("ci") / name).read_bytes() for name in _NPM_FILES}

    def install(folder: Path) -> None:
        if not (npm := shutil.which("npm")):
            raise UserError(
                "The source checks get bats from npm, which is not installed.", "Install Node.js."
            )
        for name, content in pins.items():
            (folder / name).write_bytes(content)
        flags = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
        done = subprocess.run(
            [npm, "ci", *flags], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise UserError(
                f"npm cannot install bats: {done.stderr.strip()}", "Check your network and `npm config list`."
            )

    return _installed("bats and buildifier", cache.key_of(pins), install) / "node_modules"


def pylint_folder() -> Path:
    """A folder to put on PYTHONPATH."""

    def install(folder: Path) -> None:
        environments.install(Path(sys.executable), [_PYLINT], f"--target={folder}", "--compile-bytecode")

    return _installed("pylint", cache.key_of(_PYLINT, sys.implementation.cache_tag), install)


def _installed(what: str, key: str, install: Callable[[Path], None]) -> Path:
    folder = cache.folder("downloads", "tools") / key
    finished = folder / "installed"
    with cache.lock("tools", key):
        if not finished.exists():
            say(f"Installing {what} into the cache.")
            cache.remove(folder)
            folder.mkdir()
            install(folder)
            finished.touch()
    return folder
