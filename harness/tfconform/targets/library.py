"""Find the C API of an entry library and its dependencies by reading them, never by loading them."""

import os
import posixpath
from collections import deque
from pathlib import Path
from typing import NamedTuple

from tfconform import cache
from tfconform.binaries import BinaryError, candidate_paths, read_binary
from tfconform.platforms import Platform
from tfconform.targets.layout import is_tensorflow_library
from tfconform.targets.model import Library
from tfconform.targets.tree import Tree

_SEARCH_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class Inspection(NamedTuple):
    library: Library
    platform: Platform | None = None  # None if the entry library cannot be read
    tf_version: str = ""
    problem: str = ""  # why it cannot
    needs_tensorflow: bool = False  # it depends on a TensorFlow library that was not found


class _Facts(NamedTuple):
    platform: list[str]
    symbols: dict[str, str]
    tf_version: str
    candidates: dict[str, list[str]]  # each needed library, and where it is looked for


def inspect_library(tree: Tree, entry: str) -> Inspection:
    folder = posixpath.dirname(entry)
    # Its likely dependencies inflate beside it, on the other cores.
    beside = [
        name for name in tree.by_name if posixpath.dirname(name) == folder and is_tensorflow_library(name)
    ]
    tree.unpack([entry, *beside])
    path = tree.root / entry
    try:
        found = {path: _facts(path)}
    except BinaryError as error:
        return Inspection(Library(str(path), files=[str(path)]), problem=str(error))

    needs_tensorflow = False
    seen: set[str] = set()
    waiting = deque(found.values())
    while waiting:
        for needed, candidates in waiting.popleft().candidates.items():
            if needed in seen:
                continue
            seen.add(needed)
            dependency = _locate(tree, needed, candidates)
            needs_tensorflow |= dependency is None and is_tensorflow_library(needed)
            if dependency and dependency not in found:
                try:
                    found[dependency] = _facts(dependency)
                except BinaryError:
                    continue  # the audit and the loader both report it
                waiting.append(found[dependency])

    # The first definition wins, as it does for the loader.
    symbols = {name: symbol for facts in reversed(found.values()) for name, symbol in facts.symbols.items()}
    return Inspection(
        Library(str(path), symbols, [str(file) for file in found]),
        Platform(*found[path].platform),
        next((facts.tf_version for facts in found.values() if "TF_Version" in facts.symbols), ""),
        needs_tensorflow=needs_tensorflow,
    )


def _locate(tree: Tree, needed: str, candidates: list[str]) -> Path | None:
    folders = [folder for name in _SEARCH_VARIABLES for folder in os.environ.get(name, "").split(os.pathsep)]
    for candidate in [*candidates, *(f"{folder}/{needed}" for folder in folders if folder)]:
        path = Path(os.path.normpath(candidate))
        if path.is_relative_to(tree.root):
            tree.unpack([path.relative_to(tree.root).as_posix()])
        if os.path.isfile(path):  # noqa: PTH113 - a target's path may be too long for Path.is_file
            return path
    return None


def _facts(path: Path) -> _Facts:
    def read() -> _Facts:
        binary = read_binary(path)
        symbols = binary.c_api_symbols()
        version = binary.returned_string(symbols["TF_Version"]) if "TF_Version" in symbols else None
        candidates = {name: candidate_paths(binary, path.parent.as_posix(), name) for name in binary.needed}
        return _Facts(list(binary.platform), symbols, version or "", candidates)

    return _Facts(*cache.remember(("library", cache.installation(), cache.identity(path)), read))
