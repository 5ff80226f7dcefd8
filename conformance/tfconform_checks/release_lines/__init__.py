"""Which C functions and CPU kernels a target should have, going by the official builds of its release line.

Reads only recorded data, so it serves targets of any platform. `nox -s release-lines` records it.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from tfconform.binding import declarations
from tfconform.targets.model import Target
from tfconform_checks.release_lines import store
from tfconform_checks.release_lines.store import Build, Part

REFERENCE = ("linux", "x86_64", "wheel")
# These are private, or come and go with build options (oneDNN, XLA, TPU, TensorRT, NCCL).
_OPTIONAL_OP = re.compile(
    r"^_|Xla|XLA|XRT|TPU|TRT|Nccl|Mkl|Ifrt|Tfrt|SparseCore|Infeed|Outfeed"
    r"|^Quantized(Conv2D|DepthwiseConv2D|MatMulWithBias|ConcatV2)|PerChannel$"
)
_ONLY_WITH_ONEDNN = {"L2Loss T=bfloat16", "QuantizedAvgPool T=qint8", "QuantizedMaxPool T=qint8"}


def expected_functions(target: Target, exported: Collection[str] = ()) -> frozenset[str]:
    """Empty if the target's version is unknown, or older than any record.

    A C package may leave out a whole header that wheels have. If `exported` shows a part of one, all is due.
    """
    due = _expected("functions", target)
    optional = _expected("functions", replace(target, kind="wheel")) - due
    declared = declarations.functions()
    begun = {declared[name].header for name in optional if name in exported}
    return due | {name for name in optional if declared[name].header in begun}


def expected_kernels(target: Target) -> frozenset[str]:
    """In the form that `kernel_names` gives."""
    return _expected("kernels", target) - _ONLY_WITH_ONEDNN


def kernel_names(kernels: Mapping[str, Any]) -> frozenset[str]:
    """From an inventory: `Op` for each op with a CPU kernel, and `Op T=dtype` for each dtype of one."""
    names = set()
    for op, by_device in kernels.items():
        if "CPU" in by_device and not _OPTIONAL_OP.search(op):
            names.add(op)
            for kernel in by_device["CPU"]:
                names.update(f"{op} {attr}={dtype}" for attr, dtypes in kernel.items() for dtype in dtypes)
    return frozenset(names)


def build_of(target: Target) -> Build:
    """Anything not known to be a wheel is held to the C package, which has less."""
    package = "wheel" if target.kind in ("wheel", "venv") else "libtensorflow"
    return Build(target.upstream_version, target.platform.os, target.platform.arch, package)


def _expected(part: Part, target: Target) -> frozenset[str]:
    is_prerelease = re.search(r"dev|rc", f"{target.version} {target.tf_version}") is not None
    return expected(part, build_of(target), is_prerelease) if target.upstream_version else frozenset()


@cache
def expected(part: Part, build: Build, is_prerelease: bool) -> frozenset[str]:
    return derive(store.load(part), build, is_prerelease)


def derive(recorded: Mapping[Build, frozenset[str]], build: Build, is_prerelease: bool) -> frozenset[str]:
    """What was recorded for this very wheel; or else only what every comparable record vouches for."""
    # Any library may be a wheel's own, repacked, so a C package's record alone does not bind it.
    if build in recorded and build.package == "wheel" and not is_prerelease:
        return recorded[build]
    references = sorted(
        (each for each in recorded if each.flavour == REFERENCE), key=lambda each: each.release
    )
    earlier = [each for each in references if each.release < build.release]
    if not earlier and build.line not in {each.line for each in references}:
        return frozenset()
    # An unreleased or unrecorded version lies between two records, and may have either's gaps.
    nearest = [each for each in references if each.release >= build.release][:1]
    if is_prerelease or not nearest or nearest[0].release != build.release:
        nearest += earlier[-1:] if nearest else earlier[-2:]
    names = frozenset.intersection(*(recorded[each] for each in nearest))
    for other in _comparable(recorded, build):
        reference = Build(other.version, *REFERENCE)
        names -= recorded.get(reference, frozenset()) - recorded[other]
    return names


def _comparable(recorded: Iterable[Build], build: Build) -> set[Build]:
    """The builds that differ from the reference as this one does; all that differ, if it is of a new sort."""
    others = {each for each in recorded if each.flavour != REFERENCE}
    found: set[Build] = set()
    for index, trait in enumerate(build.flavour):
        if trait != REFERENCE[index]:
            alike = {each for each in others if each.flavour[index] == trait}
            # A macOS build is no guide to Linux on the same processor, while there is a better one.
            found |= {each for each in alike if each.os == build.os} or alike or others
    return found
