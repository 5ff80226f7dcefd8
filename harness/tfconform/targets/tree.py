"""The files of a target, the same whether they lie in an archive or in a folder."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Literal, NamedTuple

_MAX_LINK_HOPS = 40


class Member(NamedTuple):
    name: str  # as listed, with forward slashes and no trailing one
    size: int = 0
    kind: Literal["file", "folder", "link"] = "file"
    link: str = ""  # where a link points, relative to its own folder
    executable: bool = False


class Tree(ABC):
    root: Path  # where the members lie once they are unpacked
    members: Sequence[Member]  # in listing order, with any repeated names

    @cached_property
    def by_name(self) -> dict[str, Member]:
        return {member.name: member for member in self.members}

    @cached_property
    def regular_files(self) -> list[Member]:
        return [member for member in self.by_name.values() if member.kind == "file"]

    def resolve(self, name: str) -> Member | None:
        """The regular file that a name leads to, through any links; None if there is none."""
        for _ in range(_MAX_LINK_HOPS):
            member = self.by_name.get(name)
            if member is None or member.kind != "link":
                return member if member and member.kind == "file" else None
            name = posixpath.normpath(posixpath.join(posixpath.dirname(name), member.link))
        return None

    def open(self, name: str) -> IO[bytes]:
        return self.path(name).open("rb")

    def read(self, name: str, limit: int = -1) -> bytes:
        with self.open(name) as stream:
            return stream.read(limit)

    def path(self, name: str) -> Path:
        """The member on disk, unpacked now if it was not yet."""
        self.unpack([name])
        return self.root / name

    @abstractmethod
    def unpack(self, names: Iterable[str]) -> None:
        """Put these members under `root`, on all cores. Those already there cost one stat each."""
