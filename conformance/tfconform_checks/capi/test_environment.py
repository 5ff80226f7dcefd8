"""Clocks, threads, logging, and the start of a program."""

import ctypes
import sys
import threading
import time

import pytest

from tfconform.binding import Api, CData, Context, ffi, text

WORK = "void(void *)"


@pytest.mark.upstream("env_test.TestTimeFunctions")
@pytest.mark.parametrize(("unit", "nanoseconds"), [("Seconds", 10**9), ("Micros", 10**3), ("Nanos", 1)])
def test_clock(api: Api, unit: str, nanoseconds: int) -> None:
    """Each clock counts its own unit from the Unix epoch."""
    slack = round(time.get_clock_info("time").resolution * 2e9) + 10**6
    for _ in range(3):  # the system may correct its time at any moment
        before, now, after = time.time_ns(), getattr(api, f"TF_Now{unit}")(), time.time_ns()
        earliest, latest = (before - slack) // nanoseconds, (after + slack) // nanoseconds
        if earliest <= now <= latest:
            return
    pytest.fail(f"TF_Now{unit} gave {now}; it must be from {earliest} to {latest}")


@pytest.mark.upstream("env_test.TestThreads")
def test_thread_is_joined(api: Api) -> None:
    """A started thread runs its function on its argument, and TF_JoinThread waits for the end of that."""
    options: CData = ffi.new("TF_ThreadOptions *", [9, 9, 9])
    argument, finished = ffi.new("int *"), []
    api.TF_DefaultThreadOptions(options)
    assert (options.stack_size, options.guard_size, options.numa_node) == (0, 0, -1)

    def work(given: CData) -> None:
        time.sleep(0.02)  # so that a join which does not wait is caught
        finished.append((given, threading.get_ident() != starter))

    starter = threading.get_ident()
    api.TF_JoinThread(api.TF_StartThread(options, "worker", api.callback(WORK, work), argument))
    assert finished == [(argument, True)]


def test_thread_has_its_stack(api: Api) -> None:
    """A thread gets at least the stack that its options ask for."""
    if sys.platform != "linux":
        pytest.skip("a thread's stack is measured only on Linux")
    wanted, size, system = 96 << 20, ctypes.c_size_t(), ctypes.CDLL(None)

    def measure(_: CData) -> None:
        attributes = (ctypes.c_uint64 * 32)()
        system.pthread_getattr_np(ctypes.c_ulong(threading.get_ident()), attributes)
        system.pthread_attr_getstacksize(attributes, ctypes.byref(size))
        system.pthread_attr_destroy(attributes)

    options = ffi.new("TF_ThreadOptions *", {"stack_size": wanted, "numa_node": -1})
    api.TF_JoinThread(api.TF_StartThread(options, "deep", api.callback(WORK, measure), None))
    assert size.value >= wanted * 0.99  # the system keeps some for itself


@pytest.mark.isolated
@pytest.mark.upstream("c_test.main")
def test_start_and_listeners(api: Api) -> None:
    """TF_InitMain keeps a program's own arguments, and every log listener then hears what an op prints."""
    words = [ffi.new("char[]", word) for word in (b"program", b"input.txt")]
    count, vector = ffi.new("int *", len(words)), ffi.new("char *[]", [*words, ffi.NULL])
    arguments = ffi.new("char ***", vector)
    api.TF_InitMain("usage", count, arguments)
    assert [text(arguments[0][index]) for index in range(count[0])] == ["program", "input.txt"]

    heard = []
    listener = api.callback("void(char *)", lambda message: heard.append(text(message)))
    api.TF_RegisterLogListener(listener)
    api.TF_RegisterLogListener(listener)
    with Context(api) as eager:
        eager.execute("PrintV2", "a message", end="!")
    assert heard == ["a message!"] * 2


def test_log(api: Api, capfd: pytest.CaptureFixture[str]) -> None:
    """TF_Log formats its message onto standard error; TF_VLog and TF_DVLog hold back a verbose one."""
    api.require("TF_Log", "TF_VLog", "TF_DVLog")
    api.TF_Log(
        ffi.integer_const("TF_ERROR"), b"%s has %d", ffi.new("char[]", b"plug-in"), ffi.cast("int", 42)
    )
    api.TF_VLog(99, b"verbose")
    api.TF_DVLog(99, b"verbose")
    logged = capfd.readouterr().err
    assert "plug-in has 42" in logged
    assert "verbose" not in logged
