"""A CUDA build, judged with no GPU."""

import fnmatch
import posixpath
import re
from collections import Counter
from typing import Any

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfconform.binaries import Binary, search_folders
from tfconform.binaries.system_libraries import CUDA_DRIVER
from tfconform.facts.distribution import Distribution, extras_of
from tfconform.facts.linking import Linking
from tfconform.facts.shipped_headers import ShippedHeaders
from tfconform.options import CheckOptions
from tfconform.worker.checking import Findings, Record
from tfconform_checks.audit.reporting import some

EXTRA = "and-cuda"
CONFIG_HEADER = "third_party/gpus/cuda/cuda_config.h"
# What TensorFlow opens by name, with the macro that gives the version in that name. The extra's other
# packages are tools, or are opened by these.
OPENED = {
    "cublas": "TF_CUBLAS_VERSION",
    "cuda-cupti": "TF_CUPTI_VERSION",
    "cuda-runtime": "TF_CUDART_VERSION",
    "cudnn": "TF_CUDNN_VERSION",
    "cufft": "TF_CUFFT_VERSION",
    "cusolver": "TF_CUSOLVER_VERSION",
    "cusparse": "TF_CUSPARSE_VERSION",
    "nccl": "",
}
NVIDIA_PACKAGE = re.compile(r"nvidia-(?P<library>.+?)(?:-cu\d+)?")
ARCHITECTURE = re.compile(r"(sm_|compute_)?(\d{1,3}(?:\.\d)?)")  # also 8.6, and cuda_config.h's 86


@pytest.fixture
def cuda_config(shipped_headers: ShippedHeaders | None) -> dict[str, str]:
    """The macros of cuda_config.h that have a value."""
    macros = shipped_headers.follow([CONFIG_HEADER]).macros if shipped_headers else {}
    values = {name: (body or "").strip(' \t"') for name, body in macros.items() if name.startswith("TF_")}
    return {name: value for name, value in values.items() if value}


@pytest.fixture
def cuda_extra(wheel: Distribution, gpu_code: list[frozenset[str]]) -> dict[str, Requirement]:
    """NVIDIA's packages in the extra, by library."""
    if not gpu_code:
        pytest.skip("this is not a CUDA build")
    packages = {
        match["library"]: requirement
        for requirement in wheel.requirements
        if EXTRA in extras_of(requirement)
        and (match := NVIDIA_PACKAGE.fullmatch(canonicalize_name(requirement.name)))
    }
    if not packages:
        pytest.skip(f"the wheel has no {EXTRA} extra")
    return packages


@pytest.mark.usefixtures("entry")
def test_libraries_are_reachable(
    cuda_extra: dict[str, Requirement], binaries: dict[str, Binary], linking: Linking, findings: Findings
) -> None:
    """Each CUDA library of the `and-cuda` extra is on the search path of the library that opens it.

    Why: after `pip install tensorflow[and-cuda]`, TensorFlow logs "Cannot dlopen some GPU libraries" and
    runs on the CPU.

    Fix: add `$ORIGIN/../nvidia/NAME/lib` to that library's RUNPATH. Another library's does not count.
    """
    # The loader's code may be linked into several; the framework library loads first, so its copy runs.
    opener = next((name for name in linking.c_api if "tensorflow_framework" in name), linking.entry)
    folders = search_folders(binaries[opener], posixpath.dirname(opener))
    reached = sorted(folder for folder in folders if folder.startswith("nvidia/"))
    for library, requirement in cuda_extra.items():
        # From CUDA 13 on, the toolkit's packages have no suffix and share one folder.
        has_own_folder = re.search(r"-cu\d+$", canonicalize_name(requirement.name))
        folder = f"nvidia/{library.replace('-', '_') if has_own_folder else 'cu*'}/lib"
        if library in OPENED and not fnmatch.filter(reached, folder):
            findings.add(
                library,
                f"{requirement.name} installs to {folder}, but the RUNPATH of {opener}, which opens it, "
                f"reaches {some(reached, len(OPENED)) or 'nothing under nvidia/'}",
            )


