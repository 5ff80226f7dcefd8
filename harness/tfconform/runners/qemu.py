"""Linux builds for another architecture, or for a chosen CPU model, under qemu-user."""

import re
import shlex
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tfconform.errors import UserError
from tfconform.platforms import Platform
from tfconform.runners import guest
from tfconform.runners.host import own_runtime
from tfconform.runners.preparing import prepared, require_tool
from tfconform.targets.opening import OpenTarget

# QEMU also reports the guest's own crashes, as "uncaught target signal"; those are not its faults.
_QEMU_ITSELF = re.compile(
    r"^.*(?:QEMU internal|qemu: unhandled|qemu: fatal|Bail out! ERROR).*$", re.MULTILINE
)
# Every instruction, but no pointer authentication or wide vectors, which double the time of a run.
_DEFAULT_CPUS = {"aarch64": "max,pauth=off,sve128=on"}


@dataclass
class QemuRunner(guest.GuestRunner):
    def python_command(self, scratch: Path) -> list[str]:
        return [self.python]

    def own_fault(self, stderr: str) -> str:
        return match.group() if (match := _QEMU_ITSELF.search(stderr)) else ""


def qemu_runner(holds: ExitStack, opened: OpenTarget, with_python: bool, cpu: str) -> QemuRunner:
    platform, host = opened.target.platform, Platform.host()
    if platform.os != "linux" or host.os != "linux":
        raise UserError(
            f"qemu-user runs Linux on Linux; this is {platform} on {host}.", "Leave --run-in out."
        )
    machine = platform.tag.removeprefix("linux_")
    qemu = require_tool([f"qemu-{machine}", f"qemu-{machine}-static"], "sudo apt-get install qemu-user")
    cpu = cpu or _DEFAULT_CPUS.get(machine, "")
    emulator = [qemu, *(["-cpu", cpu] if cpu else [])]
    version = guest.python_version(opened)
    if platform == host:
        python = guest.conda_python(holds, platform, version, without="lib/libstdc++.so*")
    else:
        python = guest.conda_python(holds, platform, version, f"sysroot_linux-{machine}", "libstdcxx")
        emulator += ["-L", str(next(python.glob("*-conda-linux-gnu/sysroot")))]
    command = [*emulator, str(python / "bin" / "python")]
    started = subprocess.run([*command, "-c", ""], capture_output=True, encoding="utf-8", errors="replace")
    if started.returncode:
        raise UserError(
            f"QEMU cannot start Python: {started.stderr.strip()}", f"`{qemu} -cpu help` lists the CPU models."
        )

    def make_launcher(folder: Path) -> None:
        # An emulated program cannot start another by itself, but it can start a script that does.
        folder.mkdir()
        (folder / "python").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8")
        (folder / "python").chmod(0o755)

    return QemuRunner(
        preload=own_runtime(opened.library),
        description=f"QEMU ({machine}, {cpu or 'its most capable CPU'}) with CPython {version}",
        notes=("Emulated by QEMU: a real CPU may choose other kernels, and orders memory less strictly",),
        timeout_scale=10,
        python=str(prepared(holds, "the launcher", command, make_launcher) / "python"),
        suite_path=guest.suite_path(holds, platform, version),
        wheel_path=guest.wheel_path(holds, opened, version) if with_python else (),
        # A core type chosen for the host's CPU may not run on the emulated one.
        variables={"OPENBLAS_CORETYPE": ""},
    )
