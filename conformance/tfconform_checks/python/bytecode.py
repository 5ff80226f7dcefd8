"""Most of a first `import tensorflow` goes into compiling, which an idle core can do ahead of it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

if sys.platform == "win32":
    _LOWEST_PRIORITY = psutil.IDLE_PRIORITY_CLASS
else:
    _LOWEST_PRIORITY = 19

# The import reaches most of these files; one that it reaches first is merely compiled twice.
_PROGRAM = """
import py_compile, sysconfig
from pathlib import Path
site = Path(sysconfig.get_path("platlib"))
files = [*site.glob("tensorflow/python/**/*.py"), *site.glob("keras/src/**/*.py")]
for file in sorted(files, key=lambda file: -file.stat().st_size):
    if not file.name.endswith("_test.py"):
        py_compile.compile(file, quiet=2)
"""


@contextmanager
def compiling_ahead(python: Path) -> Iterator[None]:
    """Write bytecode into that interpreter's environment, largest files first, until the block ends."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [python, "-I", "-c", _PROGRAM], stdin=quiet, stdout=quiet, stderr=quiet
    ) as compiler:
        try:
            with suppress(psutil.Error):
                psutil.Process(compiler.pid).nice(_LOWEST_PRIORITY)
            yield
        finally:
            compiler.kill()
