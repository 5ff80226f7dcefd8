"""Where each platform's loader looks for a library."""

import posixpath
import re

from tfconform.binaries.model import Binary

_OWN_FOLDER = re.compile(r"^(\$ORIGIN|\$\{ORIGIN\}|@loader_path)(?=/|$)")
_RPATH = "@rpath/"


def search_folders(binary: Binary, own_folder: str) -> list[str]:
    """The folders that the binary itself names, given the one that it lies in (with forward slashes).

    Entries that depend on the working folder or on the program are left out.
    """
    if binary.format == "pe":
        return [posixpath.normpath(own_folder)]
    expanded = (_expand(entry, own_folder) for entry in binary.search_paths)
    return list(dict.fromkeys(folder for folder in expanded if folder))


def candidate_paths(binary: Binary, own_folder: str, needed: str) -> list[str]:
    """Where a needed library is looked for, in order, before the system's folders.

    Paths are absolute, or relative to the same place as `own_folder`. Windows compares them without case.
    """
    if binary.format == "macho" and needed.startswith(_RPATH):
        needed = needed.removeprefix(_RPATH)
    elif "/" in needed:
        path = _expand(needed, own_folder)
        return [path] if path else []
    return [posixpath.normpath(f"{folder}/{needed}") for folder in search_folders(binary, own_folder)]


def _expand(entry: str, own_folder: str) -> str | None:
    if match := _OWN_FOLDER.match(entry):
        return posixpath.normpath((own_folder or ".") + entry[match.end() :])
    return posixpath.normpath(entry) if entry.startswith("/") else None
