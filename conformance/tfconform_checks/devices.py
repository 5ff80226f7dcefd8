"""The devices that checks run on, and whether the machine has a GPU, found without TensorFlow."""

import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pytest

if TYPE_CHECKING:
    from tfconform.binding import Handle

GPU_CHECK = "capi.devices.gpu_is_usable"
ONEDNN_ON = pytest.mark.environment(TF_ENABLE_ONEDNN_OPTS="1")
CPU_WITH_ONEDNN = "CPU-onednn"
# For a check that takes `device`, and whose CPU kernels oneDNN replaces.
with_onednn_too = pytest.mark.parametrize(
    "device", ["CPU", pytest.param(CPU_WITH_ONEDNN, marks=ONEDNN_ON), "GPU"], indirect=True
)


class Device(NamedTuple):
    type: str
    number: int = 0

    @property
    def name(self) -> str:
        """For `device=`. Soft placement is off, so an op that cannot run there fails."""
        return f"/device:{self.type}:{self.number}"

    def confirm(self, handle: "Handle") -> "Handle":
        """The handle, if its op really ran on this device."""
        __tracebackhide__ = True
        assert handle.device.endswith(self.name), (
            f"the op ran on {handle.device}; it was placed on {self.name}"
        )
        return handle


CPU, SECOND_CPU, GPU = Device("CPU"), Device("CPU", 1), Device("GPU")


class _Vendor(NamedTuple):
    device_files: str  # a glob, from the root, that matches once its driver has found a card
    visibility: str  # the variable that hides cards
    code_section: bytes  # of a library that was built for them


_VENDORS = {
    "NVIDIA": _Vendor("dev/nvidia[0-9]*", "CUDA_VISIBLE_DEVICES", b".nv_fatbin\0"),
    "AMD": _Vendor("dev/kfd", "HIP_VISIBLE_DEVICES", b".hip_fatbin\0"),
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
    found = set()
    for file in files:
        with (
            Path(file).open("rb") as stream,
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            found |= {name for name, vendor in _VENDORS.items() if content.rfind(vendor.code_section) >= 0}
    return found


def why_a_gpu_is_due(files: Iterable[str], required_device: str) -> str:
    """Empty if the library may rightly list no GPU."""
    if required_device.upper() == GPU.type:
        return "--require-device asks for a GPU"
    present = gpus_present()
    if present and (usable := present & gpus_built_for(files)):
        return f"the machine has an {min(usable)} GPU and the library was built for one"
    return ""
