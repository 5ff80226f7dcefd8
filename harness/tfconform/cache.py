"""The cache: one folder that several runs share, kept under a size cap."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from tfconform.errors import UserError
from tfconform.files import write_text

T = TypeVar("T")


def root() -> Path:
    return Path(os.environ.get("TFCONFORM_CACHE") or platformdirs.user_cache_dir("tfconform")).absolute()


def folder(*parts: str) -> Path:
    """A folder of the cache, made if need be. Everything fetched goes under `downloads`."""
    path = root().joinpath(*parts)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot write to the cache at {root()}: {error.strerror}.",
            "Set TFCONFORM_CACHE to a writable folder with a few GB free.",
        ) from None
    return path


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def identity(path: Path) -> tuple[object, ...]:
    """Changes whenever the file's content may have, without reading it."""
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def installation() -> tuple[object, ...]:
    """Changes when tfconform is upgraded, and may then read other facts from the same file."""
    return identity(Path(__file__))


def lock(*name: object) -> BaseFileLock:
    """A lock shared by all runs. The system releases it when its holder dies."""
    return FileLock(folder("locks") / key_of(*name), thread_local=False)


def remember(key: object, compute: Callable[[], T]) -> T:
    """A JSON value computed once. The key must change whenever the answer could."""
    path = folder("facts") / f"{key_of(key)}.json"
    with suppress(OSError, ValueError):
        stored: T = json.loads(path.read_bytes())
        return stored
    value = compute()
    write_text(path, json.dumps(value))
    return value


@contextmanager
def scratch() -> Iterator[Path]:
    """A private folder, removed afterwards; a later run removes one that a killed run left."""
    name = uuid.uuid4().hex[:12]
    for left in folder("scratch").iterdir():
        if not is_held("scratch", left.name):
            remove(left)
    with holding("scratch", name):
        path = folder("scratch", name)
        try:
            yield path
        finally:
            remove(path)


@contextmanager
def holding(*name: str) -> Iterator[None]:
    """Tell other runs that something is in use. Any number of runs may hold one name."""
    path = folder("holds") / f"{key_of(*name)}-{uuid.uuid4().hex[:12]}"
    hold = FileLock(path, thread_local=False)
    with lock("holds"):
        hold.acquire()
    try:
        yield
    finally:
        hold.release()
        with suppress(OSError):
            path.unlink()


def is_held(*name: str) -> bool:
    with lock("holds"):
        for path in folder("holds").glob(f"{key_of(*name)}-*"):
            try:
                with FileLock(path, blocking=False):
                    pass
            except Timeout:
                return True
            path.unlink(missing_ok=True)
    return False


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
        if path.exists():  # Bazel, for one, leaves read-only folders
            for parent, folders, _ in os.walk(path):
                for each in (Path(parent, name) for name in folders):
                    with suppress(OSError):
                        if not each.is_symlink():
                            each.chmod(0o700)
            shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
