"""Whether a library ought to list a GPU, decided without TensorFlow."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class _Vendor(NamedTuple):
    device_files: str  # a glob, from the root, that matches once its driver has found a card
    visibility: str  # the variable that hides cards
    code_section: str  # of a library that was built for them


_VENDORS = {
    "NVIDIA": _Vendor("dev/nvidia[0-9]*", "CUDA_VISIBLE_DEVICES", ".nv_fatbin"),
    "AMD": _Vendor("dev/kfd", "HIP_VISIBLE_DEVICES", ".hip_fatbin"),
}


def gpus_present(root: Path = Path("/")) -> set[str]:
    """The vendors of the GPUs that this process may use."""
    return {
        name
        for name, vendor in _VENDORS.items()
        if any(root.glob(vendor.device_files)) and os.environ.get(vendor.visibility, "0") not in ("", "-1")
    }


def gpus_built_for(files: Iterable[str]) -> set[str]:
    """The vendors whose GPU code these libraries hold."""
    from tfconform.binaries import elf, read_binary  # needed only where there is a GPU

    libraries = [binary for binary in map(read_binary, map(Path, files)) if isinstance(binary, elf.Elf)]
    return {
        name
        for name, vendor in _VENDORS.items()
        if any(library.sections(vendor.code_section) for library in libraries)
    }


def why_a_gpu_is_due(files: Iterable[str], required_device: str) -> str:
    """Empty if the library may rightly list no GPU."""
    if required_device.upper() == "GPU":
        return "--require-device asks for a GPU"
    present = gpus_present()
    if present and (usable := present & gpus_built_for(files)):
        return f"the machine has an {min(usable)} GPU and the library was built for one"
    return ""
