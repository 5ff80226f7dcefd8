"""The large entries of the cache, and the size cap that removes the least recently used of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tfconform import cache
from tfconform.errors import UserError
from tfconform.files import write_text

DEFAULT_LIMIT_GB = 20.0
_MARKER = ".entry"  # holds the entry's size; its date is the last use


class Entry(NamedTuple):
    last_used: float
    size: int
    path: Path


def limit_bytes() -> int:
    text = os.environ.get("TFCONFORM_CACHE_LIMIT_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(text) * (1 << 30))
    except (ValueError, OverflowError):
        raise UserError(
            f"TFCONFORM_CACHE_LIMIT_GB is {text!r}, which is not a number.", "Give a size in GB, such as 20."
        ) from None


@contextmanager
def using(path: Path, size: int) -> Iterator[None]:
    """Keep a folder of the cache from eviction, and make room for the size that it may grow to."""
    with cache.holding(*_name(path)):
        # An eviction that began before the hold must end before the folder is used.
        with cache.lock("evict"):
            write_text(path / _MARKER, str(size))
        evict(limit_bytes())
        yield


def entries() -> list[Entry]:
    """Least recently used first."""
    found = []
    for pattern in ("*/*/", "downloads/*/*/"):
        for marker in cache.root().glob(pattern + _MARKER):
            with suppress(OSError):
                found.append(Entry(marker.stat().st_mtime, stored_size(marker), marker.parent))
    return sorted(found)


def evict(limit: int) -> int:
    """Remove entries that no run is using until the rest fit. Returns the bytes removed."""
    removed = 0
    with cache.lock("evict"):
        present = entries()
        total = sum(entry.size for entry in present)
        for entry in present:
            if total - removed > limit and not cache.is_held(*_name(entry.path)):
                # The marker goes last, so that a removal cut short is taken up again.
                for child in sorted(entry.path.iterdir(), key=lambda path: path.name == _MARKER):
                    cache.remove(child)
                cache.remove(entry.path)
                removed += entry.size
    return removed


def stored_size(file: Path) -> int:
    """Zero if the file is missing or damaged, which only delays an eviction."""
    try:
        return int(file.read_bytes())
    except (OSError, ValueError):
        return 0


def size_on_disk(path: Path) -> int:
    sizes = {}  # by inode, so that hard links count once
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(OSError):
                status = os.lstat(f"{folder}/{name}")
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def _name(path: Path) -> tuple[str, ...]:
    return path.relative_to(cache.root()).parts
