"""Wheels and zip archives, whose members are unpacked only when asked for."""

import io
import os
import stat
import struct
import zipfile
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from isal import isal_zlib

from tfconform import cache
from tfconform.errors import UserError
from tfconform.files import CHUNK_BYTES
from tfconform.targets.limits import MAX_NAME_LENGTH, ListingGuard
from tfconform.targets.tree import Member, Tree
from tfconform.targets.unpacking import (
    INFLATE_ERROR,
    damaged,
    is_whole,
    member_name,
    write_link,
    write_member,
)

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_OWN_THREAD_FROM_BYTES = 1 << 20
_ENCRYPTED = 0x1


class ZipTree(Tree):
    def __init__(self, archive: Path, root: Path, *, is_wheel: bool) -> None:
        self.root = root
        self._archive = archive
        try:
            with zipfile.ZipFile(archive) as opened:
                infos = opened.infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise damaged(archive, error) from None
        guard = ListingGuard(archive)
        self.members = [guard.admit(self._member(info, is_wheel)) for info in infos]
        self._infos = {member.name: info for member, info in zip(self.members, infos, strict=True)}

    def _member(self, info: zipfile.ZipInfo, is_wheel: bool) -> Member:
        name, mode = member_name(info.filename), info.external_attr >> 16
        if info.filename.endswith("/"):
            return Member(name, kind="folder")
        # pip installs a wheel's link as a plain file that holds the link's text.
        if stat.S_ISLNK(mode) and not is_wheel and info.file_size <= MAX_NAME_LENGTH:
            return Member(name, kind="link", link=os.fsdecode(b"".join(self._chunks(info))))
        return Member(name, info.file_size, executable=bool(mode & 0o111))

    def open(self, name: str) -> IO[bytes]:
        member = self.resolve(name)
        if member is None:
            raise FileNotFoundError(f"{self._archive.name} has no file {name}")
        if member.size >= _OWN_THREAD_FROM_BYTES and is_whole(self.root, member):
            return (self.root / member.name).open("rb")
        return io.BufferedReader(_ChunkStream(self._chunks(self._infos[member.name])))

    def unpack(self, names: Iterable[str]) -> None:
        wanted = {name: file for name in names if (file := self.resolve(name))}
        missing = [file for file in dict.fromkeys(wanted.values()) if not is_whole(self.root, file)]
        large = sorted(
            (file for file in missing if file.size >= _OWN_THREAD_FROM_BYTES), key=lambda f: -f.size
        )
        small = [file for file in missing if file.size < _OWN_THREAD_FROM_BYTES]
        # Small members are bound by the interpreter, so more than one thread would only slow them.
        batches = [("", small)] * bool(small) + [(file.name, [file]) for file in large]
        if batches:
            with ThreadPoolExecutor(max(2, os.cpu_count() or 1)) as pool:
                list(pool.map(self._unpack_batch, *zip(*batches, strict=True)))
        for name, file in wanted.items():
            if name != file.name:
                write_link(self.root, self.by_name[name], file)

    def _unpack_batch(self, lock_name: str, files: list[Member]) -> None:
        with cache.lock(self.root, lock_name):
            for file in files:
                if not is_whole(self.root, file):
                    write_member(self.root, file, self._chunks(self._infos[file.name]))

    def _chunks(self, info: zipfile.ZipInfo) -> Generator[bytes]:
        size = checksum = 0
        try:
            for chunk in self._decompress(info):
                size += len(chunk)
                if size > info.file_size:
                    break
                checksum = isal_zlib.crc32(chunk, checksum)
                yield chunk
        except (INFLATE_ERROR, struct.error) as error:
            raise damaged(self._archive, f"{info.filename} does not inflate ({error})") from None
        if (size, checksum) != (info.file_size, info.CRC):
            raise damaged(self._archive, f"{info.filename} does not have its listed size and CRC")

    def _decompress(self, info: zipfile.ZipInfo) -> Generator[bytes]:
        """zipfile would do, but ISA-L inflates several times faster than zlib."""
        if info.flag_bits & _ENCRYPTED or info.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise UserError(
                f"{info.filename} in {self._archive} is encrypted, or not compressed with deflate.",
                "Pack it again with deflate and no password.",
            )
        with self._archive.open("rb", buffering=0) as stream:
            stream.seek(max(info.header_offset, 0))
            signature, name_length, extra_length = _LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))
            if signature != b"PK\x03\x04":
                raise damaged(self._archive, f"{info.filename} is not where the listing says")
            stream.seek(name_length + extra_length, os.SEEK_CUR)
            inflater = isal_zlib.decompressobj(-15) if info.compress_type else None
            remaining = info.compress_size
            while data := stream.read(min(remaining, CHUNK_BYTES // 8)):
                remaining -= len(data)
                if inflater is None:
                    yield data
                    continue
                while not inflater.eof and (chunk := inflater.decompress(data, CHUNK_BYTES)):
                    yield chunk
                    data = inflater.unconsumed_tail


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Generator[bytes]) -> None:
        self._chunks = chunks
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            self._pending = memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._pending))
        buffer[:count] = self._pending[:count]
        self._pending = self._pending[count:]
        return count

    def readall(self) -> bytes:
        pending, self._pending = self._pending, memoryview(b"")
        return b"".join([pending, *self._chunks])

    def close(self) -> None:
        self._chunks.close()
        super().close()
