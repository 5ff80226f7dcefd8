"""Fixtures for all of the project's tests."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from tfconform.targets.opening import open_target
from tfconform.targets.pinned import pinned_requirement

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@dataclass
class Finished:
    """A finished `tfconform` command."""

    status: int
    output: str  # stdout and stderr together
    out: Path

    @property
    def run(self):
        return json.loads((self.out / "results.json").read_text(encoding="utf-8"))

    @property
    def results(self):
        return {result["id"]: result for result in self.run["results"]}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # These look for containers and processes left behind, so no two may run at once.
    for item in items:
        if {"engine", "run_in"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("containers"))


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell's background job ignores SIGINT, and so would every command that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_the_shell():
    kept = ("TFCONFORM_CACHE", "TFCONFORM_TEST_")
    for name in [name for name in os.environ if name.startswith("TFCONFORM_") and not name.startswith(kept)]:
        del os.environ[name]


@pytest.fixture
def private_cache(tmp_path, monkeypatch):
    """An empty cache. Without this, a test shares the user's, so that real wheels are fetched once."""
    monkeypatch.setenv("TFCONFORM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def tfconform(tmp_path):
    """Run the real command in `tmp_path`; it must never end in a traceback."""

    def run(*arguments, env=None, cwd=tmp_path):
        done = subprocess.run(
            [sys.executable, "-m", "tfconform", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        assert "\nTraceback (most recent call last)" not in f"\n{done.stdout}", done.stdout
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else "tfconform-out"
        return Finished(done.returncode, done.stdout, Path(cwd) / out)

    return run


@pytest.fixture(scope="session")
def real_target():
    """The pinned wheel, open: `.target.location` is the wheel, `.library.path` its entry library."""
    with open_target(pinned_requirement()) as opened:
        yield opened
