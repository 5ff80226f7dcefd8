"""Open whatever the user named as a target."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from tfconform import cache, cache_entries
from tfconform.binaries import sniff
from tfconform.errors import UserError, redact
from tfconform.platforms import Platform
from tfconform.targets import folders, layout
from tfconform.targets.fetching import content_hash, local_copy
from tfconform.targets.layout import Identity
from tfconform.targets.library import Inspection, inspect_library
from tfconform.targets.model import Kind, Library, Target
from tfconform.targets.tree import Tree
from tfconform.targets.zips import ZipTree
from tfconform.versions import base_version

_WHAT_A_TARGET_IS = (
    "Give a TensorFlow wheel, a libtensorflow archive or folder, an environment that has TensorFlow, "
    "a shared library with its C API, or a requirement such as tensorflow-cpu==2.21.0."
)
_OFFICIAL_PROJECT = re.compile(r"(tensorflow|tf_nightly)(_(cpu|gpu|intel|macos|rocm|cpu_aws|cuda\d+))?", re.I)
_TAR_MAGIC = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_CORE_FUNCTIONS = frozenset({"TF_Version", "TF_NewStatus", "TF_NewGraph", "TFE_NewContext"})
_RENAMED_LIBRARIES_TRIED = 8


class OpenTarget(NamedTuple):
    target: Target
    files: Tree
    library: Library


@contextmanager
def open_target(spec: str, platform: str = "", python: str = "") -> Iterator[OpenTarget]:
    """Fetch the target if need be and unpack its C API. The cache keeps both while this is open."""
    with ExitStack() as holds:
        path = holds.enter_context(local_copy(spec, platform, python))
        kind = _kind(path)
        sha256 = content_hash(path) if path.is_file() else ""
        is_packed = path.is_file() and kind != "library"
        if is_packed:
            holds.enter_context(cache_entries.using(_unpacked(sha256), path.stat().st_size))
        files = _tree(kind, path, sha256)
        size = sum(file.size for file in files.regular_files)
        if is_packed:
            holds.enter_context(cache_entries.using(_unpacked(sha256), size))

        identity = _identity(kind, path, files)
        entry, inspection = _entry(kind, path, files, identity)
        include = layout.include_folder(files)
        target_platform = inspection.platform or Platform.from_tag(identity.platform_tag) or Platform.host()
        entry_file = files.resolve(entry)
        versions = (
            inspection.tf_version,
            layout.header_version(files, include),
            identity.version,
            layout.version_in_name(entry_file.name if entry_file else "", path.resolve().name),
        )
        upstream_version = next(filter(None, map(base_version, versions)), "")
        target = Target(
            kind=kind,
            name=identity.name or (path.name if kind == "library" else "libtensorflow"),
            version=identity.version or inspection.tf_version or upstream_version,
            platform_tag=identity.platform_tag or target_platform.tag,
            platform=target_platform,
            origin=redact(spec),
            location=str(path),
            entry=entry,
            include=include,
            tf_version=inspection.tf_version,
            upstream_version=upstream_version,
            interpreter=folders.interpreter_of(path) if "site-packages" in f"{files.root}/{entry}" else "",
            sha256=sha256,
            size=path.stat().st_size if path.is_file() else size,
        )
        yield OpenTarget(target, files, inspection.library)


def open_tree(target: Target) -> Tree:
    """The files of a target that another process holds open."""
    return _tree(target.kind, Path(target.location), target.sha256)


def _kind(path: Path) -> Kind:
    if path.is_dir():
        if folders.conda_packages(path):
            return "conda"
        is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").is_dir()
        return "venv" if is_environment else "folder"
    if not path.is_file():
        raise UserError(f"{path} is not a regular file.", _WHAT_A_TARGET_IS)
    head = _head(path)
    if not head:
        raise UserError(f"{path} is empty.", "Download or build it again.")
    if head.startswith(b"PK"):
        suffix = path.suffix.lower()
        return "wheel" if suffix == ".whl" else "conda" if suffix == ".conda" else "archive"
    if head.startswith(_TAR_MAGIC) or head[257:262] == b"ustar":
        return "conda" if path.name.endswith(".tar.bz2") else "archive"
    if sniff(head):
        return "library"
    raise UserError(
        f"{path} is not an archive or a shared library; it starts with {head[:24]!r}.", _WHAT_A_TARGET_IS
    )


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4096)


def _unpacked(sha256: str) -> Path:
    # Half the hash, since Windows limits the length of a path.
    return cache.folder("unpacked") / sha256[:32]


def _tree(kind: Kind, path: Path, sha256: str) -> Tree:
    if kind == "library":
        return folders.single_library(path)
    if kind == "folder":
        return folders.whole_folder(path)
    if kind == "venv":
        if installed := folders.installed_wheel(path):
            return installed
        raise UserError(f"TensorFlow is not installed in {path}.", "Install it there, or give its wheel.")
    if path.is_dir():
        return folders.conda_prefix(path)
    root = _unpacked(sha256) / "files"
    if kind != "conda" and _head(path).startswith(b"PK"):
        return ZipTree(path, root, is_wheel=kind == "wheel")

    from tfconform.targets.tars import TarTree  # most targets need neither tarfile nor zstandard

    return TarTree(path, root)


def _identity(kind: Kind, path: Path, files: Tree) -> Identity:
    if kind in ("wheel", "venv"):
        return layout.wheel_identity(files, path.name if kind == "wheel" else "")
    if kind == "conda" and path.is_dir():
        main = max(folders.conda_packages(path), key=lambda package: len(package["files"]))
        return Identity(main.get("name", ""), main.get("version", ""))
    return layout.conda_identity(files) if kind == "conda" else Identity()


def _entry(kind: Kind, path: Path, files: Tree, identity: Identity) -> tuple[str, Inspection]:
    """A broken TensorFlow package is opened, so that the checks name its fault. Anything else is refused."""
    if kind != "library" and (entry := layout.entry_library(files)):
        return entry, inspect_library(files, entry)
    candidates = [path.name] if kind == "library" else layout.other_libraries(files)
    for entry in candidates[:_RENAMED_LIBRARIES_TRIED]:
        inspection = inspect_library(files, entry)
        if kind == "library" and inspection.problem:
            raise UserError(
                f"{path} is truncated or damaged: {inspection.problem}.", "Copy or build it again."
            )
        has_c_api = inspection.needs_tensorflow or not _CORE_FUNCTIONS.isdisjoint(inspection.library.symbols)
        if has_c_api or layout.is_tensorflow_library(entry):
            return entry, inspection
    if _OFFICIAL_PROJECT.fullmatch(identity.name) or "tensorflow/__init__.py" in files.by_name:
        return "", Inspection(Library())
    if layout.include_folder(files):
        return "", Inspection(Library())
    raise UserError(
        f"{path} is not TensorFlow: it holds no library that exports the C API.", _WHAT_A_TARGET_IS
    )
