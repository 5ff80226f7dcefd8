"""What a loaded library lacks, and how a check that needs it is skipped."""

import re
from functools import cache
from typing import NoReturn

import pytest

from tfconform.binding import Api, inventory, registry
from tfconform.targets.model import Target
from tfconform.worker.checking import blocked_by
from tfconform_checks import release_lines

FUNCTIONS_CHECK = "capi.library.has_its_functions"
KERNELS_CHECK = "capi.library.has_its_kernels"
_NO_KERNEL = re.compile(
    r"(?:No OpKernel was registered to support Op|No registered|Op type not registered) '(\w+)'"
    r"|Could not find device for node: \S+ \S+ = (\w+)"
)


def skip_for_function(api: Api, target: Target, name: str) -> NoReturn:
    if name in release_lines.expected_functions(target, api.exported):
        blocked_by(FUNCTIONS_CHECK, f"the library does not export {name}")
    pytest.skip(f"official builds of this release and kind do not have {name} either")


def skip_if_for_a_kernel(api: Api, target: Target, message: str) -> None:
    """Skip if an error is only the symptom of a kernel that the build should have, and lacks."""
    if found := _NO_KERNEL.search(message):
        op = found[1] or found[2]
        if _lacks_a_kernel(api, target, op):
            blocked_by(KERNELS_CHECK, f"the library lacks a CPU kernel of {op}")


@cache
def _lacks_a_kernel(api: Api, target: Target, op: str) -> bool:
    return op in missing_kernels(target, inventory.describe_kernels(registry.kernels_for(api, op)))


def missing_kernels(target: Target, kernels: inventory.Kernels) -> dict[str, list[str]]:
    """By op: each `T=dtype` that the target should have and `kernels` lacks. Empty if it has no kernel."""
    present = release_lines.kernel_names(kernels)
    missing: dict[str, list[str]] = {}
    for name in sorted(release_lines.expected_kernels(target) - present):
        op, _, constraint = name.partition(" ")
        if op not in present:
            missing[op] = []
        elif {} not in kernels[op]["CPU"]:  # a kernel with no constraint serves every dtype
            missing.setdefault(op, []).append(constraint)
    return missing
