"""Build a library that forwards the C API to a real one, with the fault that PLANTED_FAULT names.

A fault is `kind:subject`. The kinds in `MECHANICAL` are generated here from a function's declaration, and
the others are written out in planted.c. It needs a C compiler, and Linux.
"""

import json
import re
import subprocess
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

from tfconform.binding import declarations
from tfconform.targets.model import Library

FAULT_VARIABLE = "PLANTED_FAULT"
EFFECT_VARIABLE = "PLANTED_FAULT_EFFECT"  # a file that the library makes once its fault has changed anything

_DEALLOCATOR = re.compile(r"Delete|Dealloc|Release")
_WRONG_RESULTS = {
    **dict.fromkeys(
        ("int", "int32_t", "int64_t", "uint64_t", "size_t", "TFE_CancellationToken"), "result += 1"
    ),
    **dict.fromkeys(("bool", "unsigned char"), "result = !result"),
    **dict.fromkeys(("TF_DataType", "TF_AttrType", "TF_TString_Type"), "result ^= 3"),
    "TFE_ContextDevicePlacementPolicy": "result ^= 3",
    **dict.fromkeys(("TF_Code", "TSL_Code"), "result = result ? result % 16 + 1 : result"),
    "const char *": "result = misspelt(result)",
    "TF_Output": "result.index += 1",
    "TF_AttrMetadata": "result.total_size += 1",
}


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: tuple[str, ...]  # as C, named a0, a1 and so on

    @property
    def arguments(self) -> str:
        return ", ".join(f"a{index}" for index in range(len(self.parameters)))

    @property
    def status(self) -> str:
        """The parameter that it reports in; empty if there is none."""
        found = [text for text in self.parameters if re.fullmatch(r"TF_Status \*a\d+", text)]
        is_about_a_status = "Status" in self.name and self.parameters[:1] == tuple(found[:1])
        return (
            found[0].partition("*")[2]
            if found and not is_about_a_status and "Payload" not in self.name
            else ""
        )

    def head(self, name: str) -> str:
        return f"{self.result} {name}({', '.join(self.parameters) or 'void'})"

    def calling_then(self, statement: str) -> str:
        call = f"real_{self.name}({self.arguments})"
        if self.result == "void":
            return f"{call}; {statement};"
        return f"{self.result} result = {call}; {statement}; return result;"


def _drop(function: Function) -> str:
    applies = function.result == "void" and not _DEALLOCATOR.search(function.name)
    return "took_effect();" if applies else ""


def _leak(function: Function) -> str:
    applies = function.result == "void" and _DEALLOCATOR.search(function.name)
    return "took_effect();" if applies else ""


def _wrong(function: Function) -> str:
    change = _WRONG_RESULTS.get(function.result)
    return function.calling_then(f"took_effect(); {change}") if change else ""


def _swallow(function: Function) -> str:
    return function.calling_then(f"swallow({function.status})") if function.status else ""


# By kind: the body of a function's faulty twin, or nothing if the kind does not fit it.
MECHANICAL: dict[str, Callable[[Function], str]] = {
    "drop": _drop,
    "leak": _leak,
    "wrong": _wrong,
    "swallow": _swallow,
}


@cache
def functions(version: str) -> dict[str, Function]:
    """Those that are forwarded: all but variadic ones, and TF_Version, which is read from the file."""
    standard = ("bool", "size_t", *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)))
    prototypes = [
        each.prototype for each in declarations.functions(version).values() if "..." not in each.prototype
    ]
    types = re.sub("//.*", "", declarations.types())
    unit = CParser().parse("".join([*(f"typedef int {name};" for name in standard), types, *prototypes]))
    found = (_read_function(node) for node in unit.ext[-len(prototypes) :])
    return {function.name: function for function in found if function.name != "TF_Version"}


def mechanical_faults(library: Library, version: str) -> list[str]:
    exported = [function for name, function in functions(version).items() if name in library.symbols]
    return [
        f"{kind}:{function.name}"
        for function in exported
        for kind, body in MECHANICAL.items()
        if body(function)
    ]


class Shim:
    """Compiled once. Each `link` makes a library from it."""

    def __init__(self, real: Library, version: str, folder: Path) -> None:
        self._folder, self._version, self._object = folder, version, folder / "planted.o"
        (folder / "forwarding.inc").write_text("\n".join(_forwarding(real, version)))
        source = Path(__file__).with_name("planted.c")
        _compile("-c", source, f"-I{folder}", f"-DREAL_LIBRARY={json.dumps(real.path)}", "-o", self._object)

    def link(
        self, name: str = "libplanted.so", without: Collection[str] = (), version: str | None = None
    ) -> Path:
        """`without` names functions to leave out, and `version` is what TF_Version gives."""
        library = self._folder / name
        script, source = library.with_suffix(".map"), library.with_suffix(".c")
        script.write_text(f"{{ local: {'; '.join(['nothing', *without])}; }};")
        stated = json.dumps(self._version if version is None else version)
        source.write_text(f"const char *TF_Version(void) {{ return {stated}; }}\n")
        _compile(
            "-shared", "-O1", source, self._object, f"-Wl,--version-script={script}", "-ldl", "-o", library
        )
        return library


def _forwarding(real: Library, version: str) -> Iterator[str]:
    """Each function calls `next_NAME`, which is `real_NAME` until a fault takes its place."""
    yield declarations.types()
    every = functions(version).values()
    for function in every:
        name = function.name
        yield f"static {function.head(f'(*real_{name})')}; static {function.head(f'(*next_{name})')};"
        if name in real.symbols:
            yield f"{function.head(name)} {{ return next_{name}({function.arguments}); }}"
    yield "static void swallow(TF_Status *status);"
    faults = [fault.split(":") for fault in mechanical_faults(real, version)]
    for kind, name in faults:
        function = functions(version)[name]
        yield f"static {function.head(f'{kind}_{name}')} {{ {MECHANICAL[kind](function)} }}"

    yield "static void forward_to(void *library) {"
    for name in real.symbols.keys() & functions(version).keys():
        yield f'next_{name} = real_{name} = dlsym(library, "{real.symbols[name]}");'
    yield "}\nstatic void plant_mechanical_fault(void) {"
    for kind, name in faults:
        yield f'if (is_chosen("{kind}", "{name}")) next_{name} = {kind}_{name};'
    yield "}"


def _read_function(node: c_ast.Decl) -> Function:
    as_c = CGenerator().visit
    parameters = [each for each in node.type.args.params if as_c(each) != "void"]
    for index, parameter in enumerate(parameters):
        innermost = parameter.type
        while not isinstance(innermost, c_ast.TypeDecl):
            innermost = innermost.type
        innermost.declname = f"a{index}"
    return Function(node.name, as_c(node).partition(node.name + "(")[0].strip(), tuple(map(as_c, parameters)))


def _compile(*arguments: str | Path) -> None:
    subprocess.run(["cc", "-fPIC", *map(str, arguments)], check=True)
