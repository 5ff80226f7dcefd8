"""The commands that the package installs."""

import re
from typing import Any

import pytest

from tfconform.worker.checking import Findings
from tfconform_checks.python.interpreter import Interpreter
from tfconform_checks.python.package import Package

# Scripts share a process, to import TensorFlow once. These failures cannot come from that sharing.
_CERTAIN = ("ModuleNotFoundError", "TypeError")
_HELP = re.compile(r"usage|--help", re.IGNORECASE)


def test_start(session: Interpreter, package: Package, findings: Findings) -> None:
    """Each console script starts and answers `--help`.

    Why: the installer puts it on the user's PATH, where it may even hide another package's command.

    Fix: in setup.py, point it at a function that takes no arguments and declare what it imports, or drop it.
    """
    if not (scripts := package.console_scripts()):
        pytest.skip("The package has no console scripts.")
    for case in findings.sweep(scripts.items(), key=lambda script: script[0]):
        with case as (name, entry_point):
            reply = session.run(_ask_for_help, name, entry_point)
            if reply.error and not reply.error.startswith(_CERTAIN):
                reply = session.run_alone(_ask_for_help, name, entry_point)
            context = f"`{name} --help` ({entry_point})"
            reply.report(findings, name, context)
            # Abseil ends with status 1 after it has shown the help.
            if reply.value and not _HELP.search(reply.log):
                findings.add(
                    name, f"{context} exits with {reply.value} and no help\n{reply.log[-500:]}".strip()
                )


def _ask_for_help(name: str, entry_point: str) -> str:
    """Do as the installer's launcher does. Returns the exit status, or nothing for success."""
    import sys
    from importlib.metadata import EntryPoint

    sys.argv = [name, "--help"]
    try:
        status: Any = EntryPoint(name, entry_point, "console_scripts").load()()
    except SystemExit as ending:
        status = ending.code
    return repr(status) if status else ""
