"""Refuse an archive that is unsafe or too large to unpack, from its listing alone."""

import posixpath
from pathlib import Path, PureWindowsPath

from tfconform.console import megabytes
from tfconform.errors import UserError
from tfconform.targets.tree import Member

# A CUDA wheel has about 20,000 members and unpacks to 2 GB, at a ratio under 5.
MAX_MEMBERS = 500_000
MAX_UNPACKED_BYTES = 32 << 30
MAX_RATIO = 200
MAX_NAME_LENGTH = 4096
_RATIO_APPLIES_FROM_BYTES = 256 << 20


class ListingGuard:
    """Sees each member as it is listed, so that a refusal comes before the work."""

    def __init__(self, archive: Path) -> None:
        self._archive = archive
        ratio_limit = max(archive.stat().st_size * MAX_RATIO, _RATIO_APPLIES_FROM_BYTES)
        self._max_bytes = min(MAX_UNPACKED_BYTES, ratio_limit)
        self._members = 0
        self._bytes = 0

    def admit(self, member: Member) -> Member:
        self._members += 1
        self._bytes += member.size
        if self._members > MAX_MEMBERS:
            raise too_many_members(self._archive)
        if self._bytes > self._max_bytes:
            raise self._refusal(
                f"unpacks to more than {megabytes(self._max_bytes)} (the limits are "
                f"{MAX_UNPACKED_BYTES >> 30} GB, and {MAX_RATIO} times the archive's size)"
            )
        if len(member.name) > MAX_NAME_LENGTH:
            raise self._refusal(f"has a member whose name is longer than {MAX_NAME_LENGTH} characters")
        if _is_absolute(member.name) or ".." in member.name.replace("\\", "/").split("/"):
            raise self._refusal(f"has a member that points outside the archive: {member.name!r}")
        if member.kind == "link" and _leaves_archive(member):
            raise self._refusal(
                f"has a link that points outside the archive: {member.name!r} -> {member.link!r}"
            )
        return member

    def _refusal(self, reason: str) -> UserError:
        return UserError(f"{self._archive} {reason}.", "Do not install it. Check how it was packed.")


def too_many_members(path: Path) -> UserError:
    return UserError(
        f"{path} has more than {MAX_MEMBERS:,} members, far more than a TensorFlow package.",
        "Give the package itself, or the folder that holds its lib/.",
    )


def _is_absolute(name: str) -> bool:
    return name.startswith(("/", "\\")) or (":" in name and bool(PureWindowsPath(name).drive))


def _leaves_archive(link: Member) -> bool:
    destination = posixpath.normpath(posixpath.join(posixpath.dirname(link.name), link.link))
    return _is_absolute(link.link) or destination.split("/")[0] == ".."
