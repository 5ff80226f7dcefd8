"""Find each packaging fault that has really shipped: on the artifact that has it, and not on a clean one.

    nox -s corpus [-- WORD...]

Words choose faults by their name or check. It downloads about 6 GB, and needs a Linux x86-64 host with
micromamba, a C compiler and qemu-x86_64. Exits 1 if a fault is missed or falsely reported, and 2 if a check
could not run.
"""

import fnmatch
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from tfconform import cache
from tfconform.check import quiet_run
from tfconform.errors import UserError
from tfconform.options import CheckOptions
from tfconform.results import Outcome, Result
from tfconform.runners.preparing import require_tool, run_tool
from tfconform.targets.fetching import local_copy

LINUX, ARM = "manylinux_2_27_x86_64", "manylinux_2_27_aarch64"
WINDOWS, MACOS = "win_amd64", "macosx_12_0_arm64"
CONDA = "conda-forge"
EXPORTED = "audit.headers.declared_functions_are_exported"


class Artifact(NamedTuple):
    requirement: str
    platform: str = LINUX
    renamed_to: str = ""  # a platform tag to give its file

    def __str__(self) -> str:
        return f"{self.requirement} ({self.renamed_to or self.platform})"


class Fault(NamedTuple):
    name: str
    check: str
    evidence: str  # a pattern for `key: message`
    shipped_in: list[Artifact]
    clean: list[Artifact]
    findings: int = 1  # how many have that evidence


def cpu(*versions: str) -> list[Artifact]:
    return [Artifact(f"tensorflow-cpu=={version}") for version in versions]


def full(version: str, *platforms: str) -> list[Artifact]:
    return [Artifact(f"tensorflow=={version}", platform) for platform in platforms or [LINUX]]


def conda(version: str) -> list[Artifact]:
    return [Artifact(f"libtensorflow={version}=cpu*", CONDA)]


# fmt: off
FAULTS = [
    Fault("plug-in functions not exported", EXPORTED, "*c/kernels_experimental.h*",
          cpu("2.19.1", "2.21.0"), cpu("2.22.1"), 14),
    Fault("pluggable device API not exported", EXPORTED, "*next_pluggable_device/c_api.h*",
          cpu("2.21.0", "2.22.1"), cpu("2.16.2"), 20),
    Fault("TSL status not exported", EXPORTED, "TSL_*xla/tsl/c/tsl_status.h*",
          full("2.22.1", WINDOWS), full("2.22.1", LINUX, MACOS), 8),
    Fault("DLPack not exported", EXPORTED, "*eager/dlpack.h*",
          conda("2.18.0"), cpu("2.22.1"), 3),
    Fault("ops.h is not C", "audit.headers.compile_alone[c]", "*c/ops.h:96:*",
          cpu("2.22.1"), conda("2.18.0")),
    Fault("eager header is not C", "audit.headers.compile_alone[c]", "*eager/c_api_experimental.h:515:*",
          cpu("2.22.1"), []),
    Fault("internal header is missing", "audit.development.internal_c_includes_resolve",
          "*c/tensor_interface.h* includes tensorflow/core/framework/types.pb.h*",
          conda("2.19.1"), cpu("2.19.1")),
    Fault("LLVM headers are missing", "audit.development.custom_op_includes_resolve", "llvm/: *",
          cpu("2.19.1"), cpu("2.16.2")),
    Fault("CUDA libraries out of reach", "audit.cuda.libraries_are_reachable", "*",
          full("2.16.1"), full("2.22.1"), 7),
    Fault("executable stack", "audit.binaries.no_executable_stack", "*",
          conda("2.19.1"), conda("2.18.0")),
    Fault("wrong platform tag", "audit.binaries.symbol_versions_fit_tag", "GLIBC: * needs GLIBC_2.27 for *",
          [Artifact("tensorflow==2.22.1", ARM, "manylinux2014_aarch64")], full("2.22.1", ARM)),
    Fault("requirement cannot be met", "audit.index.requirements_can_be_met", "tensorrt-libs: *==8.6.1*",
          full("2.15.0"), full("2.16.1")),
    Fault("metadata differs by platform", "audit.index.release_declares_the_same_dependencies", "*",
          full("2.15.0"), full("2.22.1")),
    Fault("wheel with no code", "audit.files.holds_code", "*tensorflow-intel*",
          full("2.15.1", WINDOWS), full("2.22.1", WINDOWS)),
    Fault("path too long", "audit.names.path_length", "*163 characters, which leaves 95*",
          full("2.22.1", WINDOWS), full("2.22.1", MACOS)),
    Fault("undeclared DLL", "audit.linking.needed_libraries_are_found", "VCRUNTIME140_THREADS.dll: *",
          full("2.22.1", WINDOWS), full("2.22.1")),
    Fault("leaked LLVM symbols", "audit.binaries.no_leaked_symbols", "LLVM: *107,905 by *framework*",
          full("2.22.1"), full("2.22.1", WINDOWS)),
    Fault("leaked protobuf symbols", "audit.binaries.no_leaked_symbols", "protobuf: *5,902 by *framework*",
          full("2.22.1"), conda("2.19.1")),
    Fault("leaked TLS symbols", "audit.binaries.no_leaked_symbols", "TLS: *framework*",
          full("2.22.1"), conda("2.19.1")),
    Fault("crash beside triton", "python.neighbours.imports_beside[triton]", "tensorflow then triton: *",
          cpu("2.21.0"), cpu("2.22.1")),
    Fault("registered twice", "python.import.logs_no_errors", "cuda_*.cc: *",
          full("2.15.0"), full("2.16.1"), 3),
    Fault("unstated CPU level", "python.cpu.level_is_stated", "AVX: *",
          cpu("2.22.1"), conda("2.18.0")),
    Fault("no __dlpack__", "python.dlpack.protocol", "protocol: *",
          cpu("2.19.1"), cpu("2.22.1")),
]
# fmt: on


