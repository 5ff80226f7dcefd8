"""Where the suite lies, and how its checks are named and described."""

import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from tfconform.options import GROUPS, CheckOptions

PACKAGE = "tfconform_checks"
_ID = re.compile(r"(\w+(?:\.\w+)+)\.\w+(\[.*\])?")


class Lane(NamedTuple):
    """Checks that can share a process."""

    name: str  # audit, python or library
    environment: tuple[tuple[str, str], ...] = ()

    @property
    def loads_library(self) -> bool:
        return self.name == "library"

    @property
    def runs_target(self) -> bool:
        return self.name != "audit"


@dataclass(frozen=True)
class Check:
    id: str
    group: str
    lane: Lane
    title: str
    explanation: str
    source: str
    thorough: bool
    isolated: bool
    reports_load: bool
    timeout_factor: float
    upstream: list[str]

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Check":
        name, environment = stored["lane"]
        return cls(**{**stored, "lane": Lane(name, tuple(map(tuple, environment)))})


def suite_folder() -> Path:
    # Found and not imported, so that pytest can still rewrite its assertions.
    spec = importlib.util.find_spec(PACKAGE)
    assert spec and spec.origin
    return Path(spec.origin).parent


def check_id(node_id: str) -> str:
    """`capi/test_matmul.py::test_empty[CPU]` gives `capi.matmul.empty[CPU]`."""
    file, _, function = node_id.partition("::")
    path = PurePosixPath(file)
    return ".".join([*path.parent.parts, path.stem.removeprefix("test_"), function.removeprefix("test_")])


def paths_to_collect(options: CheckOptions) -> list[Path]:
    """Only the modules that hold them when checks are named by id, which keeps a rerun quick."""
    modules = [_module_of(wanted) for wanted in options.ids or [options.keyword]]
    if all(modules):
        return [module for module in dict.fromkeys(modules) if module]
    return [suite_folder() / group for group in GROUPS if group in options.only]


def _module_of(wanted: str) -> Path | None:
    if not (match := _ID.fullmatch(wanted)):
        return None
    *folders, module = match.group(1).split(".")
    path = suite_folder().joinpath(*folders, f"test_{module}.py")
    return path if path.is_file() else None
