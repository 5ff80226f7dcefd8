"""Which file of a target each needed library leads to, as the platform's loader would find it."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from tfconform.binaries import Binary, candidate_paths
from tfconform.binaries.elf import Elf
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree

# `import tensorflow` loads this before any other native module.
_FIRST_MODULE = "_pywrap_tensorflow_internal."


class Linking:
    def __init__(self, target: Target, files: Tree, binaries: Mapping[str, Binary]) -> None:
        self._target = target
        self._files = files
        self._binaries = binaries
        # A target that is not packed has neighbours: the rest of its prefix, or of its folder.
        self.is_installed = target.kind == "library" or Path(target.location).is_dir()
        entry = files.resolve(target.entry)
        self.entry = entry.name if entry else ""

    def locate(self, name: str, needed: str) -> str | None:
        """The member, or else the neighbouring file, that a binary's own search path leads to."""
        binary = self._binaries[name]
        for path in candidate_paths(binary, posixpath.dirname(name), needed):
            spelling = self._spellings.get(path.lower(), path) if binary.format == "pe" else path
            if member := self._files.resolve(spelling):
                return member.name
            if self.is_installed and os.path.isfile(self._files.root / path):  # noqa: PTH113 - never raises
                return os.path.normpath(self._files.root / path)
        return None

    def closure(self, roots: Iterable[str]) -> list[str]:
        """These binaries and the members that loading them brings in, in the loader's order."""
        loaded = [root for root in roots if root in self._binaries]
        for name in loaded:
            for needed in self._binaries[name].needed:
                located = self.locate(name, needed)
                if located and located in self._binaries and located not in loaded:
                    loaded.append(located)
        return loaded

    @cached_property
    def c_api(self) -> list[str]:
        """The entry library and its dependencies."""
        return self.closure([self.entry])

    def is_found(self, name: str, needed: str) -> bool:
        if self.locate(name, needed):
            return True
        # Only the files that a user loads directly cannot count on another having been loaded before.
        if name in self._first_loaded:
            return False
        return self._is_already_loaded(name, needed) or any(
            self.locate(loader, needed) for loader in self._loaders_sharing_paths(name)
        )

    def _is_already_loaded(self, name: str, needed: str) -> bool:
        """Modules for Windows, which has no search paths, and some for macOS rely on this."""
        if self._binaries[name].format == "elf":
            return False
        loaded = self.closure(self._first_loaded)
        return name not in loaded and _file_name(needed) in map(_file_name, loaded)

    def _loaders_sharing_paths(self, name: str) -> Iterable[str]:
        for loader, binary in self._binaries.items():
            shares = binary.shares_search_paths if isinstance(binary, Elf) else binary.format == "macho"
            if shares and loader != name and name in self.closure([loader]):
                yield loader

    @cached_property
    def _first_loaded(self) -> list[str]:
        return [self.entry, *(name for name in self._binaries if _file_name(name).startswith(_FIRST_MODULE))]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.lower(): name for name in self._files.by_name}


def _file_name(path: str) -> str:
    return posixpath.basename(path).lower()
