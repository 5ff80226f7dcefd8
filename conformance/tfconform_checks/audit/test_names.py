"""Names that some file system cannot hold. All are judged from the listing."""

from collections import Counter

from tfconform import names
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree
from tfconform.worker.checking import Findings, Record
from tfconform_checks.audit.reporting import add_for_files, stable

MAX_WINDOWS_PATH = 259  # MAX_PATH, less the terminator
MAX_NAME_BYTES = 255
# Where pip installs for a user whose name has eight letters.
WINDOWS_SITE_PACKAGES = {
    "python.org Python": r"C:\Users\username\AppData\Local\Programs\Python\Python313\Lib\site-packages",
    "Microsoft Store Python": r"C:\Users\username\AppData\Local\Packages"
    r"\PythonSoftwareFoundation.Python.3.13_qbz5n2kfra8p0\LocalCache\local-packages\Python313\site-packages",
}


def test_no_case_collisions(files: Tree, findings: Findings) -> None:
    """No two files or folders differ only in letter case or Unicode form.

    Why: on Windows and macOS they are one name, so one file silently replaces the other.

    Fix: rename or drop one of them.
    """
    for spellings in names.case_collisions(files.by_name):
        findings.add(
            stable(spellings[0]), f"{names.describe_collision(spellings)}; names must differ in more"
        )


def test_no_duplicate_members(files: Tree, findings: Findings) -> None:
    """Each name is listed once, and is either a file or a folder.

    Why: tools disagree on which copy wins, so what is installed may not be what was tested.

    Fix: pack a fresh archive; do not append to an old one.
    """
    counts = Counter(member.name for member in files.members if member.kind != "folder")
    folders = names.with_folders(
        member.name if member.kind == "folder" else member.name.rpartition("/")[0] for member in files.members
    )
    faults = {
        name: f"it is listed {count} times, and must be once" for name, count in counts.items() if count > 1
    }
    for member in files.members:
        if member.kind == "file" and member.name in folders:
            faults[member.name] = "it is both a file and a folder"
    add_for_files(findings, faults, "are listed more than once")


def test_windows_accepts_them(files: Tree, findings: Findings) -> None:
    """No name is one that Windows rejects or reserves.

    Why: the package cannot be unpacked there, whether to install it or to use its headers.

    Fix: rename the file.
    """
    add_for_files(findings, names.windows_problems(files.by_name), "have names that Windows cannot hold")


def test_path_length(target: Target, files: Tree, findings: Findings, record: Record) -> None:
    """Every path fits the target's platform, under the folders that packages are really installed in.

    Why: unless long paths were switched on, pip fails on Windows with "No such file or directory".

    Fix: leave out or flatten the deepest folders, which usually hold Bazel's copies of headers.
    """
    too_long = {
        name: f"a part of it is longer than {MAX_NAME_BYTES} bytes, which no common file system holds"
        for name in files.by_name
        if any(len(part.encode(errors="replace")) > MAX_NAME_BYTES for part in name.split("/"))
    }
    add_for_files(findings, too_long, "have too long a name")
    longest = max(files.by_name, key=len)
    record.fact("Longest path", f"{len(longest)} characters")
    if target.platform.os != "windows":
        return
    for python, folder in WINDOWS_SITE_PACKAGES.items():
        room = MAX_WINDOWS_PATH - len(folder) - 1
        if count := sum(len(file.name) > room for file in files.regular_files):
            left = MAX_WINDOWS_PATH - len(longest) - 1
            findings.add(
                python,
                f"{longest} has {len(longest)} characters, which leaves {left} for the site-packages path. "
                f"{python} installs to {folder}, where a member may have {room}; {count:,} have more",
            )
            return
