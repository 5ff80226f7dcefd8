import socket
import subprocess
import time

import pytest

from tests.rig.building import HOST_ENV, base_image, engine, rig_env, workspace  # noqa: F401
from tfconform.build.layers import load_env
from tfconform.build.plan import GB, Machine, make_plan
from tfconform.build.source import find_source


@pytest.fixture
def plan(workspace, private_cache):  # noqa: F811
    """The plan for an env and its settings, on the small workspace as it stands."""

    def make(spec, *settings, cores=8, memory_gb=64):
        source = find_source(str(workspace.path), "")
        return make_plan(spec, load_env(spec, settings), source, Machine(cores, memory_gb * GB))

    return make


@pytest.fixture
def build_arguments(rig_env, workspace, private_cache):  # noqa: F811
    """The arguments of a real build of the small workspace, with these extra layers."""
    return lambda *layers: ["build", ",".join([HOST_ENV, str(rig_env), *layers]), "--source", workspace.path]


@pytest.fixture
def serve():
    """Start a server, given a function from a free loopback port to its command. Returns the port."""
    servers = []

    def start(command_for):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        servers.append(subprocess.Popen(command_for(port), stderr=subprocess.DEVNULL))
        while servers[-1].poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    return port
            time.sleep(0.05)
        pytest.fail(f"{servers[-1].args} did not start")

    yield start
    for server in servers:
        server.terminate()
        server.wait()
