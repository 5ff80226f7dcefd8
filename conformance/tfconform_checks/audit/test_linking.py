"""How the binaries find each other, and what they need from outside."""

import os
import posixpath
import re
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from tfconform.binaries import Binary
from tfconform.binaries.system_libraries import CUDA_DRIVER, VISUAL_CPP_RUNTIME, is_part_of_platform
from tfconform.facts.linking import Linking
from tfconform.options import CheckOptions
from tfconform.platforms import Platform
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree
from tfconform.worker.checking import Findings, Record
from tfconform_checks.audit.reporting import some, stable

RELATIVE_TO_A_BINARY = ("$ORIGIN", "${ORIGIN}", "@loader_path", "@executable_path", "@rpath")
INSTALLATION_FOLDER = re.compile(
    r"/(usr/(local/)?)?lib(64)?(/|$)|/usr/local/cuda|/opt/(rocm|intel|homebrew)|/System/Library/"
    r"|.*/_h_env_placehold"  # conda rewrites this one when it installs the package
)
HOST_LIBRARY_FOLDERS = ("usr/lib", "usr/lib64", "usr/local/lib", "usr/lib/*-linux-gnu")


def test_needed_libraries_are_found(
    target: Target,
    files: Tree,
    binaries: dict[str, Binary],
    linking: Linking,
    build_info: dict[str, Any],
    options: CheckOptions,
    findings: Findings,
    record: Record,
) -> None:
    """Every needed library is part of the platform, or is bundled where that file's own search path leads.

    Why: loading fails on any machine that does not happen to have the library, with "cannot open shared
    object file" or "DLL load failed".

    Fix: bundle it (`auditwheel repair`), or correct the RUNPATH. Name a Visual C++ DLL in build_info's
    `msvcp_dll_names`. If your users' platform does supply it, pass `--external-library`.
    """
    declared = str(build_info.get("msvcp_dll_names", "")).lower().replace(" ", "").split(",")
    bundled = {posixpath.basename(name).lower(): name for name in files.by_name if files.resolve(name)}

    def is_supplied(binary: Binary, needed: str) -> bool:
        filename = posixpath.basename(needed).lower()
        if any(fnmatch(filename, pattern.lower()) for pattern in options.external_libraries):
            return True
        if VISUAL_CPP_RUNTIME.fullmatch(needed) and (filename in declared or not build_info):
            return True
        if target.kind == "conda" and not linking.is_installed and filename not in bundled:
            return True  # by the packages that it depends on
        if target.kind == "library" and binary.platform == Platform.host() and _is_on_this_host(needed):
            return True
        return is_part_of_platform(binary.format, needed, target.platform_tag)

    outside = set()
    lacking = defaultdict(list)
    for name, binary in binaries.items():
        for needed in binary.needed:
            if posixpath.basename(needed).lower() not in bundled:
                outside.add(needed)
            # The CUDA checks report a link to the driver.
            if not (
                is_supplied(binary, needed) or CUDA_DRIVER.fullmatch(needed) or linking.is_found(name, needed)
            ):
                lacking[needed].append(name)
    record.inventory("needed", sorted(outside))
    record.fact("Libraries needed from outside", sorted(outside))
    for needed, names in lacking.items():
        if place := bundled.get(posixpath.basename(needed).lower()):
            own = some(binaries[names[0]].search_paths) or "empty"
            problem = f"it is shipped as {place}, but their own search path ({own}) does not lead there"
        elif VISUAL_CPP_RUNTIME.fullmatch(needed):
            problem = f"it is neither bundled nor among build_info's msvcp_dll_names ({', '.join(declared)})"
        else:
            problem = "it is neither bundled nor part of the platform"
        findings.add(posixpath.basename(needed), f"{needed} is needed by {some(names)}; {problem}")


def test_no_build_paths(
    files: Tree, binaries: dict[str, Binary], linking: Linking, findings: Findings
) -> None:
    """No install name or search path names a folder of the build machine, or the working folder.

    Why: programs linked against the library look for it at a path that users do not have, and whoever can
    write to such a path can have their own code loaded.

    Fix: use `$ORIGIN`, `@rpath` or `@loader_path`, through the linker, patchelf or install_name_tool.
    """

    def is_portable(path: str) -> bool:
        # A library that is already in its place may well name that place.
        is_in_place = linking.is_installed and path.startswith("/") and os.path.exists(path)  # noqa: PTH110
        return is_in_place or path.startswith(RELATIVE_TO_A_BINARY) or bool(INSTALLATION_FOLDER.match(path))

    leaks: dict[str, dict[str, str]] = defaultdict(dict)
    for name, binary in binaries.items():
        if "/" in binary.soname and not is_portable(binary.soname):
            # Nothing links against a module, so its install name matters less and has its own key.
            owner = stable(posixpath.basename(name)) if name in linking.c_api else "modules"
            leaks[f"install name of {owner} under {_top(binary.soname)}"][name] = (
                f"install name {binary.soname}"
            )
        for path in binary.search_paths:
            if not is_portable(path):
                leaks[f"search path under {_top(path)}"][name] = f"search path entry {path!r}"
    for key, by_file in leaks.items():
        name, leak = next(iter(by_file.items()))
        findings.add(
            key,
            f"{name} has the {leak}, which is not relative to the package ({len(by_file)} files are alike)",
        )


@pytest.mark.usefixtures("entry")
def test_sonames_are_shipped(
    target: Target, files: Tree, binaries: dict[str, Binary], linking: Linking, findings: Findings
) -> None:
    """Each library of the C API is present under the name that programs linked against it will ask for.

    Why: such a program links without error, and then does not start.

    Fix: add the link, such as libtensorflow.so.2, or correct the soname.
    """
    if target.kind == "library":
        pytest.skip("a single library is loaded by its path")
    for name in linking.c_api:
        binary = binaries[name]
        wanted = posixpath.join(posixpath.dirname(name), posixpath.basename(binary.soname))
        if binary.soname and binary.format != "pe" and not files.resolve(wanted):
            findings.add(stable(name), f"{name} calls itself {binary.soname}, but there is no {wanted}")


def _top(path: str) -> str:
    match = re.match(r"/?[^/]*", path)
    return (match and match[0]) or "."


def _is_on_this_host(needed: str) -> bool:
    folders = [folder for pattern in HOST_LIBRARY_FOLDERS for folder in Path("/").glob(pattern)]
    folders += map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)))
    return any(os.path.isfile(folder / needed) for folder in folders)  # noqa: PTH113 - never raises
