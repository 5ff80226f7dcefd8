"""Modules that `import tensorflow` alone does not reach."""

import pytest

from tfconform.worker.checking import Findings
from tfconform_checks.python.interpreter import Interpreter
from tfconform_checks.python.package import Package

pytestmark = pytest.mark.thorough


def test_public_packages_import(session: Interpreter, package: Package, findings: Findings) -> None:
    """Every package of the public API imports by its name.

    Why: `from tensorflow.io import gfile` finds modules by another route than `tf.io.gfile` does.

    Fix: ship the module that the finding names, or declare the dependency that has it.
    """
    _import_each(package.public_packages(), session, findings)


def test_native_modules_import(session: Interpreter, package: Package, findings: Findings) -> None:
    """Every native extension module imports after TensorFlow.

    Why: many are loaded only when a feature is first used, so an undefined symbol shows late.

    Fix: export the symbol that the finding names from the library that the module links to.
    """
    _import_each(package.native_modules(), session, findings)


def _import_each(names: list[str], session: Interpreter, findings: Findings) -> None:
    if not names:
        pytest.skip("The package has no such modules.")
    broken: list[str] = []
    for case in findings.sweep(names):
        with case as name:
            if name.startswith(tuple(broken)):
                continue
            reply = session.run(_import_module, name)
            if reply.error and not reply.error.startswith("ModuleNotFoundError"):
                # Two modules that no program uses together may clash.
                reply = session.run_alone(_import_module, name)
            reply.report(findings, name)
            broken += [f"{name}."] * bool(reply.error)


def _import_module(tf: object, name: str) -> None:
    import importlib

    importlib.import_module(name)
