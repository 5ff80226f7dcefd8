"""`import tensorflow`."""

import re
from typing import Any

import pytest

from tfconform.environments import WORKING_NUMPY
from tfconform.options import CheckOptions
from tfconform.targets.model import Target
from tfconform.versions import base_version, has_own_numbering
from tfconform.worker.checking import Findings, Record
from tfconform_checks.python.installation import Imports
from tfconform_checks.python.interpreter import Interpreter, Reply

_ERROR_LINE = re.compile(
    r"""^(?:
        (?:[EF]\d{4}\ [\d:.]+\ +\d+ | [\d-]+\ [\d:.]+:\ [EF])\ (?:\S*[/\\])?(?P<file>[\w.-]+):\d+\]  # C++
      | (?:ERROR|CRITICAL):(?P<logger>[\w.]+):
      | (?P<exception>\w+Error):  # printed by native code that then goes on
    ).*""",
    re.MULTILINE | re.VERBOSE,
)
_DEPENDENCIES_SHOWN = ("numpy", "keras", "google.protobuf", "ml_dtypes")


def test_succeeds(interpreter: Interpreter, imports: Imports, findings: Findings, record: Record) -> None:
    """`import tensorflow` succeeds with only the declared dependencies installed.

    Why: every Python program starts with it.

    Fix: the finding names the missing module, symbol or library. Ship it, or declare what provides it. If
    only the newest NumPy fails, give the requirement an upper bound.
    """
    imports.last.report(findings, "tensorflow")
    if imports.with_newest_numpy and not imports.last.error:
        context = f"it imports with {WORKING_NUMPY}, but an installer picks NumPy {imports.newest_numpy}"
        imports.with_newest_numpy.report(findings, "newest NumPy", context)
    if versions := interpreter.run(_versions, _DEPENDENCIES_SHOWN).value:
        record.fact("Python environment", versions)


@pytest.mark.usefixtures("session")
def test_logs_no_errors(first_import: Reply, findings: Findings) -> None:
    """Importing TensorFlow logs no error.

    Why: such a line usually means that code is linked in twice or does not match a dependency, and users
    take it for the cause of every later problem.

    Fix: for "already been registered", link the file that the line names into one library only.
    """
    for line in _ERROR_LINE.finditer(first_import.log):
        findings.add(
            line["file"] or line["logger"] or line["exception"], f"the import logs: {line[0].strip()}"
        )


@pytest.mark.usefixtures("session")
def test_version(first_import: Reply, target: Target, options: CheckOptions, findings: Findings) -> None:
    """`tf.__version__` is the version of the package or, in a fork with its own numbers, of its TensorFlow.

    Why: programs choose code paths by it, and bug reports quote it.

    Fix: set the version before the build, not by renaming the wheel.
    """
    allowed = {base_version(target.version)}
    if options.upstream_version or has_own_numbering(target.version, target.upstream_version):
        allowed |= {target.upstream_version, base_version(target.tf_version)}
    if base_version(first_import.value) not in allowed:
        findings.add("__version__", f"it is {first_import.value!r}; the package says {target.version!r}")


def _versions(names: list[str]) -> str:
    import sys

    modules: Any = [sys.modules[name] for name in names if hasattr(sys.modules.get(name), "__version__")]
    return ", ".join(
        [f"Python {sys.version.split()[0]}", *(f"{each.__name__} {each.__version__}" for each in modules)]
    )
