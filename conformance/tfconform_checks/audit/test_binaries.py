"""Each binary on its own: what it is, what it is for, and what it exports."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tfconform.binaries import Binary, manylinux
from tfconform.binaries.elf import Elf, VersionNeed
from tfconform.binaries.macho import MachO
from tfconform.binaries.manylinux import Number, dotted
from tfconform.facts.contents import Binaries
from tfconform.facts.distribution import conda_dependencies
from tfconform.facts.linking import Linking
from tfconform.platforms import Platform
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree
from tfconform.worker.checking import Findings, Record
from tfconform_checks.audit.reporting import MIB, add_for_files, some, stable

WORDS_IN_ARCHIVE_NAMES = {
    "os": {"linux": "linux", "darwin": "macos", "macos": "macos", "osx": "macos", "windows": "windows"},
    "arch": {"x86_64": "x86_64", "amd64": "x86_64", "arm64": "arm64", "aarch64": "arm64"},
}
TENSORFLOW_LIBRARY = re.compile(r"(lib)?tensorflow(_cc|_framework)?\.")
EXTENSION_MODULE = re.compile(r"_?pywrap_\w+\.(.*\.)?so$|.*\.pyd$")
# For each project: its own libraries, the prefixes of its C names, and its C++ namespace as mangled.
THIRD_PARTY = {
    "LLVM": (("libLLVM",), ("LLVM",), "4llvm"),
    "protobuf": (("libprotobuf",), (), "6google8protobuf"),
    "TLS": (("libssl", "libcrypto"), ("SSL_", "EVP_", "X509_"), "4bssl"),
}
# Code that only uses a C++ library exports some instances of its templates; a private copy, thousands.
FEWEST_LEAKED_CXX_SYMBOLS = 200


def test_are_readable(native_files: Binaries, findings: Findings, record: Record) -> None:
    """Every binary is whole, and every file named as a library is one.

    Why: the loader refuses it, with an error such as "invalid ELF header" or "file too short".

    Fix: look for a full disk, a failed strip or patchelf, or a link that was packed as a text file.
    """
    record.fact("Binaries", len(native_files.readable) + len(native_files.unreadable))
    add_for_files(findings, native_files.unreadable, "cannot be read as binaries")


def test_platform_matches_name(target: Target, binaries: dict[str, Binary], findings: Findings) -> None:
    """Every binary is for the operating system and the architecture that the package's name gives.

    Why: the package installs on a machine where it cannot load.

    Fix: correct the name, or look for files of another build in the output folder.
    """
    for claim, expected in _claimed_platforms(target).items():
        wrong = defaultdict(list)
        for name, binary in binaries.items():
            if binary.platform.os != expected.os or expected.arch not in binary.architectures:
                wrong[binary.platform].append(name)
        for platform, names in wrong.items():
            findings.add(str(platform), f"{some(names)}: built for {platform}, but {claim} means {expected}")


def test_symbol_versions_fit_tag(
    target: Target, files: Tree, binaries: dict[str, Binary], findings: Findings, record: Record
) -> None:
    """No binary needs a newer glibc or libstdc++ than the wheel's tag, or the conda package, promises.

    Why: it installs on an older Linux, and fails there with "version GLIBC_x.y not found".

    Fix: build against an older sysroot, or give the wheel the tag that it earns.
    """
    needs: dict[str, list[tuple[Number, str, Elf, VersionNeed]]] = defaultdict(list)
    for name, binary in binaries.items():
        if isinstance(binary, Elf):
            for need in binary.version_needs:
                if manylinux.is_system_library(need.library):
                    family, version = manylinux.split_version(need.version)
                    needs[family].append((version, name, binary, need))
    if not needs:
        pytest.skip("no binary needs a versioned symbol of a Linux system library")
    newest = {family: max(each, key=lambda need: need[0]) for family, each in sorted(needs.items())}
    earned = manylinux.lowest_glibc((need.version for *_, need in newest.values()), target.platform.arch)
    earned_tag = f"manylinux_{earned[0]}_{earned[1]}_{target.platform.tag.partition('_')[2]}"
    highest = {family: dotted(version) for family, (version, *_) in newest.items() if version}
    record.fact("Symbol versions needed", highest)
    record.fact("Oldest tag that fits", earned_tag)
    record.inventory("glibc", highest)
    for claim, limits in _promised_versions(target, files).items():
        for family, (version, name, binary, need) in newest.items():
            if version > (limit := limits.get(family, version)):
                others = {other for needed, other, *_ in needs[family] if needed > limit} - {name}
                symbols = some(binary.symbols_needing(need)) or need.library
                allows = f"{family}_{dotted(limit)} at most" if limit else "no glibc"
                findings.add(
                    family,
                    f"{name} needs {need.version} for {symbols}, but "
                    f"{claim} allows {allows}. {len(others)} more files go over; it fits {earned_tag}",
                )


def test_macos_minimum_fits_tag(
    target: Target, files: Tree, binaries: dict[str, Binary], findings: Findings, record: Record
) -> None:
    """No binary needs a newer macOS than the wheel's tag, or the conda package, promises.

    Why: it installs on an older macOS, and fails there with "Symbol not found".

    Fix: build with `--macos_minimum_os` and MACOSX_DEPLOYMENT_TARGET at the tag's version.
    """
    minimums = {
        name: minimum
        for name, each in binaries.items()
        if isinstance(each, MachO) and (minimum := each.minimum_macos)
    }
    if not minimums:
        pytest.skip("there is no macOS binary")
    highest = dotted(max(minimums.values()))
    record.fact("macOS needed", highest)
    record.inventory("glibc", {"macOS": highest})
    for claim in [*target.platform_tag.split("."), *conda_dependencies(target, files)]:
        if match := re.match(r"(?:macosx_|__osx >=)(\d+)[._](\d+)", claim):
            promised = (int(match[1]), int(match[2]))
            if target.platform.arch == "arm64":
                promised = max(promised, (11, 0))  # the first for that processor
            if over := sorted(
                (name for name in minimums if minimums[name] > promised), key=minimums.__getitem__
            ):
                findings.add(
                    "macOS",
                    f"{some(reversed(over))}: built for macOS {highest} and later, "
                    f"but {claim} promises {dotted(promised)}",
                )


def test_no_executable_stack(binaries: dict[str, Binary], findings: Findings) -> None:
    """No binary asks for an executable stack.

    Why: glibc 2.41 and later refuse to `dlopen` it, and so does SELinux.

    Fix: link with `-Wl,-z,noexecstack`. The usual cause is an assembly file with no .note.GNU-stack.
    """
    faults = {
        name: "it asks for an executable stack (GNU_STACK must be RW, and not RWE or absent)"
        for name, binary in binaries.items()
        if binary.executable_stack
    }
    add_for_files(findings, faults, "ask for an executable stack")


def test_no_stub_libraries(binaries: dict[str, Binary], linking: Linking, findings: Findings) -> None:
    """A file named as one of TensorFlow's libraries or native modules holds the code that its name promises.

    Why: a program that links against a stub gets undefined symbols, and a stub module cannot be imported.

    Fix: ship the real library under that name, or leave the stub out.
    """
    faults = {}
    for name, binary in binaries.items():
        filename = posixpath.basename(name)
        if TENSORFLOW_LIBRARY.match(filename) and binary.is_library and binary.content.size < MIB:
            # On Linux and macOS a look-up goes on into the dependencies, so a thin library can be honest.
            passes_on = binary.format != "pe" and any(linking.locate(name, each) for each in binary.needed)
            if not passes_on and not binary.c_api_symbols():
                faults[name] = f"it is a stub of {binary.content.size:,} bytes, with no function of the C API"
        elif EXTENSION_MODULE.match(filename):
            initialiser = f"PyInit_{filename.partition('.')[0]}"
            if binary.exports.address_of(initialiser) is None:
                faults[name] = f"it does not export {initialiser}, so Python cannot import it"
    add_for_files(findings, faults, "are stubs")


def test_no_leaked_symbols(
    binaries: dict[str, Binary], linking: Linking, findings: Findings, record: Record
) -> None:
    """No library exports the symbols of the LLVM, protobuf or TLS code that is linked into it.

    Why: they are mixed up with another copy in the same process, as in triton, pyarrow or Python's ssl,
    and the process crashes.

    Fix: hide them with a linker version script or `-fvisibility=hidden`.
    """
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for name, binary in binaries.items():
        linked = [posixpath.basename(each) for each in (name, *binary.needed)]
        for project, (libraries, c_prefixes, namespace) in THIRD_PARTY.items():
            # Windows binds each import to one DLL; and there is no private copy where the real one is shared.
            if binary.format == "pe" or any(each.startswith(libraries) for each in linked):
                continue
            in_c = len(binary.exports.starting_with(c_prefixes))
            in_cxx = len(binary.exports.starting_with([f"_ZN{namespace}", f"_ZNK{namespace}"]))
            if in_c or in_cxx >= FEWEST_LEAKED_CXX_SYMBOLS:
                # Builds divide the code between the C API's libraries in different ways.
                is_core = name in linking.c_api or TENSORFLOW_LIBRARY.match(posixpath.basename(name))
                key = project if is_core else f"{project} in {stable(posixpath.basename(name))}"
                counts[key][name] = in_c + in_cxx
    for key, by_library in counts.items():
        listed = ", ".join(f"{count:,} by {name}" for name, count in by_library.items())
        findings.add(key, f"{key.partition(' ')[0]} symbols are exported, and must be hidden: {listed}")
    record.fact("Leaked symbols", {key: sum(by_library.values()) for key, by_library in counts.items()})


def _claimed_platforms(target: Target) -> dict[str, Platform]:
    """By what makes the claim. Where the name makes none, all binaries must match the entry library."""
    if target.kind in ("wheel", "venv"):
        tagged = {
            tag: platform for tag in target.platform_tag.split(".") if (platform := Platform.from_tag(tag))
        }
        return {
            f"the tag {tag}" + (f" ({arch})" if arch != platform.arch else ""): Platform(platform.os, arch)
            for tag, platform in tagged.items()
            for arch in (("x86_64", "arm64") if platform.arch == "universal2" else (platform.arch,))
        }
    filename = Path(target.location).name if target.kind == "archive" else ""
    named = {
        part: meaning
        for part, words in WORDS_IN_ARCHIVE_NAMES.items()
        for word, meaning in words.items()
        if re.search(rf"(?<![a-z]){word}(?![a-z])", filename.lower())
    }
    return {f"the name {filename}" if named else target.entry: target.platform._replace(**named)}


def _promised_versions(target: Target, files: Tree) -> dict[str, dict[str, Number]]:
    """By what makes the promise: the newest symbol versions that it allows."""
    promises: dict[str, dict[str, Number]] = {}
    for tag in sorted(target.platform_tag.split("."), key=lambda tag: manylinux.promised_glibc(tag) or ()):
        if glibc := manylinux.promised_glibc(tag):
            return {f"the tag {tag}": manylinux.limits(glibc, target.platform.arch)}
        if tag.startswith("musllinux"):
            return {f"the tag {tag}": {"GLIBC": ()}}
    for dependency in conda_dependencies(target, files):
        if match := re.match(r"__glibc >=([\d.]+)", dependency):
            promises = {f"its dependency {dependency}": {"GLIBC": manylinux.number(match[1])}}
    return promises
