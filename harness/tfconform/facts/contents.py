"""One pass over every file: its hash, and whether it is a binary."""

import base64
import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from tfconform import cache
from tfconform.binaries import SNIFF_BYTES, Binary, BinaryError, read_binary, sniff
from tfconform.files import CHUNK_BYTES
from tfconform.targets.model import Target
from tfconform.targets.tree import Member, Tree

_LIBRARY_NAME = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd)$", re.IGNORECASE)
_LINKER_SCRIPT = re.compile(rb"/\* GNU ld script|INPUT ?\(|GROUP ?\(")
_GPU_ARCHITECTURES = ("cuda", "amdgpu")


class Content(NamedTuple):
    digest: str  # SHA-256 unless another is asked for, written as in a wheel's RECORD
    is_binary: bool


@dataclass
class Binaries:
    """The native code of a target, by member name."""

    readable: dict[str, Binary] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)  # with the reason


def scan(target: Target, files: Tree) -> dict[str, Content]:
    def compute() -> dict[str, Content]:
        # The libraries are needed on disk anyway, and this way are inflated only once.
        files.unpack(file.name for file in files.regular_files if _LIBRARY_NAME.search(file.name))
        large = [[file] for file in files.regular_files if file.size >= CHUNK_BYTES]
        # Small files are bound by the interpreter, so they share one thread.
        small = [file for file in files.regular_files if file.size < CHUNK_BYTES]
        batches = [small, *sorted(large, key=lambda batch: -batch[0].size)]
        with ThreadPoolExecutor(max(2, os.cpu_count() or 1)) as pool:
            parts = list(pool.map(lambda batch: _scan_batch(files, batch), batches))
        return {name: content for part in parts for name, content in part.items()}

    if not target.sha256 or target.kind == "library":
        return compute()
    stored = cache.remember(("contents", cache.installation(), target.kind, target.sha256), compute)
    return {name: Content(*content) for name, content in stored.items()}


def content_of(files: Tree, name: str, algorithm: str = "sha256") -> Content:
    with files.open(name) as stream:
        head = stream.read(SNIFF_BYTES)
        digest = hashlib.new(algorithm, head)
        while chunk := stream.read(CHUNK_BYTES):
            digest.update(chunk)
    return Content(base64.urlsafe_b64encode(digest.digest()).decode().rstrip("="), sniff(head) is not None)


def read_binaries(files: Tree, contents: dict[str, Content]) -> Binaries:
    """Every file that is a binary or is named as a library. Code for a GPU is data to the host."""
    names = sorted(name for name, each in contents.items() if each.is_binary or _LIBRARY_NAME.search(name))
    files.unpack(names)
    found = Binaries()
    for name in names:
        if not contents[name].is_binary:
            head = files.read(name, SNIFF_BYTES)
            if not _LINKER_SCRIPT.match(head):
                found.unreadable[name] = (
                    f"it is no binary, and starts with {head!r}" if head else "it is empty"
                )
            continue
        try:
            binary = read_binary(files.root / name)
            if binary.platform.arch not in _GPU_ARCHITECTURES:
                binary.read_tables()
                found.readable[name] = binary
        except (
            BinaryError,
            FileNotFoundError,
            NotADirectoryError,
        ) as error:  # a name that cannot be unpacked
            found.unreadable[name] = str(error)
    return found


def _scan_batch(files: Tree, batch: list[Member]) -> dict[str, Content]:
    return {file.name: content_of(files, file.name) for file in batch}
