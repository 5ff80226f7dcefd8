"""What the package holds, and whether its RECORD is true."""

import csv
import posixpath
import re
from collections import defaultdict

import pytest

from tfconform.facts.contents import Content, content_of
from tfconform.facts.distribution import Distribution, RecordRow, extras_of
from tfconform.names import with_folders
from tfconform.options import CheckOptions
from tfconform.targets.model import Target
from tfconform.targets.tree import Member, Tree
from tfconform.versions import is_pinned
from tfconform.worker.checking import Findings, Record, blocked_by
from tfconform_checks.audit.reporting import MIB, add_for_files, megabytes, some, stable

STRONG_HASHES = ("sha256", "sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s")
UNHASHED = ("RECORD", "RECORD.jws", "RECORD.p7s")
LARGEST_SHOWN = 5
# Bazel copies generated headers to several include paths, which costs up to 8 MB for one of them.
DUPLICATE_LIMIT, DUPLICATE_HEADER_LIMIT = MIB, 16 * MIB
STRAY_FILES = {
    "object file": r".*\.(o|obj|lo|gch|pch|gcda|gcno|ilk)",
    "Bazel file": r"(BUILD|WORKSPACE)(\.bazel)?|.*\.(bazel|bazelrc|params|runfiles|runfiles_manifest)"
    r"|_solib_.*|_objs|bazel-(bin|out|testlogs)",
    "backup or temporary file": r".*(\.(orig|rej|bak|tmp|swp|log)|~)|core\.\d+",
    "private file": r"\.(git|hg|svn|DS_Store|env|netrc|pypirc|idea|vscode)|__MACOSX|Thumbs\.db",
}
STRAY_IN_A_WHEEL = {
    "compiled Python file": r"__pycache__|.*\.py[co]",
    "build product": r".*\.(whl|egg-info)|CMakeFiles|CMakeCache\.txt",
}
SOURCE_FOLDER_DEPTH = 4  # tensorflow/include/external/NAME: what lies in one such folder has one cause
SHARED_TOP_LEVEL_NAMES = ("build", "dist", "docs", "src", "test", "tests", "setup.py", "__init__.py")


@pytest.fixture
def rows(wheel: Distribution) -> list[RecordRow]:
    """RECORD, less what an installer adds: scripts outside site-packages, and compiled files."""
    if not wheel.has("RECORD"):
        blocked_by("audit.metadata.is_valid", "there is no RECORD")
    try:
        listed = wheel.record
    except csv.Error as error:
        pytest.fail(f"RECORD is not valid CSV: {error}")
    is_installed = not wheel.filename
    return [row for row in listed if not (is_installed and re.search(r"^\.\./|__pycache__", row.name))]


def test_holds_code(
    target: Target, files: Tree, distribution: Distribution | None, findings: Findings
) -> None:
    """The package holds TensorFlow's library, and a wheel holds its Python package too.

    Why: an empty package installs without error and fails at first use. Lock tools that read another
    platform's metadata never fetch the package that has the code.

    Fix: look for a failed copy in the packaging step, or check the package that really holds the code.
    """
    if not target.entry:
        size = sum(file.size for file in files.regular_files)
        pinned = [
            each.name
            for each in (distribution.requirements if distribution else [])
            if is_pinned(each) and not extras_of(each) and target.version in each.specifier
        ]
        findings.add(
            "library",
            f"its {len(files.regular_files):,} files ({size:,} bytes) include no library with the C API"
            + (f"; the code may be in {' or '.join(pinned)}" if pinned else ""),
        )
    elif distribution:
        path = next(path for path, member in distribution.installed.items() if member == target.entry)
        package = path.partition("/")[0]
        if package.isidentifier() and f"{package}/__init__.py" not in distribution.installed:
            findings.add(
                "__init__.py", f"{package}/__init__.py is missing, so an import gives an empty module"
            )


def test_record_is_complete(
    wheel: Distribution, rows: list[RecordRow], files: Tree, findings: Findings
) -> None:
    """RECORD lists every file, and nothing else.

    Why: strict installers refuse the wheel, and an uninstall leaves unlisted files behind.

    Fix: after changing a wheel, pack it again with `wheel pack`, which writes RECORD.
    """
    listed = {row.name for row in rows if not row.name.endswith("/")}
    present = {file.name for file in files.regular_files}
    signatures = {f"{wheel.info_folder}/{name}" for name in UNHASHED[1:]}
    unlisted = dict.fromkeys(sorted(present - listed - signatures), "it is in the package, but not in RECORD")
    absent = dict.fromkeys(sorted(listed - present), "it is in RECORD, but not in the package")
    add_for_files(findings, unlisted, "are not in RECORD")
    add_for_files(findings, absent, "are only in RECORD")


def test_record_hashes(
    wheel: Distribution, rows: list[RecordRow], files: Tree, contents: dict[str, Content], findings: Findings
) -> None:
    """Each file has the hash and the size that RECORD gives.

    Why: the file was changed or damaged after packing, and strict installers refuse the wheel.

    Fix: after running patchelf or strip on a wheel's files, pack it again with `wheel pack`.
    """
    unhashed = {f"{wheel.info_folder}/{name}" for name in UNHASHED}
    faults = {}
    for name, recorded, size in rows:
        if name not in contents or name in unhashed:
            continue
        algorithm, _, expected = recorded.partition("=")
        if algorithm not in STRONG_HASHES:
            faults[name] = f"RECORD gives {recorded or 'no hash'}; SHA-256 or better is required"
            continue
        actual = (contents[name] if algorithm == "sha256" else content_of(files, name, algorithm)).digest
        if actual != expected.rstrip("="):
            faults[name] = f"its hash is {algorithm}={actual}, but RECORD gives {recorded}"
        elif size and size != str(files.by_name[name].size):
            faults[name] = f"it has {files.by_name[name].size} bytes, but RECORD gives {size}"
    add_for_files(findings, faults, "do not match RECORD")


