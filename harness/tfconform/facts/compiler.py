"""The host's C and C++ compilers. They read the target's headers and libraries, and run nothing of it."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Language = Literal["c", "c++"]

_COMMANDS = {
    "c": ("CC", ("cc", "gcc", "clang"), "-std=c11"),
    "c++": ("CXX", ("c++", "g++", "clang++"), "-std=c++17"),
}
_ERROR = re.compile(r"^(?P<file>.+?):(?P<line>\d+):(?:\d+:)? (?:fatal )?error: (?P<text>.*)", re.MULTILINE)
_STANDARD_HEADER = {"c": "stdint.h", "c++": "cstdint"}
_OUTPUT_LINES = 6


class Diagnostic(NamedTuple):
    file: str  # relative to the include folder if it lies there; empty if the compiler named none
    text: str


class Compiler(NamedTuple):
    language: Language
    command: tuple[str, ...]

    @classmethod
    def find(cls, language: Language) -> "Compiler | None":
        """The first that works, so that a broken toolchain is not taken for a broken header."""
        variable, names, standard = _COMMANDS[language]
        chosen = shlex.split(os.environ.get(variable, ""))
        for command in filter(None, [chosen, *([name] for name in names)]):
            compiler = cls(language, (*command, standard, "-w"))
            if shutil.which(command[0]) and not compiler.check(_STANDARD_HEADER[language], Path()):
                return compiler
        return None

    def check(self, header: str, include: Path) -> Diagnostic | None:
        """The first error in a file that includes only this header."""
        return self.build(f"#include <{header}>\n", include, ["-fsyntax-only"])

    def build(self, source: str, include: Path, flags: Sequence[str]) -> Diagnostic | None:
        done = subprocess.run(
            [*self.command, f"-I{include}", "-x", self.language, "-", "-x", "none", *flags],
            input=source,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "LC_ALL": "C"},
        )
        if not done.returncode:
            return None
        output = done.stderr.replace(f"{include}{os.sep}", "")
        if error := _ERROR.search(output):
            return Diagnostic(error["file"], f"{error['file']}:{error['line']}: {error['text']}")
        return Diagnostic("", "\n".join(output.splitlines()[:_OUTPUT_LINES]))
