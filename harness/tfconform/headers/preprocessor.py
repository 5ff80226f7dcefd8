"""Follow includes as a compiler for the target's platform would, with no compiler.

A condition that cannot be decided, such as one that calls a macro, is followed both ways, and nothing is
reported missing beneath it.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tfconform.headers.expressions import evaluate
from tfconform.headers.tokens import expand, tokenize, without_comments
from tfconform.platforms import Platform

MAX_INCLUDE_DEPTH = 200  # as in GCC

_PREDEFINED = {
    "linux": {"__linux__": "1", "__unix__": "1", "__ELF__": "1", "__GNUC__": "12"},
    "macos": {"__APPLE__": "1", "__MACH__": "1", "__GNUC__": "4", "__clang__": "1"},
    "windows": {"_WIN32": "1", "_WIN64": "1", "_MSC_VER": "1940"},
    "x86_64": {"__x86_64__": "1", "__SSE__": "1", "__SSE2__": "1"},
    "arm64": {"__aarch64__": "1", "__ARM_NEON": "1"},
}
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\n|[^\n])*)", re.MULTILINE)
_INCLUDED = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
_DEFINITION = re.compile(r"\s*(\w+)(\(?)(.*)", re.DOTALL)
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
# In angle brackets, only these are the package's to supply; anything else is the system's.
_OWN_FOLDERS = ("tensorflow/", "tsl/", "xla/", "absl/", "google/", "Eigen/", "unsupported/", "llvm/", "mlir/")
# In quotes, anything is the package's to supply but these.
_SYSTEM_HEADER = re.compile(
    r"(std\w+|assert|ctype|errno|float|inttypes|limits|math|string|time|unistd|sys/\w+"
    r"|TargetConditionals|[Ww]indows|\w*intrin|arm_neon|omp)\.h"
)
_IN_DOUBT = " ? "  # the body of a macro that may or may not be defined: an operand with no value

Truth = bool | None  # None: it cannot be decided


class Include(NamedTuple):
    header: str
    line: int
    name: str  # as written


@dataclass
class Closure:
    """Some headers and all that they include. Names are relative to the include folder."""

    code: dict[str, str] = field(default_factory=dict)  # each header's text, less comments and directives
    includes: dict[str, list[str]] = field(default_factory=dict)  # what each includes directly
    missing: list[Include] = field(default_factory=list)
    malformed: dict[str, str] = field(default_factory=dict)  # header to what is wrong with it
    macros: dict[str, str | None] = field(default_factory=dict)  # None: its value cannot be known

    def reached_from(self, header: str) -> set[str]:
        reached, waiting = {header}, [header]
        while waiting:
            new = set(self.includes.get(waiting.pop(), ())) - reached
            reached |= new
            waiting += new
        return reached


@dataclass
class _Conditional:
    outer: Truth  # whether the text around it is compiled
    taken: Truth = False  # whether an earlier branch was


def follow_includes(roots: Iterable[str], read: Callable[[str], bytes | None], platform: Platform) -> Closure:
    """Read the roots as one C++ file that includes them all. `read` gives None for an absent header."""
    predefined = _PREDEFINED.get(platform.os, {}) | _PREDEFINED.get(platform.arch, {})
    closure = Closure(macros={**predefined, "__cplusplus": "201703L", "true": "1"})
    preprocessor = _Preprocessor(read, closure)
    for root in roots:
        preprocessor.enter(root, True, 0)
    return closure


class _Preprocessor:
    def __init__(self, read: Callable[[str], bytes | None], closure: Closure) -> None:
        self._read = read
        self._closure = closure
        self._macros = closure.macros
        self._certain: set[str] = set()
        self._doubtful_macros: dict[str, str] = {}  # with the header that may have defined each

    def enter(self, header: str, active: Truth, depth: int) -> bool:
        """Whether the header exists. It is read once, or twice if the first time was in doubt."""
        if header in self._certain or (header in self._closure.code and not active):
            return True
        content = self._read(header)
        if content is None:
            return False
        if active:
            self._certain.add(header)
            self._forget_doubts(header)
        self._closure.code[header] = ""
        self._closure.includes[header] = []
        if b"\0" in content:
            self._closure.malformed[header] = "it holds NUL bytes, so it is not C text"
        elif depth > MAX_INCLUDE_DEPTH:
            self._closure.malformed[header] = f"it lies more than {MAX_INCLUDE_DEPTH} includes deep"
        else:
            text = without_comments(content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"))
            self._closure.code[header] = "".join(self._compiled_parts(header, text, active, depth))
        return True

    def _forget_doubts(self, header: str) -> None:
        """Or else its include guard would keep the second reading in doubt too."""
        if header in self._closure.code:
            for name, source in self._doubtful_macros.items():
                if source == header and self._macros.get(name) == _IN_DOUBT:
                    del self._macros[name]

    def _compiled_parts(self, header: str, text: str, active: Truth, depth: int) -> Iterator[str]:
        open_conditionals: list[_Conditional] = []
        end, line = 0, 1
        for directive in _DIRECTIVE.finditer(text):
            if active:
                yield text[end : directive.start()]
            line += text.count("\n", end, directive.start())
            word, rest = directive[1], directive[2].replace("\\\n", " ")
            if word in ("if", "ifdef", "ifndef"):
                open_conditionals.append(_Conditional(active))
            if word in ("elif", "else", "endif") and not open_conditionals:
                self._closure.malformed[header] = f"#{word} on line {line} has no #if"
            elif word == "endif":
                active = open_conditionals.pop().outer
            elif word in ("if", "ifdef", "ifndef", "elif", "else"):
                active = self._branch(open_conditionals[-1], word, rest)
            elif word == "include" and active is not False:
                self._include(header, line, rest, active, depth)
            elif word in ("define", "undef") and active is not False:
                self._define(header, word, rest, active)
            end, line = directive.end(), line + directive[0].count("\n")
        if open_conditionals:
            self._closure.malformed[header] = "it ends inside an #if, as if it were cut short"
        if active:
            yield text[end:]

    def _branch(self, conditional: _Conditional, word: str, condition: str) -> Truth:
        if conditional.outer is False or conditional.taken:
            return False
        prefix = {"ifdef": "defined ", "ifndef": "!defined "}.get(word, "")
        holds = True if word == "else" else self._holds(prefix + condition)
        if holds is False:
            return False
        is_certain = conditional.outer and holds and conditional.taken is False
        conditional.taken = holds
        return True if is_certain else None

    def _holds(self, condition: str) -> Truth:
        def is_defined(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return _IN_DOUBT if self._macros.get(name) == _IN_DOUBT else f" {int(name in self._macros)} "

        tokens = expand(tokenize(_DEFINED.sub(is_defined, condition)), self._macros)
        value = evaluate(tokens, lambda name: None if name in self._macros else 0)
        return None if value is None else bool(value)

    def _define(self, header: str, word: str, rest: str, active: Truth) -> None:
        if definition := _DEFINITION.match(rest):
            name, takes_arguments, body = definition.groups()
            if not active:
                self._macros[name], self._doubtful_macros[name] = _IN_DOUBT, header
            elif word == "undef":
                self._macros.pop(name, None)
            else:
                self._macros[name] = None if takes_arguments else body

    def _include(self, header: str, line: int, rest: str, active: Truth, depth: int) -> None:
        included = _INCLUDED.match(rest)
        if not included:
            return
        quoted, name = bool(included[1]), included[1] or included[2]
        beside = [posixpath.join(posixpath.dirname(header), name)] if quoted else []
        for candidate in map(posixpath.normpath, [*beside, name]):
            if not candidate.startswith(("/", "../")) and self.enter(candidate, active, depth + 1):
                self._closure.includes[header].append(candidate)
                return
        is_own = not _SYSTEM_HEADER.fullmatch(name) if quoted else name.startswith((*_OWN_FOLDERS, "/", ".."))
        if active and is_own:
            self._closure.missing.append(Include(header, line, name))