def test_links_resolve(files: Tree, findings: Findings) -> None:
    """Every link leads to something in the package.

    Why: a linker or loader that follows it reports that the library does not exist.

    Fix: ship the file that it points to, and make the link relative.
    """
    folders = with_folders(posixpath.dirname(name) for name in files.by_name) | {"."}
    broken = {}
    for link in files.members:
        if link.kind == "link" and not files.resolve(link.name):
            destination = posixpath.normpath(posixpath.join(posixpath.dirname(link.name), link.link))
            if destination not in folders and not (files.root / link.name).is_dir():
                broken[link.name] = f"it points to {link.link!r}, which leads to no file in the package"
    add_for_files(findings, broken, "are broken links")


def test_no_stray_build_files(target: Target, files: Tree, findings: Findings) -> None:
    """The package holds nothing that the build left behind.

    Why: such files add size, may leak details of the build machine, and at the top of site-packages
    collide with other packages.

    Fix: package from a clean folder, and narrow the patterns that copy files into it.
    """
    kinds = STRAY_FILES | (STRAY_IN_A_WHEEL if target.kind == "wheel" else {})
    stray = re.compile(
        "|".join(f"(?P<kind{index}>{pattern})" for index, pattern in enumerate(kinds.values()))
    )
    found = defaultdict(list)
    inside_stray: set[str] = set()
    for path in sorted(with_folders(files.by_name)):
        folder, _, name = path.rpartition("/")
        if folder in inside_stray:
            inside_stray.add(path)
        elif match := stray.fullmatch(name):
            inside_stray.add(path)
            kind = list(kinds)[int(str(match.lastgroup).removeprefix("kind"))]
            found[kind, "/".join(folder.split("/")[:SOURCE_FOLDER_DEPTH])].append(path)
        elif target.kind == "wheel" and path in SHARED_TOP_LEVEL_NAMES:
            findings.add(path, f"{path} would be installed at the top of site-packages, outside the package")
    faults = {}
    for (kind, folder), paths in found.items():
        if len(paths) == 1:
            faults[paths[0]] = f"a package must hold no {kind}"
        else:
            faults[f"{folder or '.'}/ ({kind}s)"] = f"a package must not hold {some(paths)}"
    add_for_files(findings, faults, "were left by the build")


def test_no_large_duplicates(
    target: Target, files: Tree, contents: dict[str, Content], findings: Findings, record: Record
) -> None:
    """No large file is shipped twice.

    Why: every user downloads and stores it twice, and two copies of one library can both get loaded.

    Fix: keep one copy. In a tar archive the other names can be links; a wheel cannot hold links.
    """
    groups = defaultdict(list)
    for file in files.regular_files:
        groups[contents[file.name].digest].append(file)
    total = 0
    for group in groups.values():
        wasted = group[0].size * (len(group) - 1)
        is_header = not contents[group[0].name].is_binary and group[0].name.startswith(f"{target.include}/")
        limit = DUPLICATE_HEADER_LIMIT if is_header else DUPLICATE_LIMIT
        if wasted >= limit and not target.sha256:
            wasted = group[0].size * (_count_on_disk(files, group) - 1)
        total += wasted
        if wasted >= limit:
            copies = sorted(file.name for file in group)
            findings.add(
                stable(copies[0]),
                f"{some(copies, 6)} have the same content, which wastes {megabytes(wasted)}; "
                f"the limit is {megabytes(limit)}",
            )
    record.fact("Duplicated content", megabytes(total))


def test_size_limit(
    target: Target, files: Tree, options: CheckOptions, findings: Findings, record: Record
) -> None:
    """The package is no larger than `--size-limit-mb`.

    Why: an index refuses a file over its limit, and sudden growth usually means a packaging mistake.

    Fix: start with the largest files: look for debug information, and for code linked in twice.
    """
    unpacked = sum(file.size for file in files.regular_files)
    largest = sorted(files.regular_files, key=lambda file: -file.size)[:LARGEST_SHOWN]
    record.fact("Files", len(files.regular_files))
    record.fact("Unpacked size", megabytes(unpacked))
    record.fact("Largest files", {file.name: megabytes(file.size) for file in largest})
    sizes = {stable(file.name): file.size for file in files.regular_files if file.size >= 10 * MIB}
    record.inventory("sizes", {"package": target.size, "unpacked": unpacked, **sizes})
    if not options.size_limit_mb:
        pytest.skip("no --size-limit-mb was given")
    if target.size > options.size_limit_mb * MIB:
        listed = ", ".join(f"{file.name} ({megabytes(file.size)})" for file in largest)
        findings.add(
            "size",
            f"the package has {megabytes(target.size)}; the limit is {options.size_limit_mb:g} MB. "
            f"Largest when unpacked: {listed}",
        )


def _count_on_disk(files: Tree, group: list[Member]) -> int:
    """In a folder, names that are links to one file cost nothing."""
    return len({(files.root / file.name).stat().st_ino for file in group})
