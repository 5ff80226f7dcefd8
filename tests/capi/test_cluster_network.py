"""A server may start only in a process that has no network but loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tfconform_checks.capi.cluster import network

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has network namespaces")

ISOLATE = """
import json, os, socket, threading
from tfconform_checks.capi.cluster import network
{prepare}
before = os.readlink("/proc/self/ns/net")
try:
    network.isolate()
except network.NotIsolatedError as reason:
    print(json.dumps(dict(refused=str(reason))))
else:
    host, _, port = network.unused_address().partition(":")
    with socket.create_server((host, int(port))), socket.create_connection((host, int(port))):
        print(json.dumps(dict(
            moved=os.readlink("/proc/self/ns/net") != before,
            interfaces=[name for _, name in socket.if_nameindex()],
            proxy=os.environ.get("https_proxy"),
            user=os.geteuid(),
        )))
"""
SECOND_THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()"


def isolated(prepare="", inside=()):
    done = subprocess.run(
        [*inside, sys.executable, "-c", ISOLATE.format(prepare=prepare)],
        env={**os.environ, "https_proxy": "unused"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def unshare(*options):
    """The start of a command that runs in these new namespaces."""
    command = ["unshare", *options]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow user and network namespaces")
    return command


@pytest.fixture
def no_namespaces(monkeypatch):
    def refuse():
        raise OSError("Operation not permitted")

    monkeypatch.setattr(network, "_unshare", refuse)


@pytest.mark.parametrize("user", [0, 1234])
def test_process_gets_a_working_loopback_and_nothing_else(user):
    inside = unshare(f"--map-user={user}", f"--map-group={user}", "--net")
    assert isolated(inside=inside) == {"moved": True, "interfaces": ["lo"], "proxy": None, "user": user}


def test_process_that_cannot_move_runs_if_it_has_only_loopback():
    report = isolated(SECOND_THREAD, unshare("--map-root-user", "--net"))
    assert (report["moved"], report["interfaces"]) == (False, ["lo"])


def test_process_with_threads_and_a_network_is_refused():
    report = isolated(f"{SECOND_THREAD}; socket.if_nameindex = lambda: [(1, 'lo'), (2, 'eth0')]")
    assert "eth0" in report["refused"]
    assert "more than one thread" in report["refused"]


def test_another_interface_is_refused_with_the_cause(no_namespaces, monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(network.NotIsolatedError, match=r"eth0.*Operation not permitted"):
        network.isolate()


def test_a_new_namespace_is_not_taken_on_trust(monkeypatch):
    monkeypatch.setattr(network, "_unshare", lambda: None)
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(network.NotIsolatedError, match="even in a new network namespace"):
        network.isolate()


def test_other_systems_are_refused(monkeypatch):
    monkeypatch.setattr(network, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(network.NotIsolatedError, match="only Linux"):
        network.isolate()
