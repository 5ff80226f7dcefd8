"""Write an archive's members into the cache, and tell a whole one from a damaged one."""

import errno
import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from isal import isal_zlib

from tfconform.errors import UserError
from tfconform.targets.tree import Member

INFLATE_ERROR: type[Exception] = isal_zlib.error  # type: ignore[assignment]  # its stub says an instance
# Set last on every unpacked file. One cut short or edited since has another date, and is unpacked again.
_WHOLE_MTIME = 946_684_800
# A name that this file system cannot hold is for the audit to report, not a reason to stop.
_UNWRITABLE_NAME = {
    errno.EEXIST,
    errno.EILSEQ,
    errno.EINVAL,
    errno.EISDIR,
    errno.ENAMETOOLONG,
    errno.ENOTDIR,
}


def member_name(listed: str) -> str:
    """The name without `./`, doubled slashes or a trailing one. `..` stays, for the guard to see."""
    return listed if ".." in listed.split("/") else posixpath.normpath(listed)


def is_whole(root: Path, member: Member) -> bool:
    try:
        status = os.stat(f"{root}/{member.name}")  # noqa: PTH116 - pathlib triples the cost
    except OSError:
        return False
    return status.st_size == member.size and status.st_mtime == _WHOLE_MTIME


def write_member(root: Path, member: Member, chunks: Iterable[bytes]) -> None:
    """The caller holds the lock for this member."""
    path = root / member.name
    try:
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        # Another run may have the old file mapped, so it is replaced and not overwritten.
        path.unlink(missing_ok=True)
        with path.open("wb") as stream:
            stream.writelines(chunks)
        if member.executable:
            path.chmod(0o755)
        os.utime(path, (_WHOLE_MTIME, _WHOLE_MTIME))
    except OSError as error:
        if error.errno not in _UNWRITABLE_NAME:
            raise


def write_link(root: Path, link: Member, file: Member) -> None:
    """A hard link: it needs no privilege on Windows and cannot lead out of the cache."""
    path = root / link.name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not (path.exists() and path.samefile(root / file.name)):
            path.unlink(missing_ok=True)
            path.hardlink_to(root / file.name)
    except OSError as error:
        if error.errno not in _UNWRITABLE_NAME:
            raise


def damaged(archive: Path, reason: object) -> UserError:
    return UserError(f"{archive} is truncated or damaged: {reason}.", "Download or build it again.")
