"""A suite of a few lines that stands in for the real one, to test the harness that runs it."""

import shutil
import textwrap

from tests.support.packages import write_files
from tfconform.options import GROUPS
from tfconform.suite import PACKAGE, suite_folder

_IMPORTS = """
import ctypes, os, signal, sys, time
from pathlib import Path
import pytest
from tfconform.worker.checking import blocked_by, cannot_run
"""


def make_suite(folder, defects="", **sources):
    """Each group's source becomes `test_made.py`. Returns the environment that makes runs use it."""
    root = write_files(
        folder / PACKAGE,
        {
            "__init__.py": "",
            "known_defects/made.yaml": textwrap.dedent(defects),
            **{
                f"{group}/test_made.py": _IMPORTS + textwrap.dedent(sources.get(group, ""))
                for group in GROUPS
            },
        },
    )
    shutil.copy(suite_folder() / "pytest.ini", root)
    return {"PYTHONPATH": str(folder)}
