"""The oldest x86-64 CPU on which the library loads, found by emulating older ones."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tfconform.platforms import Platform
from tfconform.runners.host import HostRunner
from tfconform.targets.folders import conda_packages
from tfconform.targets.model import Library, Target
from tfconform.worker.checking import Findings, Record

# Each level with QEMU's oldest model that has it. Beyond these lies what QEMU cannot emulate.
_MODELS = {"x86-64": "qemu64", "x86-64-v2": "Nehalem", "AVX": "SandyBridge", "AVX2": "Haswell"}
_BEYOND = "more than AVX2"
# NumPy and current Linux distributions need x86-64-v2 themselves.
_TAKEN_FOR_GRANTED = ("x86-64", "x86-64-v2")
_CONDA_LEVEL = re.compile(r"_x86_64-microarch-level\D*([1-4])")
_CONDA_LEVEL_NEEDED = {"AVX": 3, "AVX2": 3, _BEYOND: 4}
_LOAD = "import ctypes, os, sys; ctypes.CDLL(sys.argv[1]); os._exit(0)"


@pytest.mark.thorough
def test_level_is_stated(target: Target, library: Library, findings: Findings, record: Record) -> None:
    """The library loads on any x86-64-v2 CPU, unless the package states that it needs a newer one.

    Why: an installer cannot know, so on an older or virtual CPU the program dies with "Illegal instruction".

    Fix: build without -march=native or -mavx2. A conda package can depend on `_x86_64-microarch-level`.
    """
    if target.platform != Platform("linux", "x86_64"):
        pytest.skip("CPU levels are tried only for Linux on x86-64.")
    if not (qemu := shutil.which("qemu-x86_64") or shutil.which("qemu-x86_64-static")):
        pytest.skip("QEMU is not installed (Debian's package is qemu-user).")
    if _load(library.path):
        pytest.skip("The library does not load even on this machine's own CPU.")

    needed, evidence = _BEYOND, ""
    for level, model in _MODELS.items():
        if _load("libc.so.6", qemu, "-cpu", model):
            continue  # Python itself needs more
        if not (status := _load(library.path, qemu, "-cpu", model)):
            needed = level
            break
        evidence = f"under `qemu-x86_64 -cpu {model}` loading ends in {HostRunner().describe_exit(status)}"
    if not evidence and needed not in _TAKEN_FOR_GRANTED:
        pytest.skip("This Python does not run on the older CPUs.")
    record.fact("Lowest CPU level", needed)
    if needed not in _TAKEN_FOR_GRANTED and _stated_level(target) < _CONDA_LEVEL_NEEDED[needed]:
        findings.add(needed, f"the library needs {needed} and the package does not say so: {evidence}")


def _load(library: str, *emulator: str) -> int:
    command = [*emulator, sys.executable, "-I", "-S", "-c", _LOAD, library]
    return subprocess.run(command, capture_output=True).returncode


def _stated_level(target: Target) -> int:
    packages = conda_packages(Path(target.location)) if target.kind == "conda" else []
    requirements = (requirement for each in packages for requirement in each.get("depends", ()))
    return max((int(match[1]) for match in map(_CONDA_LEVEL.match, requirements) if match), default=1)
