"""The end of a program. This module sorts last, so that the interpreter has done the other checks' work."""

from typing import Any

from tfconform.worker.checking import Findings
from tfconform_checks.python.interpreter import Interpreter


def test_exits_cleanly(session: Interpreter, findings: Findings) -> None:
    """A program that has imported TensorFlow ends with status 0.

    Why: a crash or a hang in a destructor fails every job and test run, after its work is done.

    Fix: look for a static object that two libraries both define, or a thread that is never joined.
    """
    session.run(_keep_a_tensor)
    session.finish().report(findings, "exit")


def _keep_a_tensor(tf: Any) -> None:
    tf.kept_until_exit = tf.constant(1.0) + 1
