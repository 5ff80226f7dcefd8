"""What goes into the C package."""

import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from tfconform.cpackage.front import front_library
from tfconform.errors import UserError
from tfconform.headers import follow_includes, public_headers
from tfconform.targets.opening import OpenTarget

_TEMPLATES = {
    "lib/pkgconfig/tensorflow.pc": "tensorflow.pc",
    "lib/cmake/tensorflow/tensorflow-config.cmake": "config.cmake",
    "lib/cmake/tensorflow/tensorflow-config-version.cmake": "config-version.cmake",
}
# Its functions are exported, though it does not use the export macro.
_TRACING_HEADER = "tensorflow/c/eager/c_api_unified_experimental.h"
# Each licence file, under the name that upstream's archives gave it, and where wheels keep it.
_LICENCES = {
    "LICENSE": re.compile(r"[^/]+\.dist-info/(licenses/)?LICENSE(\.txt)?|tensorflow/(include/)?LICENSE"),
    "THIRD_PARTY_TF_C_LICENSES": re.compile(r"tensorflow/THIRD_PARTY_NOTICES\.txt"),
}
_ELF64 = b"\x7fELF\x02"
_NEXT_STEP = "Give a Linux wheel of TensorFlow 2.16 or later; for a requirement, add --platform linux_x86_64."


class Link(NamedTuple):
    to: str


Contents = dict[str, Path | bytes | Link]


def contents_of(opened: OpenTarget) -> Contents:
    """Each name in the archive, with the file to copy, its text, or the name that it links to."""
    _require_suitable(opened)
    version = opened.target.upstream_version
    templates = Path(__file__).with_name("templates")
    return {
        **_libraries(opened, version),
        **_headers(opened),
        **_licences(opened),
        **{
            name: (templates / template).read_text(encoding="utf-8").replace("@VERSION@", version).encode()
            for name, template in _TEMPLATES.items()
        },
    }


def _require_suitable(opened: OpenTarget) -> None:
    target = opened.target
    if target.kind not in ("wheel", "venv"):
        raise UserError(f"{target.origin} is not a wheel.", _NEXT_STEP)
    if target.platform.os != "linux":
        raise UserError(f"{target.origin} is for {target.platform}.", _NEXT_STEP)
    # In older wheels the C API is part of a Python extension module.
    if not posixpath.basename(target.entry).startswith("libtensorflow_cc."):
        raise UserError(f"{target.origin} has no libtensorflow_cc.so.", _NEXT_STEP)
    problems = {
        "its library does not export the C API": "TF_Version" not in opened.library.symbols,
        "its library is not a 64-bit ELF file": opened.files.read(target.entry, len(_ELF64)) != _ELF64,
        "it has no C headers": not target.include,
        "it states no version": not target.upstream_version,
    }
    if problem := next((text for text, is_so in problems.items() if is_so), None):
        raise UserError(
            f"Cannot package {target.origin}: {problem}.", "`tfconform check` says more about it."
        )


def _libraries(opened: OpenTarget, version: str) -> Contents:
    """The libraries keep their places relative to each other, so that their search paths still hold."""
    root, entry = opened.files.root, opened.target.entry
    names = [
        path.relative_to(root).as_posix() for path in map(Path, opened.library.files) if root in path.parents
    ]
    contents: Contents = {}
    own = []
    for name in filter(opened.files.resolve, names):
        place = posixpath.normpath(f"lib/{posixpath.relpath(name, posixpath.dirname(entry))}")
        if place.startswith("../"):
            raise UserError(f"{entry} needs {name}, which lies too far from it.", "Move them closer.")
        contents[place] = root / name
        if match := re.fullmatch(r"lib/((libtensorflow_\w+\.so)\.\d+)", place):
            own.append(match[1])
            contents[f"lib/{match[2]}"] = Link(match[1])

    soname = f"libtensorflow.so.{version.partition('.')[0]}"
    needed = list(dict.fromkeys([posixpath.basename(entry), *own]))
    functions = sorted(opened.library.symbols.values())
    return {
        **contents,
        f"lib/libtensorflow.so.{version}": front_library(
            opened.files.read(entry, 64), soname, needed, functions
        ),
        f"lib/{soname}": Link(f"libtensorflow.so.{version}"),
        "lib/libtensorflow.so": Link(soname),
    }


def _headers(opened: OpenTarget) -> Contents:
    """A header that the wheel lacks is left for the check of the package to report."""
    files, folder = opened.files, f"{opened.target.include}/"

    def read(name: str) -> bytes | None:
        return files.read(folder + name) if files.resolve(folder + name) else None

    names = [name.removeprefix(folder) for name in files.by_name if name.startswith(folder)]
    roots = public_headers(names, read) + [_TRACING_HEADER] * (_TRACING_HEADER in names)
    reached = follow_includes(roots, read, opened.target.platform).code
    return {f"include/{name}": files.read(folder + name) for name in reached}


def _licences(opened: OpenTarget) -> Contents:
    found = {
        name: next(filter(where.fullmatch, opened.files.by_name), None) for name, where in _LICENCES.items()
    }
    return {name: opened.files.read(source) for name, source in found.items() if source}
