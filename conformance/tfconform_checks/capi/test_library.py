"""The library loads cleanly, is the version that it claims, and lacks nothing."""

import re

import pytest

from tfconform.binding import Api, declarations, inventory, registry
from tfconform.options import CheckOptions
from tfconform.targets.model import Target
from tfconform.versions import base_version
from tfconform.worker.checking import Findings, Record
from tfconform_checks import absences, release_lines
from tfconform_checks.capi.coverage import record_scope

# Abseil writes `E0000 00:00:17.9 123 file.cc:86] text`; TSL, `2024-01-01 10:00:00.0: E file.cc:86] text`.
_LOGGED_ERROR = re.compile(
    r"^(?:[EF]\d{4} [\d:.]+ +\d+|[\d-]+ [\d:.]+: [EF]) (?:\S*[/\\])?(\S+):\d+\] .*", re.M
)


def official(target: Target) -> str:
    return f"official {target.upstream_version} builds"


@pytest.mark.reports_load
@pytest.mark.upstream("c_api_test.Version")
def test_loads(api: Api, record: Record) -> None:
    """The library loads, and TF_Version gives a version.

    Why: no program that uses the C API can start otherwise.

    Fix: the finding holds the loader's own message. A missing dependency or symbol shows in the audit too.
    """
    api.require("TF_Version")
    record.fact("TF_Version", api.version)
    record_scope(api, record)
    assert base_version(api.version), f"TF_Version gives {api.version!r}; it must start with X.Y.Z"
    assert api.TF_Version() == api.TF_Version(), "TF_Version gives a new string each time; it must be static"


def test_version_agrees_with_the_package(
    api: Api, target: Target, options: CheckOptions, findings: Findings
) -> None:
    """TF_Version gives the version that the package states, apart from any suffix.

    Why: a stale library in a new package misleads every program that asks which features it has.

    Fix: rebuild the library with the package. A fork that numbers its releases on purpose unlike the
    TensorFlow inside them can say which that is with --upstream-version.
    """
    api.require("TF_Version")
    stated, reported = base_version(target.version), base_version(api.version)
    if target.kind == "library":
        pytest.skip("a single library states no other version")
    if stated.partition(".")[0] != reported.partition(".")[0]:
        pytest.skip(f"the package's version, {target.version or 'none'}, is not a TensorFlow version")
    if reported not in (stated, base_version(options.upstream_version)):
        findings.add("TF_Version", f"TF_Version gives {api.version}; the package is {target.version}")


def test_logs_no_error_while_loading(load_log: str, api: Api, findings: Findings) -> None:
    """Loading the library logs no error.

    Why: every program that links it prints the error, which usually means that something is linked twice.

    Fix: find the registration that the line names, and link its object into one library only.
    """
    for line in _LOGGED_ERROR.finditer(load_log):
        findings.add(line[1], f"loading logged: {line[0].strip()}")


def test_has_its_functions(api: Api, target: Target, findings: Findings) -> None:
    """The library exports every C function that official builds of its release line do.

    Why: a program or plug-in that uses a missing one fails to link or to load.

    Fix: check the linker's version script or export list, and that the function's library is linked whole.
    """
    expected = release_lines.expected_functions(target, api.exported)
    if not expected:
        pytest.skip(f"nothing is recorded for version {target.upstream_version or 'unknown'}")
    declared = declarations.functions()
    for name in sorted(expected - api.exported):
        findings.add(name, f"{name} of {declared[name].header} is not exported; {official(target)} have it")


@pytest.mark.upstream("c_api_test.GetAllOpList")
def test_has_its_kernels(api: Api, target: Target, findings: Findings, record: Record) -> None:
    """Every public op has the CPU kernels that official builds of its release line have.

    Why: a model that uses a missing one fails only when it reaches that op.

    Fix: look for selective registration, or for a kernel library that was linked without `alwayslink`.
    """
    ops = registry.op_defs(api)
    kernels = inventory.describe_kernels(registry.all_kernels(api))
    record.cover("ops.registered", ops)
    record.inventory("ops", inventory.describe_ops(ops))
    record.inventory("kernels", kernels)
    expected = release_lines.expected_kernels(target)
    if not expected:
        pytest.skip(f"nothing is recorded for version {target.upstream_version or 'unknown'}")
    for op, constraints in absences.missing_kernels(target, kernels).items():
        lacking = f"no CPU kernel for {', '.join(constraints)}" if constraints else "no CPU kernel"
        findings.add(op, f"{op} has {lacking}; {official(target)} have one")
    for op in sorted({name.partition(" ")[0] for name in expected} - ops.keys()):
        findings.add(op, f"{op} is not registered; {official(target)} have it")
