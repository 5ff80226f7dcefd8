"""The public C headers, against the files beside them, the compilers, the library and the binding."""

import os
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tfconform.binaries import Binary
from tfconform.binding import declarations
from tfconform.facts.compiler import Compiler, Language
from tfconform.facts.contents import Binaries
from tfconform.facts.linking import Linking
from tfconform.facts.shipped_headers import ShippedHeaders
from tfconform.headers import Declarations, parse_declarations
from tfconform.targets.layout import is_tensorflow_library
from tfconform.targets.model import Library, Target
from tfconform.worker.checking import Findings, Record, blocked_by
from tfconform_checks import release_lines
from tfconform_checks.audit.reporting import add_missing_includes, some

CXX_BY_DESIGN = "tensorflow/c/eager/dlpack.h"
IN_EVERY_PACKAGE = ("tensorflow/c/c_api.h", "tensorflow/c/eager/c_api.h")
FOR_PLUG_INS_TO_DEFINE = re.compile(r"(TF|SE)_Init(Plugin|Kernel|Graph|Profiler)")
# The binding simplifies TF_TString's unions, and the file-system table has an ABI number of its own.
STRUCTS_NOT_COMPARED = re.compile(r"TF_TString\w*|TF_FilesystemOps")


@pytest.fixture
def exported(
    target: Target, entry: Binary, library: Library, native_files: Binaries, linking: Linking
) -> dict[str, str]:
    """Skips the check if a whole library of the C API is absent or damaged, which is one cause."""
    for needed in filter(is_tensorflow_library, entry.needed):
        located = linking.locate(linking.entry, needed)
        if located in native_files.unreadable:
            blocked_by("audit.binaries.are_readable", f"{located} cannot be read")
        if located is None and len(library.files) == 1:
            if target.kind == "conda" and not linking.is_installed:
                pytest.skip(f"part of the C API is in {needed}, which another package supplies")
            blocked_by("audit.linking.needed_libraries_are_found", f"{needed} is not found")
    return library.symbols


@pytest.fixture(scope="session")
def binding(target: Target) -> Declarations:
    """What the project's own binding declares for this release."""
    code = defaultdict(str, {"": re.sub("//.*", "", declarations.types())})
    for function in declarations.functions(target.upstream_version).values():
        code[function.header] += function.prototype
    return parse_declarations(code, {})


def test_are_shipped(
    target: Target,
    shipped_headers: ShippedHeaders | None,
    exported: dict[str, str],
    binding: Declarations,
    findings: Findings,
) -> None:
    """The package has its public C headers, and they declare the functions that it exports.

    Why: programs and plug-ins cannot be compiled against it.

    Fix: add the header to the list that the packaging step copies, or look for a failed copy.
    """
    if shipped_headers is None:
        if target.kind not in ("wheel", "venv", "archive"):
            pytest.skip("the target has no headers, and need not")
        findings.add("include/", "there is no include folder with tensorflow/c in it")
        return
    closure = shipped_headers.closure
    reported_elsewhere = {include.name for include in closure.missing} | set(closure.malformed)
    undeclared = defaultdict(list)
    for name, function in binding.functions.items():
        if name in exported and name not in shipped_headers.declarations.functions:
            undeclared[function.header].append(name)
    for header, names in undeclared.items():
        # The unified API is exported although its header is not a public one.
        if header in reported_elsewhere or "unified" in header or not header.startswith("tensorflow/c/"):
            continue
        if header in shipped_headers.names:
            findings.add(header, f"{header} does not declare {some(names)}, which the library exports")
        elif header in IN_EVERY_PACKAGE or target.kind in ("wheel", "venv"):
            findings.add(header, f"{header} is missing, though the library exports {some(names)}")


