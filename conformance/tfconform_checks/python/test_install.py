"""Installing the wheel and its dependencies."""

import re
from pathlib import Path

import pytest

from tfconform import environments
from tfconform.worker.checking import Findings
from tfconform_checks.python.installation import Installation
from tfconform_checks.python.package import Package

_SOURCE_ONLY = re.compile(r"Wheels are required for `([\w.-]+)`")


def test_wheel(installation: Installation, findings: Findings) -> None:
    """The wheel installs, with its dependencies, for the Python that its tag names.

    Why: otherwise nobody can use it.

    Fix: correct the file name, the metadata or the requirement that the finding names.
    """
    if installation.problem:
        findings.add(*installation.problem)
    elif not installation.wheel:
        pytest.skip("The target is installed already.")


@pytest.mark.thorough
def test_extras_resolve(
    installed: Installation, package: Package, tmp_path: Path, findings: Findings
) -> None:
    """Each extra, such as `and-cuda`, resolves to packages that the index has.

    Why: `pip install tensorflow[and-cuda]` is how users get a GPU to work. If it cannot be met, pip fails or
    quietly falls back to an older TensorFlow.

    Fix: in setup.py, ask for versions that are published and that agree with each other.
    """
    if not (installed.wheel and package.extras()):
        pytest.skip("The target is not a wheel with extras.")
    for case in findings.sweep(package.extras()):
        with case as extra:
            if reason := _why_unresolved(
                installed.python, f"{installed.wheel}[{extra}]", tmp_path / "overrides"
            ):
                findings.add(extra, reason)


def _why_unresolved(python: Path, requirement: str, overrides: Path) -> str:
    """A source package is taken on trust: just to state its needs it may run any code and fetch anything."""
    trusted: list[str] = []
    while True:
        overrides.write_text("".join(f"{name}; sys_platform == 'none'\n" for name in trusted))
        try:
            environments.install(
                python, [requirement], "--dry-run", "--no-build", f"--overrides={overrides.as_uri()}"
            )
        except environments.Unsatisfiable as error:
            source_only = _SOURCE_ONLY.search(error.reason)
            if not source_only or source_only[1] in trusted:
                return error.reason
            trusted.append(source_only[1])
        else:
            return ""
