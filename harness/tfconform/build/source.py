"""Where the code comes from: a local checkout as it stands, or one commit fetched into the cache."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from tfconform import cache
from tfconform.console import say
from tfconform.errors import UserError, redact
from tfconform.targets.pinned import PINNED_VERSION

UPSTREAM = "https://github.com/tensorflow/tensorflow.git"
PINNED_RELEASE = f"v{PINNED_VERSION}"

# ./configure fills it with the host's paths and choices, which are wrong in a container.
CONFIGURE_RC = ".tf_configure.bazelrc"

_URL = re.compile(r"\w[\w+.-]+://|[\w.-]+@[\w.-]+:")
_COMMIT = re.compile(r"[0-9a-f]{40}")
# `git bisect run` and git's hooks set these for their own repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


@dataclass(frozen=True)
class Source:
    origin: str  # without credentials
    folder: Path
    ref: str = ""  # empty for a local checkout as it stands
    commit: str = ""  # empty outside git, and for a ref that was not fetched
    edited: bool = False

    def __str__(self) -> str:
        return f"{self.origin} at {self.ref}" if self.ref else self.origin

    @property
    def is_readable(self) -> bool:
        return bool(self.commit or not self.ref)

    def read(self, name: str) -> str | None:
        """A file's text; None if there is no such file, or if the build hides it."""
        if name == CONFIGURE_RC:
            return None
        if self.ref:
            return _git(self.folder, "cat-file", "blob", f"{self.commit}:{name}")
        path = self.folder / name
        try:
            return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else None
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from None

    def check_out(self) -> None:
        """Bring the cache's clone to this commit. The caller holds the folder's lock."""
        if self.ref:
            (self.folder / ".git/index.lock").unlink(missing_ok=True)  # left by a killed run
            _require_git(self.folder, f"check out {self}", "checkout", "--force", "--detach", self.commit)

    def copy_to(self, destination: Path, without: Collection[Path]) -> None:
        """Replace `destination` with the working tree, without git's own files."""
        left_out = {*without, self.folder / ".git", self.folder / CONFIGURE_RC}
        cache.remove(destination)
        try:
            shutil.copytree(
                self.folder,
                destination,
                symlinks=True,
                ignore=lambda folder, names: [name for name in names if Path(folder, name) in left_out],
            )
        except OSError as error:
            raise UserError(
                f"Cannot copy {self.folder}: {str(error)[:500]}", "Correct that and run again."
            ) from None


def host_path(text: str, start: Path) -> Path:
    return (start / os.path.expanduser(text)).resolve()  # noqa: PTH111 - Path's raises for an unknown user


def find_source(spec: str, ref: str, *, offline: bool = False) -> Source:
    """Fetch what `--source` and `--ref` name. If `offline`, a remote ref is only looked up in the cache."""
    if not spec or _URL.match(spec):
        return _fetched(spec or UPSTREAM, ref or ("HEAD" if spec else PINNED_RELEASE), offline)
    folder = host_path(spec, Path.cwd())
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.", "Give --source a TensorFlow checkout or a git URL.")
    if ref:
        commit = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if commit is None:
            raise UserError(
                f"{folder} has no commit called {ref!r}.", "Check --ref, or fetch it there first."
            )
        return _fetched(str(folder), ref, offline=False, commit=commit.strip())
    # Without this test, an unpacked archive inside some other repository would get that one's commit.
    commit = _git(folder, "rev-parse", "HEAD") if (folder / ".git").exists() else None
    edits = commit and _git(folder, "status", "--porcelain", "--untracked-files=no")
    return Source(str(folder), folder, commit=(commit or "").strip(), edited=bool(edits))


def _fetched(url: str, ref: str, offline: bool, commit: str = "") -> Source:
    origin, wanted = redact(url), commit or ref
    folder = cache.root() / "downloads" / "sources" / cache.key_of(origin)[:16]
    stored = f"refs/fetched/{cache.key_of(wanted)}"
    # A commit or a tag never moves, so it is fetched once.
    fixed = wanted if _COMMIT.fullmatch(wanted) else f"refs/tags/{wanted}"
    found = _resolve(folder, stored)
    if not offline and not (found and _resolve(folder, fixed)):
        say(f"Fetching {ref} from {origin}")
        with cache.lock("fetch", folder):
            _require_git(cache.folder("downloads", "sources"), "make a repository", "init", str(folder))
            (folder / ".git/shallow.lock").unlink(missing_ok=True)
            fetch = ["fetch", "--quiet", "--depth=1", "--no-tags", "--force", "--", url, f"{wanted}:{stored}"]
            _require_git(folder, f"fetch {ref} from {origin}", *fetch)
            found = _resolve(folder, stored)
            if b"\ttag '" in (folder / ".git/FETCH_HEAD").read_bytes():
                _require_git(folder, f"record {ref}", "update-ref", fixed, stored)
    return Source(origin, folder, ref, found)


def _resolve(folder: Path, name: str) -> str:
    if not (folder / ".git").is_dir():
        return ""
    return (_git(folder, "rev-parse", "--verify", f"{name}^{{commit}}") or "").strip()


def _git(folder: Path, *arguments: str) -> str | None:
    """What git prints; None if it fails or is not installed."""
    finished = _run_git(folder, arguments) if shutil.which("git") else None
    return finished.stdout if finished and finished.returncode == 0 else None


def _require_git(folder: Path, action: str, *arguments: str) -> None:
    if not shutil.which("git"):
        raise UserError(f"Cannot {action} without git.", "Install git, or give --source a local checkout.")
    finished = _run_git(folder, arguments)
    if finished.returncode:
        raise UserError(
            f"Cannot {action}: {finished.stderr.strip()}",
            "Check --source and --ref (a branch, tag or whole commit id), or build a local checkout.",
        )


def _run_git(folder: Path, arguments: Collection[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        # Without the first option, `git status` rewrites the user's index.
        ["git", "--no-optional-locks", "-c", "core.longpaths=true", "-C", str(folder), *arguments],
        env={name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8-sig",
        errors="replace",
        check=False,
    )
