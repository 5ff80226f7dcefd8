"""Generate the binding's declarations from the headers of real targets. Needs `cpp`.

    nox -s declarations [-- TARGET...]

With no target it reads the newest patch of every supported line, and the nightly.
"""

import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cffi
from packaging.version import Version
from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

from tfconform.binding import declarations
from tfconform.targets.opening import open_target
from tools.official_builds import NEWEST_OF_EACH_LINE

PUBLIC_HEADERS = (
    "tensorflow/c/tf_status.h",
    "tensorflow/c/tf_buffer.h",
    "tensorflow/c/tf_datatype.h",
    "tensorflow/c/tf_tensor.h",
    "tensorflow/c/tf_tstring.h",
    "tensorflow/c/c_api.h",
    "tensorflow/c/c_api_experimental.h",
    "tensorflow/c/env.h",
    "tensorflow/c/logging.h",
    "tensorflow/c/ops.h",
    "tensorflow/c/kernels.h",
    "tensorflow/c/kernels_experimental.h",
    "tensorflow/c/eager/c_api.h",
    "tensorflow/c/eager/c_api_experimental.h",
    "tensorflow/c/eager/c_api_unified_experimental.h",
    "tensorflow/c/eager/dlpack.h",
    "tensorflow/c/experimental/filesystem/filesystem_interface.h",
    "tensorflow/c/experimental/grappler/grappler.h",
    "tensorflow/c/experimental/next_pluggable_device/c_api.h",
    "xla/tsl/c/tsl_status.h",
)
# Read for their types alone.
TYPE_HEADERS = (
    "tensorflow/c/experimental/pluggable_profiler/pluggable_profiler.h",
    "external/dlpack/include/dlpack/dlpack.h",
)
FOLLOWED_INCLUDE = re.compile(
    r"tensorflow/c/|/tsl_status\.h|/ctstring(_internal)?\.h|next_pluggable_device/c/"
)
# These are for a plug-in to define; no build of TensorFlow exports them.
PLUGIN_ENTRY = re.compile(r"TF_Init(Plugin|Kernel|Graph|Profiler)|SE_InitPlugin")
OPAQUE_FOREIGN_TYPES = ("PJRT_Buffer", "PJRT_Client", "PJRT_NamedValue")
STANDARD_TYPES = ("bool", "size_t", *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)))
# Some public headers are C++. Each rewrite gives the C that has the same ABI.
CPP_TO_C = (
    (r"namespace tensorflow \{(.*?)\}", r"\1"),
    (r"(?m)^struct (\w+);", r"typedef struct \1 \1;"),
    (r"(?<=\w)& ", "* "),
    (r" = nullptr;|(?<=int version) = \d+;", ";"),
    (r"const void (?=TF)", "void "),
    (r"(?<=\w)\(\);", "(void);"),
    (r"(?ms)^struct (\w+) (\{.*?^\});", r"typedef struct \1 \2 \1;"),
    # cffi has no sizeof. The union is its 24 raw bytes wherever a pointer has 64 bits or fewer.
    (r"(?<=\[)TF_TString_SmallCapacity[^]]*", "23"),
    (r"(?m)^constexpr [^;]*;", ""),
    (r"(?ms)^static inline [^;{]*\{(?:[^\n]*\}$|.*?^\})", ""),
)


@dataclass
class Release:
    """What one target's headers declare, each as C text by name."""

    version: Version
    types: dict[str, str]
    functions: dict[str, c_ast.Decl]


