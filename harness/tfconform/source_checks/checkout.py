"""The files of a source tree, and those of them that have changed."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tfconform.errors import UserError

# The first of these that exists is what a change is compared with.
_USUAL_BASES = ("origin/HEAD", "origin/master", "origin/main", "HEAD")


@dataclass(frozen=True)
class Checkout:
    root: Path
    files: list[str]  # relative, with forward slashes
    commit: str = ""
    base: str = ""  # empty if there is no history to compare with
    base_commit: str = ""  # where HEAD forked from it
    changed: tuple[str, ...] = ()  # since the base, committed or not; deleted files are left out


def read_checkout(path: Path, base: str = "") -> Checkout:
    """Names come from git's index, which can hold ones that this file system cannot."""
    root = path.resolve()
    tracked = _names(root, "ls-files", "--cached") if _is_under_git(root) else []
    untracked = _names(root, "ls-files", "--others", "--exclude-standard") if tracked else []
    files = tracked + untracked or _walk(root)
    if not any(name.startswith("tensorflow/") for name in files):
        raise UserError(
            f"{path} is not a TensorFlow source tree: it has no files under tensorflow/.",
            "Give the top folder of a checkout.",
        )
    commit = _commit(root, "HEAD") if tracked else ""
    if not commit:
        if base:
            raise UserError(f"{path} has no git history to find {base} in.", "Leave out --base.")
        return Checkout(root, files)
    base = base or next(name for name in _USUAL_BASES if _fork_point(root, name))
    if not (fork_point := _fork_point(root, base)):
        raise UserError(
            f"{base} is not a commit that shares history with HEAD in {path}.",
            "Check the spelling, or fetch more history with `git fetch --unshallow`.",
        )
    # A `git diff` with the working tree would say the same, but may rewrite the user's index.
    staged = _names(root, "diff", "--cached", "--name-only", "--relative", "--diff-filter=d", fork_point)
    edited = [name for name in _names(root, "ls-files", "--modified") if (root / name).exists()]
    return Checkout(root, files, commit, base, fork_point, tuple(dict.fromkeys(staged + edited + untracked)))


def _is_under_git(root: Path) -> bool:
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return False
    if not shutil.which("git"):
        raise UserError(f"{root} is a git checkout, and git is not installed.", "Install git.")
    return True


def _walk(root: Path) -> list[str]:
    return [
        Path(folder, name).relative_to(root).as_posix()
        for folder, _, names in os.walk(root)
        for name in names
        if ".git" not in Path(folder).relative_to(root).parts
    ]


def _commit(root: Path, name: str) -> str:
    return (
        _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        .stdout.decode()
        .strip()
    )


def _fork_point(root: Path, name: str) -> str:
    commit = _commit(root, name)
    return commit and _git(root, "merge-base", commit, "HEAD").stdout.decode().strip()


def _names(root: Path, command: str, *arguments: str) -> list[str]:
    done = _git(root, command, "-z", *arguments)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise UserError(f"git cannot read {root}: {reason}", "Do as git says, then run this again.")
    # A file with a merge conflict is listed once for each side; a nested repository ends with a slash.
    return list(dict.fromkeys(os.fsdecode(name).rstrip("/") for name in done.stdout.split(b"\0") if name))


def _git(root: Path, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True)
