"""The devices and back ends that checks run on."""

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
