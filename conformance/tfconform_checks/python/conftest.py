"""From the target's files to an interpreter that has imported TensorFlow, each stage made once."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import pytest

from tfconform.options import CheckOptions
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree
from tfconform.worker.checking import blocked_by, cannot_run
from tfconform_checks.python.bytecode import compiling_ahead
from tfconform_checks.python.installation import Imports, Installation, hold_numpy_back, install_wheel
from tfconform_checks.python.interpreter import Interpreter, Reply
from tfconform_checks.python.package import Package

# A step may have to import TensorFlow first. The supervisor waits longer still.
_TIMEOUT_FACTOR = 4


@pytest.fixture(scope="session")
def package(files: Tree) -> Package:
    return Package.find(files) or pytest.skip("The target has no Python package.")


@pytest.fixture(scope="session")
def installation(target: Target, package: Package, scratch: Path) -> Installation:
    if target.interpreter:
        return Installation(Path(target.interpreter))
    if target.kind in ("venv", "conda"):
        cannot_run("The environment's Python is missing. Make the environment again, or give the wheel.")
    if target.kind != "wheel":
        pytest.skip("Python code runs only from a wheel, a virtual environment or a conda prefix.")
    return install_wheel(target, package.files, scratch / "env")


@pytest.fixture(scope="session")
def installed(installation: Installation) -> Installation:
    if installation.problem:
        blocked_by("python.install.wheel", "The wheel does not install.")
    return installation


@pytest.fixture(scope="session")
def interpreter(
    target: Target, installed: Installation, options: CheckOptions, scratch: Path
) -> Iterator[Interpreter]:
    # Bytecode pays only when TensorFlow is imported again, and a user's environment must stay as it is.
    writes_bytecode = options.thorough and installed.wheel is not None
    timeout = options.timeout * _TIMEOUT_FACTOR
    with closing(
        Interpreter(installed.python, target.python_path, scratch, timeout, writes_bytecode)
    ) as made:
        yield made


@pytest.fixture(scope="session")
def imports(installed: Installation, interpreter: Interpreter) -> Imports:
    """If only the newest NumPy stops the import, the other checks still run, with an earlier one."""
    with compiling_ahead(installed.python) if installed.wheel else nullcontext():
        as_installed = interpreter.run(_import_tensorflow)
        if as_installed.error and (newest_numpy := hold_numpy_back(installed)):
            interpreter.close()
            return Imports(interpreter.run(_import_tensorflow), newest_numpy, as_installed)
        return Imports(as_installed)


@pytest.fixture(scope="session")
def first_import(imports: Imports) -> Reply:
    return imports.last


@pytest.fixture(scope="session")
def session(interpreter: Interpreter, first_import: Reply) -> Interpreter:
    """The interpreter, once TensorFlow is known to import."""
    if first_import.error:
        blocked_by("python.import.succeeds", "TensorFlow does not import.")
    return interpreter


def _import_tensorflow(tf: Any) -> str:
    assert getattr(tf, "__file__", None), "tensorflow imports as an empty namespace; it needs an __init__.py"
    return str(tf.__version__)
