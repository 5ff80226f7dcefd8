"""The operating system and architecture that a binary is for."""

import platform
from typing import NamedTuple

_ARCHITECTURES = {"amd64": "x86_64", "aarch64": "arm64", "i686": "x86", "win32": "x86"}
_SYSTEMS = {"darwin": "macos"}


class Platform(NamedTuple):
    os: str  # linux, windows or macos
    arch: str  # x86_64, arm64, or another name such as s390x

    def __str__(self) -> str:
        return f"{self.os}-{self.arch}"

    @classmethod
    def host(cls) -> "Platform":
        system, machine = platform.system().lower(), platform.machine().lower()
        return cls(_SYSTEMS.get(system, system), _ARCHITECTURES.get(machine, machine))

    @classmethod
    def from_tag(cls, tag: str) -> "Platform | None":
        """The platform that a wheel's platform tag names; None for `any` or an unknown tag."""
        tag = tag.lower().split(".")[0]
        system = next((name for name in ("linux", "macos", "win") if name in tag), None)
        if system is None:
            return None
        arch = "x86_64" if tag.endswith("x86_64") else tag.rsplit("_", 1)[-1]
        return cls("windows" if system == "win" else system, _ARCHITECTURES.get(arch, arch))

    @property
    def tag(self) -> str:
        """A tag in the style of a wheel's, for a target that has none of its own."""
        if self.os == "windows":
            return f"win_{'amd64' if self.arch == 'x86_64' else self.arch}"
        if self.os == "macos":
            return f"macosx_{self.arch}"
        return f"{self.os}_{'aarch64' if self.arch == 'arm64' else self.arch}"