def test_includes_resolve(headers: ShippedHeaders, findings: Findings, record: Record) -> None:
    """Every include of the public C headers leads to a whole header in the package.

    Why: no program that includes them compiles.

    Fix: add the missing header to the list that the packaging step copies.
    """
    record.fact("Public C headers", len(headers.public))
    add_missing_includes(findings, headers, headers.closure)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_compile_alone(language: Language, headers: ShippedHeaders, findings: Findings) -> None:
    """Each public C header compiles on its own, as C and as C++.

    Why: bindings and plug-ins that are written in that language cannot include it.

    Fix: include what the header uses, and keep C++ syntax inside `#ifdef __cplusplus`.
    """
    compiler = Compiler.find(language)
    if compiler is None:
        pytest.skip(f"this machine has no {language.upper()} compiler")
    closure = headers.closure
    broken = {include.header for include in closure.missing} | set(closure.malformed)
    chosen = [
        header
        for header in headers.public
        if broken.isdisjoint(closure.reached_from(header)) and (header, language) != (CXX_BY_DESIGN, "c")
    ]
    if broken and not chosen:
        blocked_by("audit.headers.includes_resolve", "every header reaches a missing or damaged one")
    # Headers that only a C compiler reaches are not in the closure.
    include = headers.on_disk({*closure.code, *(name for name in headers.names if "/c/" in name)})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        errors = list(pool.map(partial(compiler.check, include=include), chosen))
    for header, error in zip(chosen, errors, strict=True):
        if error:
            culprit = error.file if error.file in headers.names else header
            findings.add(culprit, f"{header} does not compile as {language.upper()}: {error.text}")


def test_declared_functions_are_exported(
    target: Target,
    shipped_headers: ShippedHeaders | None,
    exported: dict[str, str],
    findings: Findings,
    record: Record,
) -> None:
    """The library exports every function that its public headers declare, or that its release line has.

    Why: a program that calls one does not link, and a plug-in that does fails to load.

    Fix: link the function's source into the library with `alwayslink`, and let the version script or
    the .def file export it.
    """
    record.inventory("exports", sorted(exported))
    record.fact("C API functions exported", len(exported))
    declared = shipped_headers.declarations.functions if shipped_headers else {}
    for name, function in declared.items():
        if name not in exported and not FOR_PLUG_INS_TO_DEFINE.fullmatch(name):
            findings.add(
                name, f"declared in {function.header}, but not exported by {target.entry} or its dependencies"
            )
    for name in sorted(
        release_lines.expected_functions(target, exported) - exported.keys() - declared.keys()
    ):
        findings.add(
            name, f"official builds of {target.upstream_version} export it, but {target.entry} does not"
        )


def test_agree_with_binding(
    headers: ShippedHeaders, binding: Declarations, findings: Findings, record: Record
) -> None:
    """Signatures, enum values and struct fields are those of the official release. Additions are allowed.

    Why: bindings and plug-ins that were built for the official ABI pass wrong arguments, with no error.

    Fix: keep existing declarations as they are, and add new functions, values and fields at the end.
    """
    own = headers.declarations
    _record_declarations(own, record)
    if headers.closure.missing or headers.closure.malformed:
        blocked_by("audit.headers.includes_resolve", "some types are in a missing or damaged header")
    for name in own.functions.keys() & binding.functions.keys():
        (header, seen), required = own.functions[name], binding.functions[name].type
        if seen.abi(own.typedefs) != required.abi(binding.typedefs):
            findings.add(name, f"{header} declares {seen}; the official declaration is {required}")
    official = {member: value for members in binding.enums.values() for member, value in members.items()}
    for enum, members in own.enums.items():
        wrong = [
            member
            for member, value in members.items()
            if value is not None and value != official.get(member, value)
        ]
        if wrong:
            details = (f"{member} is {members[member]}, not {official[member]}" for member in wrong)
            findings.add(enum, f"{some(details)}; the values must be the official ones")
    for name in own.structs.keys() & binding.structs.keys():
        pairs = zip(own.structs[name].items(), binding.structs[name].items(), strict=False)
        for (field, seen), (official_field, required) in pairs:
            is_moved = field != official_field and field in binding.structs[name]
            if not STRUCTS_NOT_COMPARED.fullmatch(name) and (
                is_moved or seen.abi(own.typedefs) != required.abi(binding.typedefs)
            ):
                findings.add(
                    name, f"it has {seen} {field} where the official one has {required} {official_field}"
                )
                break


def _record_declarations(own: Declarations, record: Record) -> None:
    functions = {
        name: {"header": header, "signature": str(declared)}
        for name, (header, declared) in own.functions.items()
        if not FOR_PLUG_INS_TO_DEFINE.fullmatch(name)
    }
    structs = {
        name: [[field, str(each)] for field, each in fields.items()] for name, fields in own.structs.items()
    }
    record.inventory("declarations", functions)
    record.inventory("enums", own.enums)
    record.inventory("structs", structs)
    record.inventory("typedefs", {name: str(meaning) for name, meaning in own.typedefs.items()})
