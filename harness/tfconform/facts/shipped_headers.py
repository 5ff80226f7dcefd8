"""The headers of a target. Names are relative to its include folder."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from tfconform.headers import (
    Closure,
    Declarations,
    follow_includes,
    is_c_api_header,
    parse_declarations,
    public_headers,
)
from tfconform.names import with_folders
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree

MAX_HEADER_BYTES = 32 << 20  # the largest that TensorFlow ships has 13 MB


class ShippedHeaders:
    def __init__(self, target: Target, files: Tree) -> None:
        self._target = target
        self._files = files
        self._prefix = f"{target.include}/"
        self.names = {
            name.removeprefix(self._prefix) for name in files.by_name if name.startswith(self._prefix)
        }

    def read(self, name: str) -> bytes | None:
        if self._files.resolve(self._prefix + name):
            return self._files.read(self._prefix + name, MAX_HEADER_BYTES)
        # In a conda prefix, Abseil and protobuf come from their own packages.
        path = Path(self._target.location, self._prefix, name)
        if self._target.kind == "conda" and os.path.isfile(path):  # noqa: PTH113 - never raises
            return path.read_bytes()
        return None

    def follow(self, roots: Iterable[str]) -> Closure:
        return follow_includes(roots, self.read, self._target.platform)

    def on_disk(self, names: Iterable[str]) -> Path:
        """The include folder, with at least these headers in it."""
        self._files.unpack(self._prefix + name for name in names)
        return self._files.root / self._target.include

    def absent_part(self, name: str) -> str:
        """A missing header's name; or, if a whole folder above it is missing, that folder's."""
        parts = name.split("/")
        folders = ("/".join(parts[:count]) for count in range(1, len(parts)))
        return next((f"{each}/" for each in folders if each.strip("./") and each not in self._folders), name)

    @cached_property
    def public(self) -> list[str]:
        return public_headers(self.names, self.read)

    @cached_property
    def closure(self) -> Closure:
        return self.follow(self.public)

    @cached_property
    def declarations(self) -> Declarations:
        code = {header: text for header, text in self.closure.code.items() if is_c_api_header(header)}
        return parse_declarations(code, self.closure.macros)

    @cached_property
    def _folders(self) -> set[str]:
        return with_folders(self.names)
