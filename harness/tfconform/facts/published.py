"""The metadata of a wheel on the index, read without fetching the wheel."""

import io
import zipfile
from typing import IO, Any

from packaging.metadata import RawMetadata, parse_email
from unearth import Link

from tfconform.errors import UserError
from tfconform.facts.distribution import MAX_TEXT_BYTES
from tfconform.targets.http import client, reaching

_PARTIAL_CONTENT = 206
_REQUEST_BYTES = 1 << 16


def published_metadata(link: Link) -> RawMetadata:
    try:
        with _open(link) as stream, zipfile.ZipFile(stream) as wheel:
            name = next(each for each in wheel.namelist() if each.partition("/")[2] == "METADATA")
            with wheel.open(name) as metadata:
                return parse_email(metadata.read(MAX_TEXT_BYTES))[0]
    except (zipfile.BadZipFile, StopIteration):
        raise UserError(f"{link.filename} on the index is not a wheel.", "Tell the index's owner.") from None


def _open(link: Link) -> IO[bytes]:
    if link.is_file:
        return link.file_path.open("rb")
    return io.BufferedReader(_RemoteFile(link.url_without_fragment), _REQUEST_BYTES)


class _RemoteFile(io.RawIOBase):
    """A file on a server, read by HTTP range requests."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._position = 0
        self._size = self._fetch(0, 0)[1]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._size)
        data = self._fetch(self._position, end - 1)[0] if end > self._position else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, first: int, last: int) -> tuple[bytes, int]:
        """Those bytes, and the size of the whole file."""
        headers = {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}
        with reaching(self._url), client().stream("GET", self._url, headers=headers) as response:
            response.raise_for_status()
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
            if response.status_code != _PARTIAL_CONTENT or not size.isdigit():
                raise UserError(
                    f"The server of {self._url} does not serve parts of a file.",
                    "Use an index that supports range requests, or leave this check out with -k.",
                )
            return response.read(), int(size)
