"""Upstream's gate for a wheel, at its cheapest: nothing is downloaded, and `show` stands in for `repair`."""

import sys
from pathlib import Path

from tfconform import cache
from tools.bench.measuring import Measure, measure

_IMPORT_CHECKS = (
    "import tensorflow as tf; print(tf.add(tf.constant([1, 2]), tf.constant([3, 4])).shape)",
    "import tensorflow as tf; assert 'keras' in tf.keras.__name__",
)


def auditwheel_show(wheel: Path) -> Measure:
    return measure([sys.executable, "-m", "auditwheel", "show", wheel])


def install_and_import(wheel: Path, scratch: Path) -> Measure:
    wheelhouse = cache.folder("downloads", "upstream-gate")
    measure([sys.executable, "-m", "pip", "download", "--dest", wheelhouse, wheel])
    python = scratch / "gate" / "bin" / "python"
    steps = [
        measure([sys.executable, "-m", "venv", scratch / "gate"]),
        measure([python, "-m", "pip", "install", "--no-index", "--find-links", wheelhouse, wheel]),
        *(measure([python, "-c", code]) for code in _IMPORT_CHECKS),
    ]
    cache.remove(scratch / "gate")
    return Measure(sum(step.seconds for step in steps), max(step.first_process_mb for step in steps), 0)
