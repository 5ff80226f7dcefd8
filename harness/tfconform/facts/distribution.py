"""What a package says about itself: a wheel's metadata and build_info, and a conda package's needs."""

import ast
import configparser
import csv
import io
import json
import re
from contextlib import suppress
from email.parser import BytesHeaderParser
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import Tag, parse_tag
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from tfconform.targets.folders import conda_packages
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree

MAX_TEXT_BYTES = 64 << 20  # the RECORD of a CUDA wheel has 4 MB

_EXTRA = re.compile(r"""extra\s*==\s*["']([^"']*)["']""")
_RELOCATED = re.compile(r"^[^/]+\.data/(purelib|platlib)/")


class RecordRow(NamedTuple):
    name: str
    hash: str
    size: str


class Distribution:
    """A wheel, packed or installed. A part that is absent reads as empty."""

    def __init__(self, target: Target, files: Tree) -> None:
        self._files = files
        self.filename = Path(target.location).name if target.kind == "wheel" else ""
        tops = {name.partition("/")[0] for name in files.by_name}
        self.info_folders = sorted(top for top in tops if top.endswith(".dist-info"))
        self.info_folder = next(iter(self.info_folders), "")

    def has(self, part: str) -> bool:
        return self._files.resolve(f"{self.info_folder}/{part}") is not None

    def read(self, part: str) -> bytes:
        return self._files.read(f"{self.info_folder}/{part}", MAX_TEXT_BYTES) if self.has(part) else b""

    @cached_property
    def metadata(self) -> RawMetadata:
        return parse_email(self.read("METADATA"))[0]

    @cached_property
    def requirements(self) -> list[Requirement]:
        return valid_requirements(self.metadata)

    @cached_property
    def wheel_fields(self) -> dict[str, list[str]]:
        """By lower-case name."""
        message = BytesHeaderParser().parsebytes(self.read("WHEEL"))
        return {name.lower(): [str(value).strip() for value in message.get_all(name, [])] for name in message}

    @cached_property
    def declared_tags(self) -> frozenset[Tag]:
        tags: set[Tag] = set()
        for text in self.wheel_fields.get("tag", []):
            with suppress(ValueError):
                tags |= parse_tag(text)
        return frozenset(tags)

    @cached_property
    def filename_tags(self) -> frozenset[Tag]:
        """Empty if the wheel is installed, or was saved under another kind of name."""
        try:
            return parse_wheel_filename(self.filename)[3]
        except InvalidWheelFilename:
            return frozenset()

    @property
    def tags(self) -> frozenset[Tag]:
        """Those that an installer goes by."""
        return self.filename_tags or self.declared_tags

    @property
    def python_version(self) -> str:
        """X.Y; empty if the tags allow more than one."""
        interpreters = " ".join({tag.interpreter for tag in self.tags if tag.abi != "abi3"})
        match = re.fullmatch(r"cp(\d)(\d+)", interpreters)
        return ".".join(match.groups()) if match else ""

    @cached_property
    def record(self) -> list[RecordRow]:
        """Raises csv.Error if it is not CSV."""
        rows = csv.reader(io.StringIO(self.read("RECORD").decode(errors="replace"), newline=""))
        return [RecordRow(*[*row, "", ""][:3]) for row in rows if row]

    @cached_property
    def entry_points(self) -> dict[str, str]:
        """Name to `module:attribute`. Raises configparser.Error if the file is not valid."""
        parser = configparser.ConfigParser(delimiters=["="], interpolation=None, strict=False)
        parser.optionxform = str  # type: ignore[method-assign,assignment]
        parser.read_string(self.read("entry_points.txt").decode(errors="replace"))
        return {name: value for section in parser.values() for name, value in section.items()}

    @cached_property
    def installed(self) -> dict[str, str]:
        """Each file's path under site-packages, with the member that it comes from."""
        return {_RELOCATED.sub("", file.name): file.name for file in self._files.regular_files}


def valid_requirements(metadata: RawMetadata) -> list[Requirement]:
    requirements = []
    for line in metadata.get("requires_dist", []):
        with suppress(InvalidRequirement):
            requirements.append(Requirement(line))
    return requirements


def extras_of(requirement: Requirement) -> list[str]:
    """The extras of the requiring package under which it applies; empty if it needs none."""
    return [canonicalize_name(extra) for extra in _EXTRA.findall(str(requirement.marker))]


def normal_form(requirement: Requirement) -> str:
    """The same for every way of writing one requirement."""
    return canonicalize_name(requirement.name) + str(requirement)[len(requirement.name) :]


def read_build_info(files: Tree) -> dict[str, Any] | None:
    """What `tf.sysconfig.get_build_info()` would give; None if the package has no such module.

    Raises ValueError if the module does not hold it.
    """
    name = next((name for name in files.by_name if name.endswith("/python/platform/build_info.py")), "")
    if not files.resolve(name):
        return None
    try:
        for statement in ast.parse(files.read(name, 1 << 20)).body:
            if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "build_info":
                value = statement.value
                return dict(ast.literal_eval(value.args[0] if isinstance(value, ast.Call) else value))
    except (SyntaxError, ValueError, TypeError, IndexError, RecursionError, MemoryError) as error:
        raise ValueError(f"{name} does not give build_info as plain data ({error})") from None
    raise ValueError(f"{name} does not define build_info")


def conda_dependencies(target: Target, files: Tree) -> list[str]:
    """Such as `__glibc >=2.17,<3.0.a0`."""
    if target.kind != "conda":
        return []
    try:
        if Path(target.location).is_dir():
            packages = conda_packages(Path(target.location))
        else:
            packages = [json.loads(files.read("info/index.json", MAX_TEXT_BYTES))]
        return sorted({str(each) for package in packages for each in package["depends"]})
    except (OSError, ValueError, KeyError, TypeError):
        return []
