"""Fetch a file into a scratch folder, with a progress bar and a check of its hash."""

import hashlib
from pathlib import Path

from unearth import Link

from tfconform.console import megabytes, progress
from tfconform.errors import UserError
from tfconform.files import CHUNK_BYTES
from tfconform.targets.http import client, reaching
from tfconform.targets.limits import MAX_UNPACKED_BYTES


def download(url: str, expected_sha256: str, folder: Path) -> tuple[Path, str]:
    """Returns the file and its SHA-256."""
    link = Link(url)
    path = folder / (Path(link.filename.replace("\\", "/")).name.strip(".") or "download")
    digest = hashlib.sha256()
    with (
        reaching(url),
        client().stream(
            "GET", link.url_without_fragment, headers={"Accept-Encoding": "identity"}
        ) as response,
        path.open("wb") as stream,
    ):
        response.raise_for_status()
        total = int(response.headers.get("Content-Length", 0)) or None
        with progress(f"Downloading {path.name}", total) as update:
            for chunk in response.iter_raw(CHUNK_BYTES):
                stream.write(chunk)
                digest.update(chunk)
                update(stream.tell(), megabytes(stream.tell()))
                if max(total or 0, stream.tell()) > MAX_UNPACKED_BYTES:
                    raise UserError(
                        f"{url} is larger than {MAX_UNPACKED_BYTES >> 30} GB.", "Check the address."
                    )
    if expected_sha256 and digest.hexdigest() != expected_sha256:
        raise UserError(
            f"{path.name} arrived with SHA-256 {digest.hexdigest()}, but should have {expected_sha256}.",
            "It was not kept. Run again; if this repeats, the server has another file than it lists.",
        )
    return path, digest.hexdigest()
