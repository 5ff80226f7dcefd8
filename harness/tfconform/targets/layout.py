"""Where a package keeps its entry library and headers, and what it says its name and version are."""

import json
import posixpath
import re
from email.parser import BytesHeaderParser
from typing import NamedTuple

from tfconform.binaries import sniff
from tfconform.targets.tree import Tree

_SHARED = r"(\.so(\.\d+)*|(\.\d+)*\.dylib)"
# Best first. Recent Windows wheels also hold DLLs named like the Linux libraries, but those are stubs.
_ENTRY_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"libtensorflow{_SHARED}|tensorflow\.dll",
        r"_pywrap_tensorflow_common\.dll",
        rf"libtensorflow_cc{_SHARED}",
        r"_pywrap_tensorflow_internal\.(pyd|so)",
        rf"libtensorflow_framework{_SHARED}",
    )
]
_LIBRARY_NAME = re.compile(rf".+({_SHARED}|\.dll)", re.IGNORECASE)
_VERSION_IN_NAME = re.compile(r"\d+\.\d+\.\d+")
_VERSION_MACRO = re.compile(rb"#\s*define\s+TF_(?:MAJOR|MINOR|PATCH)_VERSION\s+(\d+)")
_METADATA_BYTES = 1 << 20


class Identity(NamedTuple):
    name: str = ""
    version: str = ""
    platform_tag: str = ""


def is_tensorflow_library(name: str) -> bool:
    return _entry_rank(name) is not None


def _entry_rank(name: str) -> int | None:
    basename = name.rpartition("/")[2]
    if "tensorflow" not in basename.lower():
        return None
    return next((rank for rank, pattern in enumerate(_ENTRY_NAMES) if pattern.fullmatch(basename)), None)


def entry_library(tree: Tree) -> str:
    """A damaged library is still the entry, so that it is reported and not passed over."""
    ranked = sorted(
        (rank, name.count("/"), not sniff(tree.read(name, 4096)), name)
        for name in tree.by_name
        if (rank := _entry_rank(name)) is not None and tree.resolve(name)
    )
    return ranked[0][-1] if ranked else ""


def other_libraries(tree: Tree) -> list[str]:
    """Where a fork may keep an entry library that it renamed."""
    libraries = [file for file in tree.regular_files if _LIBRARY_NAME.fullmatch(file.name)]
    return [file.name for file in sorted(libraries, key=lambda file: -file.size) if file.name.count("/") <= 2]


def include_folder(tree: Tree) -> str:
    marker = "/tensorflow/c/"
    folders = {name.partition(marker)[0] for name in tree.by_name if marker in name and name.endswith(".h")}
    return min(folders, key=lambda name: (posixpath.basename(name) != "include", len(name)), default="")


def header_version(tree: Tree, include: str) -> str:
    """From 2.20 on the headers leave the numbers to the compiler's command line."""
    name = f"{include}/tensorflow/core/public/version.h"
    parts = _VERSION_MACRO.findall(tree.read(name, _METADATA_BYTES)) if tree.resolve(name) else []
    return b".".join(parts).decode() if len(parts) == 3 else ""


def version_in_name(*names: str) -> str:
    matches = (_VERSION_IN_NAME.search(posixpath.basename(name)) for name in names)
    return next((match.group() for match in matches if match), "")


def wheel_identity(tree: Tree, filename: str = "") -> Identity:
    """The file name is what an installer goes by; the metadata fills in where there is none."""
    parts = filename.removesuffix(".whl").split("-")
    if len(parts) in (5, 6):
        return Identity(parts[0], parts[1], parts[-1])
    folder = next(
        (name.split("/")[0] for name in tree.by_name if name.split("/")[0].endswith(".dist-info")), ""
    )
    name, _, version = folder.removesuffix(".dist-info").partition("-")
    wheel_file = f"{folder}/WHEEL"
    fields = BytesHeaderParser().parsebytes(
        tree.read(wheel_file, _METADATA_BYTES) if tree.resolve(wheel_file) else b""
    )
    platforms = dict.fromkeys(str(tag).strip().rpartition("-")[2] for tag in fields.get_all("Tag", []))
    return Identity(name, version, ".".join(platforms))


def conda_identity(tree: Tree) -> Identity:
    try:
        index = json.loads(tree.read("info/index.json", _METADATA_BYTES))
        return Identity(str(index["name"]), str(index["version"]))
    except (OSError, ValueError, KeyError, TypeError):
        return Identity()
