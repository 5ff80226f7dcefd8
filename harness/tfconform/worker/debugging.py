"""Run checks in this process with pytest's own reporting, for use under a debugger."""

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from tfconform.options import CheckOptions
from tfconform.suite import PACKAGE, check_id
from tfconform.targets.model import Library, Target
from tfconform.trace import Trace
from tfconform.worker.checking import Findings
from tfconform.worker.fixtures import Context, Fixtures
from tfconform.worker.selection import Selection, lane_of, pytest_arguments


def run_here(options: CheckOptions, target: Target, library: Library, scratch: Path) -> int:
    os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="", PYTEST_PLUGINS="")
    context = Context(options, scratch, Trace())
    pytest.register_assert_rewrite(PACKAGE)
    plugins = [Selection(options), Fixtures(context), _InProcess(context, target, library)]
    return pytest.main([*pytest_arguments(options, scratch), "--pdb", "--capture=no"], plugins=plugins)


class _InProcess:
    def __init__(self, context: Context, target: Target, library: Library) -> None:
        self._context, self._target, self._library = context, target, library

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        context = self._context
        if context.api is None:
            context.enter(lane_of(check_id(item.nodeid).partition(".")[0], item), self._target, self._library)
        context.findings = Findings(context.trace)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None]:
        yield
        if findings := self._context.findings.all():
            pytest.fail("\n".join(f"{finding.key}: {finding.message}" for finding in findings), pytrace=False)
