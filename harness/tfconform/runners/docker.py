"""Workers in a container with no network, no root, and nothing to write to but their scratch folder."""

import csv
import io
import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from tfconform.console import say
from tfconform.containers import images
from tfconform.containers.engine import Engine
from tfconform.errors import UserError
from tfconform.options import CheckOptions
from tfconform.runners import guest
from tfconform.runners.host import own_runtime
from tfconform.runners.interface import Process
from tfconform.runners.preparing import require_tool
from tfconform.targets.opening import OpenTarget

DEFAULT_IMAGE = "debian:12-slim"
_NOBODY = 65534
_KILLED_BY_SIGNAL = 128
_CONFINEMENT = (
    *("--network=none", "--read-only", "--ipc=none", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
    *("--pids-limit=4096", "--log-driver=none"),
)


@dataclass(kw_only=True)
class DockerRunner(guest.GuestRunner):
    engine: Engine
    client: str
    image: str
    flags: list[str]
    _containers: dict[int, str] = field(default_factory=dict)

    def start(self, scratch: Path) -> Process:
        if self.engine.user == "0:0":
            for path in (scratch, *scratch.iterdir()):
                os.chown(path, _NOBODY, _NOBODY)
        process = super().start(scratch)
        self._containers[process.pid] = _name(scratch)
        return process

    def python_command(self, scratch: Path) -> list[str]:
        """Through the client, which splits the container's output into two pipes."""
        user = f"{_NOBODY}:{_NOBODY}" if self.engine.user == "0:0" else self.engine.user
        variables = {**super().environment(scratch), "HOME": str(scratch), "USER": "tfconform"}
        return [
            *(self.client, "run", "--rm", "--interactive", "--init", "--pull=never", "--label=tfconform"),
            *(
                f"--name={_name(scratch)}",
                f"--user={user}",
                f"--workdir={scratch}",
                *_CONFINEMENT,
                *self.flags,
            ),
            _mount(scratch, writable=True),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--entrypoint={self.python}", "--", self.image),
        ]

    def environment(self, scratch: Path) -> dict[str, str]:
        """The client's. The container gets none of the host's variables, which may hold secrets."""
        return {}

    def stop(self, process: Process) -> None:
        # The client goes first, or it could still create the container after its removal.
        super().stop(process)
        if name := self._containers.pop(process.pid, ""):
            self.engine.remove(name)

    def private_bytes(self, process: Process) -> int:
        """The engine enforces the limit."""
        return 0

    def describe_exit(self, status: int) -> str:
        return super().describe_exit(_KILLED_BY_SIGNAL - status if status > _KILLED_BY_SIGNAL else status)


def docker_runner(
    holds: ExitStack, opened: OpenTarget, with_python: bool, options: CheckOptions
) -> DockerRunner:
    if sys.platform == "win32":
        raise UserError("--run-in docker needs a Linux or macOS host.", "Run tfconform in WSL.")
    client = require_tool(["docker"], "sudo apt-get install docker.io")
    engine, platform, image = Engine(), opened.target.platform, options.image or DEFAULT_IMAGE
    if platform != engine.platform:
        raise UserError(
            f"This target is for {platform}, and the Docker engine runs {engine.platform}.",
            "Use --run-in wine or --run-in qemu.",
        )
    if not images.has_image(engine, image) and not images.pull(engine, image, say):
        raise UserError(f"There is no image {image}.", "Check --image, and `docker login`.")
    version = guest.python_version(opened)
    # Without conda's libstdc++, the target gets the image's, which is what is being tested.
    python = guest.conda_python(holds, platform, version, without="lib/libstdc++.so*")
    suite_path = guest.suite_path(holds, platform, version)
    wheel_path = guest.wheel_path(holds, opened, version) if with_python else ()
    readable = _outermost({python, *suite_path, *wheel_path, *_target_paths(opened)})
    return DockerRunner(
        preload=own_runtime(opened.library),
        description=f"Docker ({image}) with CPython {version}",
        timeout_scale=2,
        python=str(python / "bin" / "python"),
        suite_path=suite_path,
        wheel_path=wheel_path,
        engine=engine,
        client=client,
        image=image,
        flags=[
            f"--memory={options.memory_limit_mb}m",
            *(["--gpus=all"] if options.require_device else []),
            *(_mount(path, writable=False) for path in readable),
        ],
    )


def _target_paths(opened: OpenTarget) -> set[Path]:
    """Of a single library's folder, which may be the user's home, only the libraries are shown."""
    target, files, library = opened
    paths = {Path(target.location), *map(Path, library.files)}
    return paths | {path.resolve() for path in paths} | (set() if target.kind == "library" else {files.root})


def _outermost(paths: set[Path]) -> list[Path]:
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _mount(path: Path, *, writable: bool) -> str:
    """Docker reads this flag as one CSV record."""
    record = io.StringIO()
    fields = ["type=bind", f"source={path}", f"target={path}", f"readonly={str(not writable).lower()}"]
    csv.writer(record, lineterminator="").writerow(fields)
    return f"--mount={record.getvalue()}"


def _name(scratch: Path) -> str:
    return f"tfconform-{scratch.parent.name}-{scratch.name}"
