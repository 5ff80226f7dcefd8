"""Fixtures for tests on a real engine with real Bazel, which .ci/setup/docker.sh and bazel.sh provide.

Import the fixtures that you need into your conftest.py, with those that they use.
"""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import docker
import pytest
import yaml

from tfconform.platforms import Platform

HERE = Path(__file__).parent
HOST_ENV = "arm64" if Platform.host().arch == "arm64" else "cpu"
# A workspace without a published wheel gives one that is not TensorFlow, so only this check can pass on it.
QUICK_CHECK = ("--only", "audit", "-k", "size_limit")


def provided(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"needs {what}, which .ci/run provides as {variable}")
    return os.environ[variable]


@pytest.fixture
def engine(monkeypatch):
    """A client of the private engine. Commands started by the test use that engine too."""
    monkeypatch.setenv("DOCKER_HOST", provided("RIG_DOCKER_HOST", "a private Docker engine"))
    client = docker.from_env()
    yield client
    client.close()


@pytest.fixture
def base_image(engine):
    """Debian 12, made locally. Its containers reach package registries only on the host's network."""
    return provided("RIG_BASE_IMAGE", "a local base image")


@pytest.fixture
def rig_env(tmp_path, base_image):
    """The path of an env layer that fits any Linux platform to the rig: `cpu,{rig_env}`."""
    bazel = Path(provided("RIG_BAZEL", "Bazel from conda-forge"))
    layer = {
        "base_image": base_image,
        "build_args": {"BAZELISK_URL": "file:///opt/bazelisk"},
        "network": "host",
        "mounts+": [f"{bazel}:{bazel}"],
        "bazel": f"{bazel}/bin/bazel",
        "environment": {"JAVA_HOME": f"{bazel}/lib/jvm"},
        "startup_args+": [
            # Unpacked anywhere else, conda-forge's build cannot find its own libraries.
            f"--install_base={next(bazel.glob('share/bazel/install/*/'))}",
            "--host_jvm_args=-XX:TieredStopAtLevel=1",  # halves the CPU time of a short run
        ],
        "min_memory_gb": 0,
        "min_disk_gb": 0,
        "retry_seconds": 0,
    }
    path = tmp_path / "rig.yaml"
    path.write_text(yaml.safe_dump(layer))
    return path


@dataclass
class Workspace:
    """A git repository with TensorFlow's labels and config names, which Bazel builds in seconds."""

    path: Path

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def append(self, name, text):
        self.write(name, (self.path / name).read_text() + text)

    def break_the_compile(self):
        self.append("tensorflow/c/c_api.cc", "int broken() { return undeclared_name; }\n")

    def run_during_the_build(self, script):
        self.write("tensorflow/tools/pip_package/hook.sh", script)

    def pack(self, published_wheel):
        """Make the build pack this wheel's real files, in place of a tiny library."""
        shutil.copyfile(published_wheel, self.path / "published.whl")

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.path, text=True).strip()

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)
        return self.git("rev-parse", "HEAD")


def make_workspace(path):
    workspace = Workspace(shutil.copytree(HERE / "workspace", path))
    workspace.git("init", "--quiet", "--initial-branch=master")
    workspace.commit("Start")
    return workspace


@pytest.fixture
def workspace(tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    return make_workspace(tmp_path / "tensorflow")
