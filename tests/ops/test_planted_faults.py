"""The ops checks fail on planted faults, in the pinned release."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest


@pytest.mark.real
def test_every_op_notices_each_kind_of_fault(real_target):
    variables = {
        "LIBRARY_AS_JSON": json.dumps(asdict(real_target.library)),
        "OPENBLAS_NUM_THREADS": "1",
        "TF_ENABLE_ONEDNN_OPTS": "0",
    }
    cases = Path(__file__).with_name("loaded_faults.py")
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "--show-capture=no", cases]
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
