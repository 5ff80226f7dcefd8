"""The pytest plug-in that runs checks one at a time, as the supervisor orders."""

import gc
import os
import sys
import time
from pathlib import Path
from typing import Literal

import pytest

from tfconform.errors import from_os_error
from tfconform.protocol import Message
from tfconform.results import Outcome
from tfconform.suite import Lane, suite_folder
from tfconform.targets.model import Library, Target
from tfconform.worker.channel import Channel
from tfconform.worker.checking import Blocked, Findings, Record, describe, is_fault_of_the_host
from tfconform.worker.fixtures import Context
from tfconform.worker.lifetime import die_with_channel, die_with_parent
from tfconform.worker.selection import Selection, describe_check

CAN_FORK = sys.platform == "linux"  # macOS's system libraries do not survive a fork


def _thread_count() -> int:
    return len(list(Path("/proc/self/task").glob("*"))) if CAN_FORK else 0


class Server:
    def __init__(self, channel: Channel, context: Context, selection: Selection, lists_checks: bool) -> None:
        self._lists_checks = lists_checks
        self._channel = channel
        self._context = context
        self._selection = selection
        self._depth = 0  # how many forks lie between the first process and this one
        self._own_threads = 0  # an emulator has some
        self._errors: list[BaseException] = []
        self._collection_errors: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool | None:
        """A worker that cannot fork starts anew after each crash, so it collects modules as it needs them."""
        return None if CAN_FORK or self._lists_checks else True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._collection_errors.append(f"{report.nodeid}: {report.longreprtext}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        die_with_channel(self._channel, CAN_FORK)
        gc.freeze()  # or a collection in a fork would copy the pages of the whole suite
        self._channel.reply(
            "collected",
            checks=[describe_check(name, item) for name, item in self._selection.items.items()],
            thorough_left_out=self._selection.thorough_left_out,
            errors=self._collection_errors,
            can_fork=CAN_FORK,
        )
        while True:
            order = self._channel.receive()
            # An order meant for a child that has died meanwhile must not be run here.
            if order["depth"] != self._depth:
                continue
            match order["order"]:
                case "fork":
                    self._fork()
                case "exit":
                    os._exit(0)
                case "enter":
                    self._enter(order)
                case "warm-up":
                    self._context.warm_up()
                    self._channel.reply("warm", has_threads=self._has_threads())
                case "run":
                    self._run(order, session)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """Keep the exception and skip pytest's rendering of it, which parses the test's source."""
        if call.excinfo:
            self._errors.append(call.excinfo.value)
        assert call.when != "collect"
        outcome: Literal["failed", "passed"] = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, (item.nodeid, None, item.name), {}, outcome, None, call.when)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        """Keep pytest's progress marks out of the target's stderr."""
        return "", "", ""

    def _fork(self) -> None:
        assert sys.platform != "win32"
        if child := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            self._channel.reply("ended", status=status, depth=self._depth)
        else:
            die_with_parent()
            self._depth += 1
            self._channel.reply("forked")

    def _enter(self, order: Message) -> None:
        context = self._context
        context.trace.begin_check()
        self._own_threads = _thread_count()
        try:
            context.enter(
                Lane(*order["lane"]), Target.from_dict(order["target"]), Library(**order["library"])
            )
        except OSError as error:
            self._channel.reply("load-failed", reason=str(error))
            return
        api = context.api
        self._channel.reply(
            "entered",
            has_threads=self._has_threads(),
            version=api.version if api else "",
            exported=sorted(api.exported) if api else [],
        )

    def _has_threads(self) -> bool:
        """A fork would lose the library's threads, and whatever waited for them would hang."""
        return _thread_count() > self._own_threads

    def _run(self, order: Message, session: pytest.Session) -> None:
        context, items = self._context, self._selection.items
        if order["id"] not in items:
            module = suite_folder() / order["module"]
            # pytest gives a conftest's fixtures only to what it collects along with that conftest.
            session.perform_collect(
                [str(module.parent if module.with_name("conftest.py").exists() else module)]
            )
        context.load_log = order["load_log"]
        context.record = Record()
        context.findings = Findings(
            context.trace,
            order["crashed_keys"],
            lambda finding: self._channel.send("finding", finding=finding),
        )
        context.trace.begin_check()
        started = time.perf_counter()
        item = items[order["id"]]
        # With the session in place of a next item, pytest keeps the session's fixtures.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=items.get(order["next"], session))
        ending = self._ending()
        self._errors.clear()
        self._channel.reply(
            "done",
            **ending,
            findings=context.findings.all(),
            record=context.record,
            called=sorted(context.trace.called),
            seconds=time.perf_counter() - started,
        )

    def _ending(self) -> Message:
        """How the check ended, its findings aside."""
        findings = self._context.findings
        skips = [] if findings.cases_run else findings.skipped_cases[:]
        for error in self._errors:
            if is_fault_of_the_host(error):
                reason = from_os_error(error) if isinstance(error, OSError) else error
                return {"outcome": Outcome.NOT_RUN, "message": str(reason)}
            if isinstance(error, pytest.skip.Exception):
                skips.insert(0, error)
            else:
                findings.add("assertion", describe(error))
        blocks = [skip for skip in skips + findings.skipped_cases if isinstance(skip, Blocked)]
        if blocks:
            outcome = Outcome.SKIPPED if skips else Outcome.PASSED
            return {"outcome": outcome, "message": str(blocks[0]), "blocked_by": blocks[0].check_id}
        return (
            {"outcome": Outcome.SKIPPED, "message": str(skips[0])} if skips else {"outcome": Outcome.PASSED}
        )
