"""The binding on the pinned release, in a process of its own so that this one never loads TensorFlow."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from tfconform.binding import load
from tfconform.targets.model import Library
from tfconform.trace import Trace


@pytest.mark.real
def test_the_cases_pass(real_target):
    cases = Path(__file__).with_name("loaded_cases.py")
    variables = {"LIBRARY_AS_JSON": json.dumps(asdict(real_target.library)), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", cases]
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_file_that_is_no_library_raises_oserror():
    with pytest.raises(OSError):
        load(Library(__file__), Trace())
