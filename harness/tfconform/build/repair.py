"""Give a Linux wheel its manylinux tag.

auditwheel takes minutes on TensorFlow, so it is needed only for a wheel with libraries to bundle.
"""

import base64
import csv
import hashlib
import io
import posixpath
import re
import shutil
import zipfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from tfconform import cache
from tfconform.binaries import SNIFF_BYTES, BinaryError, manylinux, read_binary, sniff
from tfconform.binaries.elf import Elf
from tfconform.build.failures import BuildFailure
from tfconform.files import replacing
from tfconform.platforms import Platform
from tfconform.targets.zips import ZipTree

_OLDEST_GLIBC = (2, 17)  # no older tag exists for arm64
_MAY_BE_ELF = re.compile(r"\.so(\.|$)|(^|/)[^./]+$")
_METADATA = re.compile(r"[^/]+\.dist-info/(WHEEL|RECORD)")
_TAG_LINE = re.compile(rb"^(Tag: [^-\n]+-[^-\n]+-)\S+", re.MULTILINE)


class Needs(NamedTuple):
    to_bundle: list[str]  # libraries that neither the wheel, the system nor the user's platform supplies
    tag: str  # the most portable tag that the wheel's own binaries allow


def needs_of(wheel: Path, platform: Platform, external: Sequence[str]) -> Needs:
    needed: set[str] = set()
    versions: set[str] = set()
    with cache.scratch() as scratch:
        tree = ZipTree(wheel, scratch, is_wheel=True)
        candidates = [
            file.name for file in tree.regular_files if file.executable or _MAY_BE_ELF.search(file.name)
        ]
        names = [name for name in candidates if sniff(tree.read(name, SNIFF_BYTES)) == "elf"]
        supplied = {posixpath.basename(name) for name in names}
        tree.unpack(names)
        for name in names:
            try:
                elf = read_binary(tree.root / name)
                assert isinstance(elf, Elf)
                supplied.add(elf.soname)
                needed.update(elf.needed)
                versions.update(
                    need.version for need in elf.version_needs if manylinux.is_system_library(need.library)
                )
            except BinaryError:
                continue  # the audit names a damaged binary
    to_bundle = [
        library
        for library in sorted(needed - supplied)
        if not manylinux.is_system_library(library)
        and not any(fnmatchcase(library.lower(), glob.lower()) for glob in external)
    ]
    major, minor = max(manylinux.lowest_glibc(versions, platform.arch), _OLDEST_GLIBC)
    return Needs(to_bundle, platform.tag.replace("linux", f"manylinux_{major}_{minor}"))


def retag(wheel: Path, tag: str, folder: Path) -> Path:
    """Copy the wheel into `folder` under another tag, inflating nothing that comes before its metadata."""
    destination = folder / f"{wheel.stem.rpartition('-')[0]}-{tag}.whl"
    with zipfile.ZipFile(wheel) as original, replacing(destination) as partial:
        changed = _retagged_metadata(original, tag)
        cut = min(original.getinfo(name).header_offset for name in changed)
        shutil.copyfile(wheel, partial)
        with partial.open("r+b") as stream, zipfile.ZipFile(stream, "a") as copy:
            rewritten = [member for member in copy.filelist if member.header_offset >= cut]
            copy.filelist = [member for member in copy.filelist if member.header_offset < cut]
            copy.NameToInfo.clear()  # or each rewritten member would count as a duplicate
            copy.start_dir = stream.truncate(cut)
            for member in rewritten:
                copy.writestr(member, changed.get(member.filename) or original.read(member.filename))
    return destination


def _retagged_metadata(wheel: zipfile.ZipFile, tag: str) -> dict[str, bytes]:
    names = sorted(filter(_METADATA.fullmatch, wheel.namelist()))
    if list(map(posixpath.basename, names)) != ["RECORD", "WHEEL"]:
        raise BuildFailure("source", f"{wheel.filename} does not have exactly one WHEEL and one RECORD file.")
    record_name, wheel_name = names
    description = _TAG_LINE.sub(rb"\g<1>" + tag.encode(), wheel.read(wheel_name))
    digest = base64.urlsafe_b64encode(hashlib.sha256(description).digest()).rstrip(b"=").decode()
    record = io.StringIO()
    csv.writer(record, lineterminator="\n").writerows(
        [wheel_name, f"sha256={digest}", len(description)] if row[:1] == [wheel_name] else row
        for row in csv.reader(io.StringIO(wheel.read(record_name).decode(errors="surrogateescape")))
    )
    return {wheel_name: description, record_name: record.getvalue().encode(errors="surrogateescape")}


def auditwheel_command(wheel: str, folder: str, external: Sequence[str]) -> list[str]:
    return [
        "auditwheel",
        "repair",
        *(f"--exclude={glob}" for glob in external),
        f"--wheel-dir={folder}",
        wheel,
    ]
