"""Builds that fail, on a real engine: each ends with a clear message and leaves no container."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import docker
import pytest

from tests.rig.building import HERE, HOST_ENV

pytestmark = pytest.mark.rig

WAIT = "touch /downloads/waiting; sleep 600"


@pytest.fixture
def containers(engine, private_cache):
    """Lists the containers of this test's builds, and requires that none is left."""

    def find(client=engine):
        found = client.api.containers(all=True, filters={"label": "tfconform"})
        return [each["Id"] for each in found if str(private_cache) in json.dumps(each["Mounts"])]

    yield find
    assert find() == []


@pytest.fixture
def waiting_build(tmp_path, private_cache):
    """Start a build, and return its process once the container has reached WAIT."""
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "tfconform", *arguments]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        marker = private_cache / "downloads/bazel/waiting"
        while not marker.exists():
            assert processes[-1].poll() is None, processes[-1].stderr.read()
            time.sleep(0.05)
        marker.unlink()
        return processes[-1]

    yield start
    for process in processes:
        process.terminate()
        process.wait()


def ending_of(process):
    output = process.communicate()[1]
    assert "Traceback" not in output
    return process.returncode, output


def test_a_compile_error_is_shown_and_not_retried(tfconform, build_arguments, workspace, containers):
    workspace.break_the_compile()
    done = tfconform(*build_arguments())
    assert done.status == 1
    assert "c_api.cc:2:23: error: 'undeclared_name' was not declared" in done.output
    assert "Log: tfconform-out/build.log" in done.output
    assert done.output.count("Running Bazel") == 1
    assert "undeclared_name" in done.results["build.wheel_builds"]["findings"][0]["message"]
    assert "undeclared_name" in (done.out / "index.html").read_text(encoding="utf-8")
    assert tfconform("check").status == 2


def test_git_bisect_is_told_to_skip_a_commit_but_to_stop_for_a_fault_of_the_machine(
    tfconform, build_arguments, workspace, containers
):
    assert tfconform(*build_arguments(), "--git-bisect", "--set", "pre_build=false").status == 125
    assert tfconform(*build_arguments(), "--git-bisect", "--set", "bazel=absent").status == 128
    workspace.write(".bazelrc", "")
    assert tfconform(*build_arguments(), "--git-bisect").status == 125


def test_a_remote_service_that_does_not_answer_is_tried_again(tfconform, build_arguments, containers):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = tfconform(
            *build_arguments("remote-execution"),
            *("--set", f"remote_executor=grpc://127.0.0.1:{closed.getsockname()[1]}", "--set", "retries=1"),
            "--bazel-arg=--remote_retries=0",
        )
    assert (done.status, done.output.count("Running Bazel")) == (2, 2), done.output
    assert "Failed to query remote execution capabilities" in done.output


def test_an_out_of_memory_kill_is_called_that(tfconform, build_arguments, workspace, containers):
    workspace.run_during_the_build("python3 -c 'held = [b\"x\" * 2**26 for _ in range(64)]'")
    done = tfconform(*build_arguments(), "--set", "memory_gb=1")
    assert done.status == 2
    assert "Out of memory: part of Bazel was killed" in done.output


def test_ctrl_c_stops_bazel_and_removes_its_container(
    build_arguments, workspace, waiting_build, containers, tmp_path
):
    workspace.run_during_the_build(WAIT)
    process = waiting_build(*build_arguments())
    assert len(containers()) == 1
    process.send_signal(signal.SIGINT)
    status, output = ending_of(process)
    assert (status, "The build was interrupted" in output) == (130, True)
    assert (
        json.loads((tmp_path / "tfconform-out/results.json").read_text())["results"][0]["outcome"]
        == "not-run"
    )


def test_a_killed_container_is_not_blamed_on_the_source(build_arguments, waiting_build, containers, engine):
    process = waiting_build(*build_arguments(), f"--set=pre_build={WAIT}")
    engine.api.kill(containers()[0])
    status, output = ending_of(process)
    assert (status, "The container was killed from outside" in output) == (2, True)


def test_the_next_build_removes_the_container_of_a_killed_one(
    tfconform, build_arguments, waiting_build, containers
):
    process = waiting_build(*build_arguments(), f"--set=pre_build={WAIT}")
    process.kill()
    process.wait()
    assert len(containers()) == 1
    tfconform(*build_arguments(), "--set=pre_build=false")


def test_a_stopped_engine_is_named_and_keeps_no_container(
    engine, base_image, workspace, waiting_build, containers, monkeypatch, request
):
    if not shutil.which("dockerd") or os.geteuid() != 0:
        pytest.skip("needs root and dockerd, to start an engine of its own")
    folder = Path(tempfile.mkdtemp())  # short, as it holds sockets
    request.addfinalizer(lambda: shutil.rmtree(folder))
    request.addfinalizer(lambda: subprocess.run([HERE / "stop-engine.sh", folder], check=True))
    subprocess.run([HERE / "start-engine.sh", folder], check=True)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/docker.sock")
    own = docker.from_env()
    own.images.load(engine.images.get(base_image).save(named=True))

    settings = [f"image={base_image}", f"pre_build={WAIT}", "min_disk_gb=0", "min_memory_gb=0"]
    process = waiting_build(
        "build", HOST_ENV, "--source", workspace.path, *(f"--set={each}" for each in settings)
    )
    subprocess.run([HERE / "stop-engine.sh", folder], check=True)
    status, output = ending_of(process)
    assert (status, "The Docker engine stopped" in output) == (2, True), output
    subprocess.run([HERE / "start-engine.sh", folder], check=True)
    assert containers(own) == []


def test_no_engine_is_a_refusal_and_not_a_failed_first_build(tfconform, workspace, private_cache, tmp_path):
    absent = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    done = tfconform("build", "cpu", "--source", workspace.path, env=absent)
    assert (done.status, "No Docker engine answers" in done.output) == (2, True)
    assert not (private_cache / "latest-build.json").exists()


def test_someone_elses_build_log_is_not_overwritten(tfconform, private_cache, tmp_path):
    (tmp_path / "build.log").write_text("mine")
    done = tfconform("build", "cpu", "--out", ".", env={"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"})
    assert (done.status, "did not write it" in done.output) == (2, True)
    assert (tmp_path / "build.log").read_text() == "mine"