def test_extra_matches_build(
    cuda_extra: dict[str, Requirement],
    cuda_config: dict[str, str],
    build_info: dict[str, Any],
    findings: Findings,
) -> None:
    """The `and-cuda` extra installs every library that the build opens, in the version that it was built for.

    Why: TensorFlow opens each by a name with its major version, so it does not find any other.

    Fix: bring the extra in setup.py into line with the CUDA and cuDNN versions of the build.
    """
    for field, macro in (("cuda_version", "TF_CUDA_VERSION"), ("cudnn_version", "TF_CUDNN_VERSION")):
        stated, configured = str(build_info.get(field) or ""), cuda_config.get(macro, "")
        if stated and configured and _major(stated) != _major(configured):
            findings.add(field, f"build_info has {field} {stated}, but cuda_config.h has {configured}")
    cuda = _major(cuda_config.get("TF_CUDA_VERSION") or str(build_info.get("cuda_version") or ""))
    for library, macro in OPENED.items():
        if library not in cuda_extra:
            if macro:  # NCCL may be linked in
                findings.add(library, f"the build opens {library}, but the {EXTRA} extra does not install it")
            continue
        requirement, major = cuda_extra[library], _major(cuda_config.get(macro, ""))
        suffix = re.search(r"-cu(\d+)$", canonicalize_name(requirement.name))
        bounds = [each.version.removesuffix(".*") for each in requirement.specifier]
        of_that_major = [f"{major}.999", *(bound for bound in bounds if _major(bound) == major)]
        if cuda and suffix and suffix[1] != cuda:
            findings.add("CUDA", f"the build is for CUDA {cuda}, but the extra installs {requirement.name}")
        elif major and not any(
            requirement.specifier.contains(each, prereleases=True) for each in of_that_major
        ):
            findings.add(library, f"the build opens version {major} of {library}, but requires {requirement}")


def test_gpu_architectures(
    gpu_code: list[frozenset[str]],
    cuda_config: dict[str, str],
    build_info: dict[str, Any],
    options: CheckOptions,
    findings: Findings,
    record: Record,
) -> None:
    """The libraries hold code for exactly the GPU architectures that they claim and their build asked for.

    Why: on a GPU that was left out, ops fail with "no kernel image is available for execution".

    Fix: set HERMETIC_CUDA_COMPUTE_CAPABILITIES after the release config, which sets it too. End the list
    with a `compute_` entry, whose PTX serves later GPUs.
    """
    counts = Counter(image for images in gpu_code for image in images)
    # A few kernels are written for one architecture alone.
    held = sorted((image for image in counts if 2 * counts[image] > len(gpu_code)), key=_by_generation)
    record.inventory("gpu_architectures", held)
    if not gpu_code and not options.cuda_architectures:
        pytest.skip("this is not a CUDA build")
    ptx = [image for image in held if image.startswith("compute_")]
    record.fact("GPU architectures", held)
    record.fact("Later GPUs", f"compiled from {ptx[-1]} PTX at first use" if ptx else "not supported: no PTX")
    for label, macro in (("CUDA", "TF_CUDA_VERSION"), ("cuDNN", "TF_CUDNN_VERSION")):
        if macro in cuda_config:
            record.fact(label, cuda_config[macro])
    claims = {
        "the build asked for": " ".join(options.cuda_architectures),
        "build_info claims": str(build_info.get("cuda_compute_capabilities") or ""),
        "cuda_config.h claims": cuda_config.get("TF_CUDA_COMPUTE_CAPABILITIES", ""),
    }
    reported: set[int] = set()
    for source, text in claims.items():
        claimed = [(kind, int(digits.replace(".", ""))) for kind, digits in ARCHITECTURE.findall(text)]
        wrong = {
            number: f"{kind or 'sm_'}{number}"
            for kind, number in claimed
            if f"compute_{number}" not in held and (kind == "compute_" or f"sm_{number}" not in held)
        }
        if claimed:
            numbers = {number for _, number in claimed}
            wrong |= {
                _by_generation(image)[0]: image for image in held if _by_generation(image)[0] not in numbers
            }
        listed = ", ".join(f"{kind}{number}" for kind, number in claimed)
        for number in sorted(wrong.keys() - reported):
            findings.add(
                wrong[number],
                f"{counts[wrong[number]]:,} of the {len(gpu_code):,} CUDA binaries have {wrong[number]}, but "
                f"{source} {listed}. Held: {', '.join(held) or 'none'}",
            )
        reported |= wrong.keys()


def test_no_hard_link_to_driver(binaries: dict[str, Binary], findings: Findings) -> None:
    """No binary is linked against NVIDIA's driver; it is opened at run time.

    Why: on a machine with no driver, TensorFlow cannot even be loaded to run on the CPU.

    Fix: build with `--config=cuda_wheel`, so that the stub libraries are used.
    """
    drivers = {
        needed for each in binaries.values() for needed in each.needed if CUDA_DRIVER.fullmatch(needed)
    }
    for driver in sorted(drivers):
        names = [name for name, binary in binaries.items() if driver in binary.needed]
        findings.add(driver, f"{driver} is needed by {some(names)}; it must be opened with dlopen instead")


def _major(version: str) -> str:
    match = re.match(r"\d+", version)
    return match[0] if match else ""


def _by_generation(image: str) -> tuple[int, bool]:
    kind, _, number = image.partition("_")
    return int(number), kind == "compute"
