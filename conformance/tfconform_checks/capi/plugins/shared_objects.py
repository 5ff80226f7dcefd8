"""Shared objects for the library to load. They forward their entry points to Python, and need no headers."""

import ctypes
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from tfconform.binding import Api, CData, ffi
from tfconform.facts.compiler import Compiler

ON_LOAD = "on_load"
# By entry point: what it returns, and its parameters.
ENTRY_POINTS = {
    ON_LOAD: ("void", []),
    "SE_InitPlugin": ("void", ["SE_PlatformRegistrationParams *", "TF_Status *"]),
    "TF_InitGraph": ("void", ["TP_OptimizerRegistrationParams *", "TF_Status *"]),
    "TF_InitKernel": ("void", []),
    "TF_InitPlugin": ("void", ["TF_FilesystemPluginInfo *"]),
    "TF_InitProfiler": ("void", ["TF_ProfilerRegistrationParams *", "TF_Status *"]),
    "TFNPD_InitPlugin": ("void *", ["void *", "TF_Status *"]),
}


@dataclass(frozen=True)
class Workshop:
    api: Api
    folder: Path

    def shared_object(self, **entry_points: Callable[..., Any]) -> str:
        """The path of a new one. Skips the check if none can be made that this process can load."""
        live: dict[str, Callable[..., Any]] = {}
        source = "\n".join(self._forwarder(name, live) for name in entry_points)
        path = Path(tempfile.mkdtemp(dir=self.folder)) / "plugin.so"
        if error := _compiler().build(source, self.folder, ["-shared", "-fPIC", "-o", str(path)]):
            pytest.skip(f"the C compiler cannot make a shared object: {error.text}")
        try:  # on a copy with nothing behind it, so that the library is the first to load the real one
            ctypes.CDLL(str(shutil.copy(path, path.with_name("trial.so"))))
        except OSError as error:
            pytest.skip(f"this process cannot load what the C compiler makes: {error}")
        live.update(entry_points)
        return str(path)

    def _forwarder(self, name: str, live: Mapping[str, Callable[..., Any]]) -> str:
        result, parameters = ENTRY_POINTS[name]
        callback = self.api.callback(
            f"{result}({', '.join(parameters)})", lambda *arguments: live[name](*arguments) if live else None
        )
        arguments = [f"argument{index}" for index in range(len(parameters))]
        declared = ", ".join(f"void *{argument}" for argument in arguments) or "void"
        call = (
            f"(({result} (*)({declared})){int(ffi.cast('uintptr_t', callback))}ULL)({', '.join(arguments)})"
        )
        attribute = "__attribute__((constructor)) static " if name == ON_LOAD else ""
        return f"{attribute}{result} {name}({declared}) {{ {'' if result == 'void' else 'return '}{call}; }}"


def implement(api: Api, table: CData, **functions: Callable[..., Any]) -> None:
    """Fill function pointers of a struct."""
    for name, function in functions.items():
        setattr(table, name, api.callback(ffi.typeof(getattr(table, name)), function))


def do_nothing(*_: object) -> None:
    """For a callback that is required, and has nothing to do."""


@cache
def lasting_text(text: str) -> CData:
    """A C string that a plug-in may leave with the library."""
    return ffi.new("char[]", text.encode())


@cache
def _compiler() -> Compiler:
    return Compiler.find("c") or pytest.skip("there is no C compiler to make a plug-in with")
