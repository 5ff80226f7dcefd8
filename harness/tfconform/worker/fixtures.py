"""The pytest plug-in that gives checks their target and the means to report on it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from tfconform.options import CheckOptions
from tfconform.suite import Lane
from tfconform.targets.model import Library, Target
from tfconform.targets.tree import Tree
from tfconform.trace import Trace
from tfconform.worker.checking import Findings, Record

if TYPE_CHECKING:
    from tfconform.binding import Api

# TF32 would spoil float32 products, and by default one process takes the whole GPU.
_GPU_ENVIRONMENT = {"NVIDIA_TF32_OVERRIDE": "0", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}


class Context:
    """What this process knows. The worker fills it in as it enters a lane and begins a check."""

    target: Target
    library: Library

    def __init__(self, options: CheckOptions, scratch: Path, trace: Trace) -> None:
        self.options = options
        self.scratch = scratch
        self.trace = trace
        self.api: Api | None = None
        self.load_log = ""
        self.findings = Findings(trace)
        self.record = Record()

    def enter(self, lane: Lane, target: Target, library: Library) -> None:
        """Raises OSError if the lane needs the library and it does not load."""
        self.target, self.library = target, library
        if lane.runs_target:
            os.environ.update(_GPU_ENVIRONMENT, **dict(lane.environment))
        if lane.loads_library:
            from tfconform.binding import load  # the audit must not pay for cffi and NumPy

            self.api = load(library, self.trace)

    def warm_up(self) -> None:
        """The op registry takes 30 ms to fill on first use. Done here, no fork pays for it again."""
        assert self.api
        with suppress(Exception):  # a check will meet the same fault and report it
            self.api.TF_DeleteBuffer(self.api.TF_GetAllOpList())


class Fixtures:
    def __init__(self, context: Context) -> None:
        self._context = context

    @pytest.fixture(scope="session")
    def target(self) -> Target:
        return self._context.target

    @pytest.fixture(scope="session")
    def files(self, target: Target) -> Tree:
        from tfconform.targets.opening import open_tree  # few checks of the C API read files

        return open_tree(target)

    @pytest.fixture(scope="session")
    def library(self) -> Library:
        return self._context.library

    @pytest.fixture(scope="session")
    def options(self) -> CheckOptions:
        return self._context.options

    @pytest.fixture(scope="session")
    def scratch(self) -> Path:
        return self._context.scratch

    @pytest.fixture(scope="session")
    def loaded_api(self) -> "Api":
        assert self._context.api is not None, "only the capi and ops groups may use the C API"
        return self._context.api

    @pytest.fixture(scope="session")
    def load_log(self) -> str:
        return self._context.load_log

    @pytest.fixture
    def findings(self) -> Findings:
        return self._context.findings

    @pytest.fixture
    def record(self) -> Record:
        return self._context.record
