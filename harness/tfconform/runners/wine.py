"""Windows builds on a Linux host, under Wine."""

import os
import re
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tfconform import cache
from tfconform.errors import UserError
from tfconform.platforms import Platform
from tfconform.runners import guest
from tfconform.runners.exits import WINDOWS_EXITS
from tfconform.runners.preparing import prepared, require_tool, run_tool
from tfconform.targets.opening import OpenTarget

_INSTALL = "sudo apt-get install --no-install-recommends wine wine64"
_WINE_ITSELF = re.compile(r"^.*(?:to unimplemented function|wine client error|wineserver: ).*$", re.MULTILINE)
# No Mono, Gecko, menu entries or debugger. Wine's C and C++ runtimes lack complex maths, so Microsoft's
# are used, which lie beside python.exe. Wine's WMI aborts, and Python 3.12's `platform` does without it.
_DLL_OVERRIDES = "mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe=;_wmi.pyd=;ucrtbase,msvcp140=n,b"
# The server outlasts the gap between two workers, and still ends if this run is killed.
_SERVER_IDLE_SECONDS = 15


@dataclass
class WineRunner(guest.GuestRunner):
    wine: str = "wine"

    def python_command(self, scratch: Path) -> list[str]:
        return [self.wine, self.python]

    def worker_path(self, path: str) -> str:
        return "Z:" + path.replace("/", "\\")

    def describe_exit(self, status: int) -> str:
        """Only the low byte of a Windows status reaches a Unix parent."""
        reasons = {code & 0xFF: reason for code, reason in WINDOWS_EXITS.items()}
        return reasons.get(status) or super().describe_exit(status)

    def own_fault(self, stderr: str) -> str:
        return match.group() if (match := _WINE_ITSELF.search(stderr)) else ""


def wine_runner(holds: ExitStack, opened: OpenTarget, with_python: bool) -> WineRunner:
    platform, host = opened.target.platform, Platform.host()
    if platform != Platform("windows", "x86_64") or host != Platform("linux", "x86_64"):
        raise UserError(
            f"Wine runs windows-x86_64 on linux-x86_64; this is {platform} on {host}.", "Leave --run-in out."
        )
    wine = require_tool(["wine", "wine64"], _INSTALL)
    server = require_tool(["wineserver"], _INSTALL)
    asked = subprocess.run([wine, "--version"], capture_output=True, encoding="utf-8", errors="replace")
    release = asked.stdout.partition(" ")[0].strip()
    version = guest.python_version(opened)
    python = guest.conda_python(holds, platform, version)

    def variables(prefix: Path) -> dict[str, str]:
        return {
            "WINEPREFIX": str(prefix),
            # Debian's Wine finds its server here. Workers with folders of their own would each start one.
            "TMPDIR": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": _DLL_OVERRIDES,
            "DISPLAY": "",
        }

    def make_prefix(prefix: Path) -> None:
        prefix.mkdir()
        run_tool([wine, "wineboot", "--init"], variables(prefix), "Check that Wine can run 64-bit programs.")
        run_tool([server, "--wait"], variables(prefix), "Run again.")

    prefix = prepared(holds, "a Wine prefix", release, make_prefix)
    runner = WineRunner(
        description=f"Wine ({release}) with CPython {version}",
        notes=("Wine is not Windows: Windows' own loader, file locking and path limits were not tested",),
        timeout_scale=3,
        wine=wine,
        python=str(python / "python.exe"),
        suite_path=guest.suite_path(holds, platform, version),
        wheel_path=guest.wheel_path(holds, opened, version) if with_python else (),
        variables=variables(prefix),
        path_separator=";",
    )
    _serve(holds, wine, server, variables(prefix))
    return runner


def _serve(holds: ExitStack, wine: str, server: str, variables: dict[str, str]) -> None:
    """Without a running server each start costs seconds. The last run to leave ends it."""
    name = ("wineserver", variables["WINEPREFIX"])

    def call(*command: str) -> None:
        quiet = subprocess.DEVNULL
        subprocess.run(command, env={**os.environ, **variables}, stdin=quiet, stdout=quiet, stderr=quiet)

    def end_if_unused() -> None:
        with cache.lock(*name):
            if not cache.is_held(*name):
                call(server, "--kill")
                call(server, "--wait")

    holds.callback(end_if_unused)
    with cache.lock(*name):
        holds.enter_context(cache.holding(*name))
        call(server, f"-p{_SERVER_IDLE_SECONDS}")
        # Wine's own services start with the first program, and must not inherit a worker's pipes.
        call(wine, "cmd", "/c", "exit")
