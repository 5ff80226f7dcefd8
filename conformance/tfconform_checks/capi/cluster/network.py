"""A network with nothing but loopback. TensorFlow's server listens on every interface, and runs any graph."""

import ctypes
import itertools
import os
import socket
import struct
import sys
from pathlib import Path

HOST = "127.0.0.1"
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCGIFFLAGS, _SIOCSIFFLAGS, _IFF_UP = 0x8913, 0x8914, 1
_INTERFACE_REQUEST = struct.Struct("16sH22x")
# Below the ports that the system gives to outgoing connections, and in a block for each process.
_FIRST_PORT, _BLOCKS, _BLOCK_SIZE = 10_000, 200, 100
_ports_tried = itertools.count()


class NotIsolatedError(Exception):
    """A server that this process started could be reached from outside, or could not be reached at all."""


def isolate() -> None:
    """Move this process to a network of its own, unless it has none but loopback. Either way, verify it."""
    if sys.platform != "linux":
        raise NotIsolatedError("only Linux has network namespaces")
    try:
        _unshare()
        hindrance = "even in a new network namespace"
    except OSError as error:
        hindrance = f"and cannot make a network namespace: {error}"
    try:
        if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
            raise NotIsolatedError(f"this process has the interfaces {', '.join(others)}, {hindrance}")
        _raise_loopback()
    except OSError as error:
        raise NotIsolatedError(f"the loopback interface cannot be used: {error}") from error
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]  # gRPC would send even local calls there


def unused_address() -> str:
    while True:
        port = _FIRST_PORT + os.getpid() % _BLOCKS * _BLOCK_SIZE + next(_ports_tried)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return f"{HOST}:{port}"


def _unshare() -> None:
    assert sys.platform == "linux"
    process = Path("/proc/self")
    if len(list((process / "task").iterdir())) > 1:  # the others would stay behind
        raise OSError("it has more than one thread")
    unshare, user, group = ctypes.CDLL(None, use_errno=True).unshare, os.geteuid(), os.getegid()
    if unshare(_CLONE_NEWNET) == 0:
        return
    if unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    for name, content in [
        ("setgroups", "deny"),
        ("uid_map", f"{user} {user} 1"),
        ("gid_map", f"{group} {group} 1"),
    ]:
        (process / name).write_text(content, encoding="ascii")


def _raise_loopback() -> None:
    assert sys.platform == "linux"
    import fcntl  # Windows has none

    with socket.socket() as control:
        _, flags = _INTERFACE_REQUEST.unpack(
            fcntl.ioctl(control, _SIOCGIFFLAGS, _INTERFACE_REQUEST.pack(b"lo", 0))
        )
        if not flags & _IFF_UP:
            fcntl.ioctl(control, _SIOCSIFFLAGS, _INTERFACE_REQUEST.pack(b"lo", flags | _IFF_UP))
        control.bind((HOST, 0))