def read_release(version: str, read_header: Callable[[str], str]) -> Release:
    """`read_header` gives the text of a header, or nothing if the target lacks it."""
    seen: set[str] = set()

    def inlined(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        marker = f'\n#line 1 "{name}"\n'
        return marker + re.sub(
            r'(?m)^\s*#\s*include\s*["<]([^">]+).*',
            lambda found: inlined(found[1]) + marker if FOLLOWED_INCLUDE.search(found[1]) else "",
            read_header(name),
        )

    source = "".join(f"typedef struct {name} {name};\n" for name in OPAQUE_FOREIGN_TYPES)
    source += "".join(map(inlined, PUBLIC_HEADERS + TYPE_HEADERS))
    source = re.sub(r"(?m)^#\s*define (TF_CAPI_EXPORT|DLPACK_DLL)\b(.*\\\n)*.*", r"#define \1", source)
    command = ["cpp", "-w", "-undef", "-nostdinc", "-D_WIN32", "-"]  # _WIN32 settles the byte order
    text = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    for pattern, replacement in CPP_TO_C:
        text = re.sub(pattern, replacement, text, flags=re.DOTALL)
    unit = CParser().parse("".join(f"typedef int {name};" for name in STANDARD_TYPES) + "\n" + text)

    release = Release(Version(version), {}, {})
    for node in unit.ext[len(STANDARD_TYPES) :]:
        if isinstance(node, c_ast.Typedef):
            release.types.setdefault(node.name, as_c(node))
        elif _is_public_function(node):
            node.storage = []
            release.functions[node.name] = node
    return release


def render(releases: Sequence[Release]) -> str:
    """The newest form of everything, and each older signature that differs in its arguments."""
    newest_first = sorted(releases, key=lambda release: release.version, reverse=True)
    types: dict[str, str] = {}
    functions: dict[str, list[c_ast.Decl]] = {}
    lines_by_header: dict[str, list[str]] = {header: [] for header in PUBLIC_HEADERS}
    since: dict[str, Version] = {}
    for release in newest_first:
        for name, text in release.types.items():
            types.setdefault(name, text)
        for name, node in release.functions.items():
            forms = functions.setdefault(name, [])
            if not forms:
                forms.append(node)
                lines_by_header[node.coord.file].append(as_c(node))
            elif _arity(node) != _arity(forms[-1]):
                forms.append(node)
                older = f"// before {since[name].major}.{since[name].minor}: {as_c(node)}"
                lines_by_header[forms[0].coord.file].append(older)
            since[name] = release.version
    return "\n".join(_lines(types, lines_by_header)) + "\n"


def write_ffi_module(path: Path) -> None:
    """cffi's out-of-line module: it holds no offsets or sizes, so one file serves every platform."""
    builder = cffi.FFI()
    builder.cdef(declarations.cdef())
    builder.set_source("_ffi", None)
    builder.emit_python_code(str(path))
    path.write_text(f"# ruff: noqa\n# fmt: off\n# mypy: ignore-errors\n{path.read_text()}")


def read_target(spec: str) -> Release:
    with open_target(spec) as (target, files, _):

        def read_header(name: str) -> str:
            member = files.resolve(f"{target.include}/{name}")
            return files.read(member.name).decode() if member else ""

        return read_release(target.upstream_version, read_header)


def main(specs: Sequence[str]) -> None:
    declarations.SOURCE.write_text(render([read_target(spec) for spec in specs or NEWEST_OF_EACH_LINE]))
    write_ffi_module(declarations.SOURCE.with_name("_ffi.py"))


def _lines(types: dict[str, str], lines_by_header: dict[str, list[str]]) -> Iterator[str]:
    yield "// The TensorFlow C API as bare declarations. Generated by `nox -s declarations`; do not edit."
    yield from types.values()
    for header, lines in lines_by_header.items():
        yield f"\n{declarations.HEADER_MARK}{header}"
        yield from lines


def _is_public_function(node: c_ast.Decl) -> bool:
    is_function = isinstance(node.type, c_ast.FuncDecl)
    return is_function and node.coord.file in PUBLIC_HEADERS and not PLUGIN_ENTRY.fullmatch(node.name)


def as_c(node: c_ast.Node) -> str:
    return " ".join(CGenerator().visit(node).split()) + ";"


def _arity(function: c_ast.Decl) -> int:
    return len(function.type.args.params)


if __name__ == "__main__":
    main(sys.argv[1:])