@contextmanager
def fetched(artifact: Artifact) -> Iterator[Path]:
    if artifact.platform == CONDA:
        yield _conda_prefix(artifact.requirement)
        return
    with local_copy(artifact.requirement, artifact.platform, "3.11") as path, cache.scratch() as scratch:
        renamed = scratch / f"{path.name.rpartition('-')[0]}-{artifact.renamed_to}.whl"
        yield shutil.copyfile(path, renamed) if artifact.renamed_to else path


def _conda_prefix(requirement: str) -> Path:
    root = cache.folder("downloads", "conda")
    prefix = root / cache.key_of(requirement)
    if not any(prefix.glob("conda-meta/libtensorflow-*")):
        micromamba = require_tool(["micromamba"], "see mamba.readthedocs.io")
        options = ["-yq", "--override-channels", "-c", CONDA, "-r", str(root), "-p", str(prefix)]
        run_tool([micromamba, "create", *options, requirement], {}, "Let micromamba reach conda-forge.")
    return prefix


def verdict(fault: Fault, artifact: Artifact, result: Result) -> tuple[int, str]:
    """The exit status that it calls for, and why."""
    if result.outcome in (Outcome.NOT_RUN, Outcome.SKIPPED):
        return 2, f"NOT RUN ({result.message})"
    described = (f"{finding.key}: {finding.message}" for finding in result.findings)
    count = sum(fnmatch.fnmatchcase(text, fault.evidence) for text in described)
    if artifact in fault.clean:
        return (1, "FALSE ALARM") if count else (0, "clean")
    return (
        (0, "found") if count == fault.findings else (1, f"MISSED ({count} findings, not {fault.findings})")
    )


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
def main(words: tuple[str, ...]) -> None:
    by_artifact = defaultdict(list)
    for fault in FAULTS:
        if not words or any(word.lower() in f"{fault.name} {fault.check}".lower() for word in words):
            for artifact in fault.shipped_in + fault.clean:
                by_artifact[artifact].append(fault)
    if not by_artifact:
        raise click.UsageError(f"No fault matches. They are: {', '.join(fault.name for fault in FAULTS)}.")
    statuses = set()
    for artifact, faults in by_artifact.items():
        checks = tuple(dict.fromkeys(fault.check for fault in faults))
        try:
            with fetched(artifact) as path:
                results = {each.id: each for each in quiet_run(str(path), CheckOptions(ids=checks)).results}
        except UserError as error:
            results = {check: Result(check, "", Outcome.NOT_RUN, str(error)) for check in checks}
        for fault in faults:
            status, text = verdict(fault, artifact, results[fault.check])
            statuses.add(status)
            click.echo(f"{artifact!s:50} {fault.name:35} {text}")
    sys.exit(1 if 1 in statuses else max(statuses))


if __name__ == "__main__":
    main()
