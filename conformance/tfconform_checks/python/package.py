"""The Python package among a target's files."""

import configparser
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from tfconform.binaries import BinaryError, read_binary
from tfconform.environments import dist_info_text, wheel_metadata
from tfconform.targets.tree import Tree

_IN_THE_PACKAGE = re.compile(r"(.*site-packages/|[^/]+\.data/(?:purelib|platlib)/|)tensorflow/.*\.py")
_PUBLIC_PACKAGE = re.compile(r"tensorflow/_api/v2/([\w/]+)/__init__\.py")
_NATIVE_SUFFIX = "pyd" if sys.platform == "win32" else "so"  # Windows wheels hold plain DLLs named .so
_NATIVE_MODULE = re.compile(rf"(tensorflow/(?!include/)[\w/]+)(\.[\w-]+)?\.{_NATIVE_SUFFIX}")


@dataclass(frozen=True)
class Package:
    files: Tree
    site: str  # what comes before `tensorflow/` in the names of its files

    @classmethod
    def find(cls, files: Tree) -> "Package | None":
        sites = {match[1] for name in files.by_name if (match := _IN_THE_PACKAGE.fullmatch(name))}
        return cls(files, min(sites, key=len)) if sites else None

    def public_packages(self) -> list[str]:
        """As users name them, each before those inside it."""
        return sorted(f"tensorflow.{match[1].replace('/', '.')}" for match in self._matching(_PUBLIC_PACKAGE))

    def native_modules(self) -> list[str]:
        """Libraries that are merely named like a module are left out."""
        return sorted(
            match[1].replace("/", ".")
            for match in self._matching(_NATIVE_MODULE)
            if self._may_export(match[0], f"PyInit_{match[1].rpartition('/')[2]}")
        )

    def console_scripts(self) -> dict[str, str]:
        """Each command, and its `module:function`."""
        parser = configparser.ConfigParser(delimiters=["="], interpolation=None, strict=False)
        parser.optionxform = str  # type: ignore[assignment,method-assign]
        parser.read_string(dist_info_text(self.files, "entry_points.txt"))
        return dict(parser["console_scripts"]) if "console_scripts" in parser else {}

    def extras(self) -> list[str]:
        return wheel_metadata(self.files).get_all("Provides-Extra", [])

    def _matching(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        names = (name.removeprefix(self.site) for name in self.files.by_name if name.startswith(self.site))
        return filter(None, map(pattern.fullmatch, names))

    def _may_export(self, name: str, symbol: str) -> bool:
        try:
            return symbol in read_binary(self.files.path(self.site + name)).exports.starting_with((symbol,))
        except BinaryError:
            return True  # importing it will say what is wrong
