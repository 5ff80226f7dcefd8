"""TensorFlow beside packages that bring their own LLVM, protobuf or Abseil."""

from pathlib import Path

import pytest

from tfconform import environments
from tfconform.worker.checking import Findings
from tfconform_checks.python.installation import Installation
from tfconform_checks.python.interpreter import Interpreter


@pytest.mark.thorough
@pytest.mark.parametrize("neighbour", ["pyarrow", "triton"])
def test_imports_beside(
    neighbour: str, session: Interpreter, installed: Installation, tmp_path: Path, findings: Findings
) -> None:
    """TensorFlow and the neighbour import in one process, in either order.

    Why: when TensorFlow's copy of a library is visible to all, the neighbour binds to it and crashes.

    Fix: do not load TensorFlow's libraries with RTLD_GLOBAL, and hide third-party symbols.
    """
    if installed.wheel:
        try:
            environments.install(installed.python, [neighbour], "--no-build", f"--target={tmp_path}")
        except environments.Unsatisfiable:
            pytest.skip(f"The index has no {neighbour} for this platform and Python.")
    if error := session.run_alone(_import_in_order, [neighbour], str(tmp_path)).error:
        pytest.skip(f"{neighbour} does not import even alone: {error}")
    orders = [("tensorflow", neighbour), (neighbour, "tensorflow")]
    for case in findings.sweep(orders, key=" then ".join):
        with case as order:
            session.run_alone(_import_in_order, order, str(tmp_path)).report(findings, case.key)


def _import_in_order(names: list[str], folder: str) -> None:
    import importlib
    import sys

    sys.path.append(folder)
    for name in names:
        importlib.import_module(name)
