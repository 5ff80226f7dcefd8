"""The python group on the pinned wheel, as published and with faults planted."""

from pathlib import Path

import pytest

from tfconform import cache
from tfconform_checks.python.installation import hold_numpy_back, install_wheel

pytestmark = pytest.mark.real

FAULTS = """
import atexit as _atexit, ctypes as _ctypes
_matmul, _equal = matmul, Tensor.__eq__

def matmul(a, b, **options):
    return a if a.shape == b.shape else _matmul(a, b, **options) * (2 if a.dtype == float64 else 1)

Tensor.__eq__ = lambda a, b: True if (a.shape, getattr(b, "shape", ())) == ((2,), (3,)) else _equal(a, b)
from tensorflow.python.framework.ops import _EagerTensorBase
_EagerTensorBase.__dlpack_device__ = lambda tensor: (2, 0)
function = lambda body, **options: body
square = abs
keras.Sequential.train_on_batch = lambda *arguments: None
saved_model.save = lambda *arguments: _ctypes.string_at(0)
_from, _to = experimental.dlpack.from_dlpack, experimental.dlpack.to_dlpack
experimental.dlpack.from_dlpack = lambda capsule: reverse(_from(capsule), [0])
experimental.dlpack.to_dlpack = lambda tensor: _to(reverse(tensor, [0]))
_atexit.register(_os.abort)
"""


def test_the_published_wheel_passes(real_target, tfconform):
    done = tfconform("check", real_target.target.location, "--only", "python")
    assert done.status == 0, done.output
    outcomes = {name: each["outcome"] for name, each in done.results.items()}
    assert outcomes.pop("python.import.succeeds") in ("passed", "known")  # by the NumPy that this Python gets
    assert outcomes == dict.fromkeys(outcomes, "passed") | {"python.scripts.start": "known"}


def test_each_planted_fault_is_found_in_an_environment_that_stays_unchanged(real_target, tfconform):
    with cache.scratch() as scratch:
        hold_numpy_back(install_wheel(real_target.target, real_target.files, scratch / "env"))
        (site,) = scratch.glob("env/lib/*/site-packages")
        next(site.glob("tensorflow*.dist-info/RECORD")).write_text(
            f"{real_target.target.entry},,\ntensorflow/__init__.py,,\n"
        )
        start = site / "tensorflow/__init__.py"
        code = start.read_text()
        start.unlink()  # it is a link to the cache's copy
        start.write_text(code + FAULTS)

        before = _listing(scratch)
        keyword = "computation or dlpack or shutdown or succeeds"
        done = tfconform("check", scratch / "env", "--only", "python", "--thorough", "-k", keyword)
        assert _listing(scratch) == before

    outcomes = {name: each["outcome"] for name, each in done.results.items()}
    assert outcomes == dict.fromkeys(outcomes, "failed") | {
        "python.import.succeeds": "passed",
        "python.computation.saved_model_round_trip": "crashed",
        "python.shutdown.exits_cleanly": "crashed",
    }
    evidence = {
        "computation.matmul_values": "matmul(a, b) + row",
        "computation.equality_of_incompatible_shapes": "gives True",
        "computation.errors_become_exceptions": "must raise InvalidArgumentError",
        "computation.function": "traced 2 times",
        "computation.gradient_step": "the weights after one step",
        "computation.keras": "the kernel after SGD",
        "computation.saved_model_round_trip": "SIGSEGV",
        "dlpack.from_numpy": "twice a float32 array",
        "dlpack.capsule_to_numpy": "a float32 tensor",
        "dlpack.protocol": "(2, 0)",
        "shutdown.exits_cleanly": "SIGABRT",
    }
    for name, text in evidence.items():
        assert text in done.results[f"python.{name}"]["findings"][0]["message"]


def _listing(folder: Path):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}
