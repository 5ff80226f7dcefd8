"""Questions about versions."""

import re

from packaging.requirements import Requirement

_BASE = re.compile(r"v?(?:\d+!)?(\d{1,9})\.(\d{1,9})(?:\.(\d{1,9}))?")


def base_version(version: str) -> str:
    """`2.21.0.dev0+selfbuilt` gives `2.21.0`; text that starts with no version gives an empty string."""
    match = _BASE.match(version.strip().lower())
    return ".".join(str(int(part or 0)) for part in match.groups()) if match else ""


def is_pinned(requirement: Requirement) -> bool:
    return any(each.operator in ("==", "===") and "*" not in each.version for each in requirement.specifier)


def has_own_numbering(packaged: str, upstream: str) -> bool:
    """A package with another major number than the TensorFlow inside is a fork that counts for itself."""
    return packaged.partition(".")[0] != upstream.partition(".")[0]
