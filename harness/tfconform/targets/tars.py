"""Tar archives and conda packages. They have no index, so listing one unpacks it."""

import posixpath
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import zstandard
from isal import igzip

from tfconform import cache
from tfconform.files import CHUNK_BYTES
from tfconform.targets.limits import ListingGuard
from tfconform.targets.tree import Member, Tree
from tfconform.targets.unpacking import (
    INFLATE_ERROR,
    damaged,
    is_whole,
    member_name,
    write_link,
    write_member,
)

_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    igzip.BadGzipFile,
    INFLATE_ERROR,
    zstandard.ZstdError,
    EOFError,
)


class TarTree(Tree):
    def __init__(self, archive: Path, root: Path) -> None:
        self.root = root
        self._archive = archive
        self.members = [
            Member(*stored) for stored in cache.remember(("tar", root.parent.name), self._extract)
        ]

    def unpack(self, names: Iterable[str]) -> None:
        wanted = {name: file for name in names if (file := self.resolve(name))}
        if not all(is_whole(self.root, file) for file in wanted.values()):
            self._extract()
        with cache.lock(self.root):
            for name, file in wanted.items():
                if name != file.name:
                    write_link(self.root, self.by_name[name], file)

    def _extract(self) -> list[Member]:
        guard = ListingGuard(self._archive)
        members: list[Member] = []
        seen: set[str] = set()
        try:
            with cache.lock(self.root):
                for info, tar in _entries(self._archive):
                    member = guard.admit(_member(info))
                    if info.isreg() and (member.name in seen or not is_whole(self.root, member)):
                        content = tar.extractfile(info)
                        assert content is not None
                        write_member(self.root, member, iter(partial(content.read, CHUNK_BYTES), b""))
                    seen.add(member.name)
                    members.append(member)
        except _DAMAGE as error:
            raise damaged(self._archive, error) from None
        return [member for member in members if member.name != "."]


def _member(info: tarfile.TarInfo) -> Member:
    name = member_name(info.name)
    if info.isdir():
        return Member(name, kind="folder")
    if info.issym():
        return Member(name, kind="link", link=info.linkname)
    if info.islnk():
        # A hard link names its file from the top of the archive.
        return Member(name, kind="link", link=posixpath.join("../" * name.count("/"), info.linkname))
    if info.isreg():
        return Member(name, info.size, executable=bool(info.mode & 0o111))
    return Member(name, kind="link")  # a device or pipe: listed, never made


def _entries(archive: Path) -> Iterator[tuple[tarfile.TarInfo, tarfile.TarFile]]:
    with _tar_streams(archive) as streams:
        for stream in streams:
            with tarfile.open(fileobj=stream, mode="r|*", bufsize=CHUNK_BYTES) as tar:
                for info in tar:
                    yield info, tar
            # The checksum of a compressed stream is verified only at its end.
            while stream.read(CHUNK_BYTES):
                pass


@contextmanager
def _tar_streams(archive: Path) -> Iterator[list[IO[bytes]]]:
    with ExitStack() as stack:
        streams: list[Any]
        if zipfile.is_zipfile(archive) and archive.suffix.lower() == ".conda":
            package = stack.enter_context(zipfile.ZipFile(archive))
            parts = [name for name in package.namelist() if name.endswith(".tar.zst")]
            streams = [
                zstandard.ZstdDecompressor().stream_reader(package.open(name), read_across_frames=True)
                for name in parts
            ]
        else:
            raw = stack.enter_context(archive.open("rb"))
            streams = [igzip.IGzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw]  # type: ignore[no-untyped-call]
        yield [stack.enter_context(stream) for stream in streams]
