"""Why a process ended, in words that known defects can match on every system."""

import signal
from contextlib import suppress

_ABORT_STATUS = 3  # what the Windows C runtime's abort() exits with
MISSING_IN_WINE = 0x80000100  # raised by a function that Wine has only a stub of
EMULATOR_FAULT = "A fault of the emulator, not of the target"
WINDOWS_EXITS = {
    _ABORT_STATUS: "abort (SIGABRT)",
    0xC0000005: "EXCEPTION_ACCESS_VIOLATION (SIGSEGV)",
    0xC000001D: "EXCEPTION_ILLEGAL_INSTRUCTION (SIGILL)",
    0xC0000094: "EXCEPTION_INT_DIVIDE_BY_ZERO (SIGFPE)",
    0xC0000095: "EXCEPTION_INT_OVERFLOW (SIGFPE)",
    0xC00000FD: "EXCEPTION_STACK_OVERFLOW (SIGSEGV)",
    0xC0000374: "STATUS_HEAP_CORRUPTION (SIGABRT)",
    0xC0000409: "STATUS_STACK_BUFFER_OVERRUN (SIGABRT)",  # abort() again, through a fast fail
    0xE06D7363: "an uncaught C++ exception (SIGABRT)",
}


def describe_posix_exit(status: int) -> str:
    with suppress(ValueError):
        return signal.Signals(-status).name
    return f"exit with status {status}"


def describe_windows_exit(status: int) -> str:
    code = status & 0xFFFFFFFF
    return WINDOWS_EXITS.get(code) or (
        f"exception {code:#010x}" if code >> 31 else f"exit with status {code}"
    )
