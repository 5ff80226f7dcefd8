"""The Windows plan, through the real SDK, against a server that records what an engine is asked."""

import io
import json
import re
import struct
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PureWindowsPath

import pytest

from tests.rig.building import QUICK_CHECK
from tfconform.build.layout import Layout

WHEEL = "tensorflow_cpu-2.22.1-cp311-cp311-win_amd64.whl"


class RecordingEngine(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.info = {"OSType": "windows", "Architecture": "x86_64", "NCPU": 16, "MemTotal": 19 << 30}
        self.requests, self.contexts, self.containers = [], [], []
        self.started = threading.Event()

    def act_as_bazel(self):
        """Leave a wheel and an event file, with the lower-case paths that Bazel has on Windows."""
        mounts = {
            mount["Target"]: Path(mount["Source"]) for mount in self.containers[-1]["HostConfig"]["Mounts"]
        }
        folder = mounts["C:/b"] / "o/execroot/tf/bazel-out/wheel_house"
        folder.mkdir(parents=True)
        with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
            wheel.writestr("tensorflow/__init__.py", "")
        events = [
            {"workspaceInfo": {"localExecRoot": "c:/b/o/execroot/tf"}},
            {"namedSetOfFiles": {"files": [{"name": f"wheel_house/{WHEEL}", "pathPrefix": ["bazel-out"]}]}},
        ]
        (mounts["C:/b"] / "run/events.json").write_text(
            "".join(f"{json.dumps(event)}\r\n" for event in events)
        )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        engine, path = self.server, re.sub(r"^/v[\d.]+|\?.*", "", self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        engine.requests.append(f"{self.command} {path}")
        if path == "/build":
            with tarfile.open(fileobj=io.BytesIO(body)) as context:
                engine.contexts.append(context.getnames())
            self.send_stream([{"stream": "Successfully built\n"}])
        elif path == "/events":
            ending = [("die", {"exitCode": "0"}), ("destroy", {})]
            self.send_stream([{"Action": action, "Actor": {"Attributes": facts}} for action, facts in ending])
        elif path.endswith("/attach"):
            self.send_output(b"INFO: Build completed successfully\r\n")
        elif path.startswith("/images/"):
            self.send_json(
                {"Id": "sha256:recorded", "message": "no such image"}, 200 if engine.contexts else 404
            )
        else:
            if path == "/containers/create":
                engine.containers.append(json.loads(body))
            elif path.endswith("/start"):
                engine.act_as_bazel()
                engine.started.set()
            known = {"/version": {"ApiVersion": "1.44"}, "/info": engine.info, "/containers/json": []}
            self.send_json(known.get(path, {"Config": {"Tty": False}}))

    do_GET = do_POST = do_DELETE = answer

    def send_json(self, value, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(json.dumps(value))))
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def send_stream(self, values):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in [*(f"{json.dumps(value)}\n" for value in values), ""]:
            self.wfile.write(f"{len(chunk):x}\r\n{chunk}\r\n".encode())

    def send_output(self, output):
        self.send_response(101)
        self.end_headers()
        self.server.started.wait(60)
        self.wfile.write(struct.pack(">BxxxL", 1, len(output)) + output)
        self.close_connection = True

    def log_message(self, *_):
        pass


@pytest.fixture
def recorded(monkeypatch, private_cache):
    with RecordingEngine() as engine:
        threading.Thread(target=engine.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{engine.server_port}")
        yield engine
        engine.shutdown()


def test_a_windows_build_asks_the_engine_for_what_windows_allows(tfconform, recorded, workspace):
    workspace.write(".tf_configure.bazelrc", "build --config=absent")
    done = tfconform("build", "windows", "--source", workspace.path, "--set", "min_disk_gb=0", *QUICK_CHECK)
    assert done.status == 0, done.output
    assert done.run["build"]["artifact"] == WHEEL
    assert "Build completed successfully\n" in (done.out / "build.log").read_text()

    assert recorded.contexts == [["Dockerfile", "install.ps1"]]
    (container,) = recorded.containers
    host = container["HostConfig"]
    assert [mount["Target"] for mount in host["Mounts"]] == ["C:/src", "C:/b", "C:/downloads"]
    assert (container.get("User"), host.get("Init"), host["AutoRemove"]) == (None, None, True)
    assert container["WorkingDir"] == "C:/src"
    assert {"MSYS_NO_PATHCONV=1", "MSYS2_ARG_CONV_EXCL=*"} <= set(container["Env"])
    assert container["Cmd"][:2] == ["bazel", "--output_base=C:/b/o"]
    assert "--config=win_clang" in container["Cmd"]
    assert container["Cmd"][-1] == "//tensorflow/tools/pip_package:wheel"
    assert "--jobs=8" in container["Cmd"]
    assert any(request.startswith("DELETE /containers/") for request in recorded.requests)


@pytest.mark.parametrize(
    ("env", "info", "words"),
    [
        ("windows", {"OSType": "linux"}, "Switch to Windows containers"),
        ("cpu", {}, "Switch to Linux containers"),
        ("cpu", {"OSType": "linux", "Architecture": "aarch64"}, "use the env arm64"),
        ("windows", {"MemTotal": 2 << 30}, "2.0 GB of memory, and it needs 6 GB"),
        ("windows", {}, "the build needs 1e+06 GB"),
    ],
)
def test_an_engine_that_cannot_do_the_build_is_refused(tfconform, recorded, workspace, env, info, words):
    recorded.info |= info
    done = tfconform("build", env, "--source", workspace.path, "--set", "min_disk_gb=1000000")
    assert (done.status, recorded.contexts, recorded.containers) == (2, [], [])
    assert words in done.output


def test_paths_cross_from_any_host_drive_to_the_containers(monkeypatch):
    monkeypatch.setattr("tfconform.cache.root", lambda: PureWindowsPath(r"D:\My Cache"))
    layout = Layout("key", windows=True)
    assert (str(layout.state.source), layout.state.target) == (r"D:\My Cache\bazel\key", "C:/b")
    assert layout.to_container(layout.events) == "C:/b/run/events.json"
    assert str(layout.to_host(r"c:\B\o/t.whl")) == r"D:\My Cache\bazel\key\o\t.whl"
