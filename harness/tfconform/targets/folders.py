"""Targets that are already on disk: folders, conda prefixes, virtual environments and single libraries."""

import csv
import json
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tfconform.errors import UserError
from tfconform.targets.layout import is_tensorflow_library
from tfconform.targets.limits import MAX_MEMBERS, too_many_members
from tfconform.targets.tree import Member, Tree

_SITE_PACKAGES = ("lib/python*/site-packages", "Lib/site-packages", "lib64/python*/site-packages")
_INTERPRETERS = ("bin/python", "Scripts/python.exe", "python.exe")


class FolderTree(Tree):
    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self.root = root
        self.members = [member for name in names if (member := _member(root, name))]
        # A link out of the listing, as Bazel and Nix make them, stands for the file that it leads to.
        self.members = [self._followed(member) for member in self.members]
        del self.by_name

    def _followed(self, member: Member) -> Member:
        path = self.root / member.name
        if self.resolve(member.name) or member.kind != "link" or not path.is_file():
            return member
        return _file(member.name, path.stat())

    def unpack(self, names: Iterable[str]) -> None:
        """They are there already."""


def whole_folder(root: Path) -> FolderTree:
    return FolderTree(root, _walk(root))


def single_library(path: Path) -> FolderTree:
    return FolderTree(path.parent, [path.name])


def conda_packages(prefix: Path) -> list[dict[str, Any]]:
    """The records of TensorFlow's own packages in a conda prefix: those that hold one of its libraries."""
    packages = []
    for path in sorted(prefix.glob("conda-meta/*.json")):
        if b"tensorflow" in (text := path.read_bytes()):
            try:
                record = json.loads(text)
                record["files"] = [name.replace("\\", "/") for name in record["files"]]
            except (ValueError, KeyError, TypeError):
                raise UserError(
                    f"{path} is not a conda package record.", "Install the package again."
                ) from None
            if any(map(is_tensorflow_library, record["files"])):
                packages.append(record)
    return packages


def conda_prefix(prefix: Path) -> FolderTree:
    return FolderTree(
        prefix, dict.fromkeys(name for each in conda_packages(prefix) for name in each["files"])
    )


def installed_wheel(prefix: Path) -> FolderTree | None:
    """The files that pip put into site-packages for TensorFlow; None if it is not installed."""
    records = [path for site in _SITE_PACKAGES for path in sorted(prefix.glob(f"{site}/*.dist-info/RECORD"))]
    # Where two distributions wrote the same files, those of the later install are on disk.
    for record in sorted(records, key=lambda path: -path.stat().st_mtime):
        if "tensorflow" in (text := record.read_text(encoding="utf-8", errors="replace")):
            names = [row[0].replace("\\", "/") for row in csv.reader(text.splitlines()) if row]
            if any(map(is_tensorflow_library, names)):
                shipped = (name for name in names if not name.startswith("../") and "__pycache__" not in name)
                return FolderTree(record.parents[1], dict.fromkeys(shipped))
    return None


def interpreter_of(prefix: Path) -> str:
    return next((str(prefix / name) for name in _INTERPRETERS if (prefix / name).exists()), "")


def _walk(root: Path) -> Iterator[str]:
    count = 0
    entered = {root.resolve()}
    for folder, folders, files in os.walk(root, followlinks=True):
        here = Path(folder)
        names = sorted(folders + files)
        count += len(names)
        if count > MAX_MEMBERS:
            raise too_many_members(root)
        prefix = "" if here == root else f"{here.relative_to(root).as_posix()}/"
        yield from (prefix + name for name in names)
        folders[:] = [name for name in sorted(folders) if _is_worth_entering(here / name, entered)]


def _is_worth_entering(folder: Path, entered: set[Path]) -> bool:
    """A linked folder is entered once, and only if it shows files that the walk would not reach."""
    if not folder.is_symlink():
        return True
    destination = folder.resolve()
    if any(destination.is_relative_to(seen) or seen.is_relative_to(destination) for seen in entered):
        return False
    entered.add(destination)
    return True


def _member(root: Path, name: str) -> Member | None:
    path = root / name
    try:
        status = path.lstat()
    except OSError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return Member(name, kind="link", link=path.readlink().as_posix())
    if stat.S_ISDIR(status.st_mode):
        return Member(name, kind="folder")
    return _file(name, status) if stat.S_ISREG(status.st_mode) else None


def _file(name: str, status: os.stat_result) -> Member:
    return Member(name, status.st_size, executable=bool(status.st_mode & 0o111))
