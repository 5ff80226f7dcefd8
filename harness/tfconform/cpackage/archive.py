"""Write the C package as a .tar.gz that depends only on the wheel."""

import io
import tarfile
from pathlib import Path

from isal import igzip

from tfconform.console import progress
from tfconform.cpackage.contents import Contents, Link, contents_of
from tfconform.files import CHUNK_BYTES, replacing, safe_name
from tfconform.names import with_folders
from tfconform.targets.model import Target
from tfconform.targets.opening import OpenTarget

_DATE = 946_684_800  # 2000-01-01; GNU tar warns about a date of zero


def make_package(opened: OpenTarget, out: Path) -> Path:
    """Return the archive's path."""
    contents = contents_of(opened)
    path = out / archive_name(opened.target)
    with (
        replacing(path) as partial,
        partial.open("wb") as stream,
        igzip.IGzipFile(filename="", mode="wb", fileobj=stream, mtime=0) as compressed,  # type: ignore[no-untyped-call]
        tarfile.TarFile(mode="w", fileobj=compressed, copybufsize=CHUNK_BYTES) as tar,
    ):
        names = sorted(with_folders(contents))
        with progress(f"Writing {path}", len(names)) as update:
            for done, name in enumerate(names):
                update(done, name)
                _add(tar, name, contents)
    return path


def archive_name(target: Target) -> str:
    """`libtensorflow-cpu-2.22.1-linux-x86_64.tar.gz` for tensorflow_cpu."""
    flavour = target.name.lower().replace("_", "-").removeprefix("tensorflow").strip("-")
    parts = ("libtensorflow", flavour, target.version, str(target.platform))
    return f"{safe_name('-'.join(filter(None, parts)))}.tar.gz"


def _add(tar: tarfile.TarFile, name: str, contents: Contents) -> None:
    info = tarfile.TarInfo(name)
    info.mtime = _DATE
    info.mode = 0o755 if name not in contents or ".so" in name else 0o644
    match contents.get(name):
        case None:
            info.type = tarfile.DIRTYPE
            tar.addfile(info)
        case Link(to):
            info.type, info.linkname = tarfile.SYMTYPE, to
            tar.addfile(info)
        case bytes(content):
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
        case Path() as source:
            info.size = source.stat().st_size
            with source.open("rb") as stream:
                tar.addfile(info, stream)
