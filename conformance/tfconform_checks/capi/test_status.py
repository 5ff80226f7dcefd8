"""Statuses and their payloads, under both of their names."""

import errno
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from tfconform.binding import Api, CData, Code, Status, ffi, text
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import owned

IO_ERRORS = {
    "EINVAL": Code.INVALID_ARGUMENT,
    "ENOENT": Code.NOT_FOUND,
    "EEXIST": Code.ALREADY_EXISTS,
    "EACCES": Code.PERMISSION_DENIED,
    "ENOSPC": Code.RESOURCE_EXHAUSTED,
    "ENOTEMPTY": Code.FAILED_PRECONDITION,
    "EDEADLK": Code.ABORTED,
    "ERANGE": Code.OUT_OF_RANGE,
    "ENOSYS": Code.UNIMPLEMENTED,
    "EAGAIN": Code.UNAVAILABLE,
}


class AnyStatus:
    """A TF_Status or a TSL_Status, whose functions are methods: `status.SetStatus(code, message)`."""

    def __init__(self, api: Api, prefix: str) -> None:
        self._api, self._prefix = api, prefix
        self.owner = owned(api, f"{prefix}_Status")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *arguments: getattr(self._api, f"{self._prefix}_{name}")(self.owner, *arguments)

    def read(self) -> tuple[int, str]:
        return self.GetCode(), text(self.Message())

    def payloads(self) -> dict[str, str]:
        seen, capture = {}, ffi.new("int *")

        def visit(key: CData, value: CData, captured: CData) -> None:
            assert captured == capture, "the visitor did not get the caller's pointer"
            seen[text(key)] = text(value)

        self.ForEachPayload(self._api.callback("TSL_PayloadVisitor", visit), capture)
        return seen


@pytest.fixture(params=["TF", "TSL"])
def status(api: Api, request: pytest.FixtureRequest) -> Iterator[AnyStatus]:
    made = AnyStatus(api, request.param)
    with made.owner:
        yield made


@pytest.mark.upstream("c_api_test.Status")
def test_starts_ok(status: AnyStatus) -> None:
    """A new status is OK, with an empty message."""
    assert status.read() == (Code.OK, "")


@pytest.mark.upstream("c_api_test.Status", "c_api_test.StatusEnum", "libtensorflow_test.main")
def test_keeps_code_and_message(status: AnyStatus) -> None:
    """Each canonical error code reads back with its message, and OK clears both."""
    for code in list(Code)[1:]:
        status.SetStatus(code, f"é {code.name}")
        assert status.read() == (code, f"é {code.name}")
    status.SetStatus(Code.OK, "")
    assert status.read() == (Code.OK, "")


def test_copies_a_long_message(status: AnyStatus) -> None:
    """A status keeps its own, whole copy of the message."""
    message = ffi.new("char[]", b"m" * 100_000)
    status.SetStatus(Code.INTERNAL, message)
    message[0] = b"?"
    assert text(status.Message()).count("m") == 100_000


@pytest.mark.upstream("c_api_test.StatusEnum")
def test_from_io_error(status: AnyStatus, findings: Findings) -> None:
    """An errno value becomes the canonical code of the same meaning, and the context is in the message."""
    for each in findings.sweep(list(IO_ERRORS)):
        with each as name:
            status.SetStatusFromIOError(getattr(errno, name), "reading a file")
            assert Code(status.GetCode()) is IO_ERRORS[name]
            assert "reading a file" in text(status.Message())


def test_payloads(status: AnyStatus) -> None:
    """An error holds the latest payload for each key, and setting the status again drops them all."""
    status.SetStatus(Code.ABORTED, "stopped")
    for key, value in [("a", "1"), ("b", "2"), ("a", "3")]:
        status.SetPayload(key, value)
    assert status.payloads() == {"a": "3", "b": "2"}
    assert status.read() == (Code.ABORTED, "stopped")
    status.SetStatus(Code.ABORTED, "again")
    assert status.payloads() == {}


def test_ok_takes_no_payload(status: AnyStatus) -> None:
    """A payload on an OK status is ignored."""
    status.SetPayload("a", "1")
    assert (status.payloads(), status.GetCode()) == ({}, Code.OK)


def test_internal_error(api: Api) -> None:
    """TF_MakeInternalErrorStatus sets INTERNAL and the message."""
    with Status(api) as status:
        api.TF_MakeInternalErrorStatus(status, "broken")
        assert (status.code, status.message) == (Code.INTERNAL, "broken")


def test_success_clears_an_earlier_error(api: Api) -> None:
    """A status can be used again: a call that succeeds sets it back to OK."""
    with Status(api) as status:
        api.TF_OpIsStateful("NoSuchOp", status)
        assert status.code is Code.NOT_FOUND
        api.TF_OpIsStateful("Identity", status)
        assert (status.code, status.message) == (Code.OK, "")
