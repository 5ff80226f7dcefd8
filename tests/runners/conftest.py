import os
import shutil

import pytest

from tfconform.platforms import Platform
from tfconform.targets.pinned import PINNED_VERSION, pinned_requirement

ON_X86_LINUX = Platform.host() == Platform("linux", "x86_64")


@pytest.fixture
def run_in(monkeypatch):
    """The target and flags for a real run under a runner. Skips where the runner's tools are absent."""

    def arguments(runner):
        tool = {"wine": "wine", "qemu": "qemu-aarch64", "docker": "docker"}[runner]
        if absent := [name for name in ("micromamba", tool) if not shutil.which(name)]:
            pytest.skip(f"needs {' and '.join(absent)}")
        if runner == "docker":
            if "RIG_DOCKER_HOST" not in os.environ:
                pytest.skip("needs the Docker engine that .ci/run starts")
            monkeypatch.setenv("DOCKER_HOST", os.environ["RIG_DOCKER_HOST"])
            return [pinned_requirement(), "--run-in", runner, "--image", os.environ["RIG_BASE_IMAGE"]]
        if not ON_X86_LINUX:
            pytest.skip("needs an x86-64 Linux host")
        platform = "win_amd64" if runner == "wine" else "manylinux_2_27_aarch64"
        return [f"tensorflow=={PINNED_VERSION}", "--platform", platform, "--run-in", runner]

    return arguments
