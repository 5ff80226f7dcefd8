"""Run one command in a container, and remove the container however it ends."""

import codecs
import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

import docker
import docker.errors
import docker.types
import urllib3

from tfconform.containers.output import whole_lines
from tfconform.errors import UserError
from tfconform.platforms import Platform

# The errors of requests, which the SDK lets through, are OSErrors.
_ENGINE_ERRORS = (docker.errors.DockerException, OSError, urllib3.exceptions.HTTPError)
_STOP_SECONDS = 5


class EngineError(UserError):
    """The engine is absent, went away or refused a request."""


class Mount(NamedTuple):
    source: PurePath
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Container:
    image: str
    mounts: Sequence[Mount] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    workdir: str = ""
    network: str = ""  # the engine's default if empty
    memory_bytes: int = 0  # 0: no limit
    labels: Mapping[str, str] = field(default_factory=dict)


class Exit(NamedTuple):
    status: int
    out_of_memory: bool = False  # the kernel killed some process in the container
    killed: bool = False  # someone stopped the container through the engine


class Engine:
    """The engine that the `docker` command would use."""

    def __init__(self) -> None:
        try:
            self.client = docker.from_env()
            self._info: dict[str, Any] = self.client.info()
        except _ENGINE_ERRORS as error:
            where = os.environ.get("DOCKER_HOST") or "its usual socket"
            if "Permission denied" in str(error):
                raise EngineError(
                    f"You may not use the Docker engine at {where}.",
                    "Join the group that owns the socket (usually `docker`), or use rootless Docker.",
                ) from None
            raise EngineError(
                f"No Docker engine answers at {where}.",
                "Start Docker, or set DOCKER_HOST to a running engine.",
            ) from None

    @property
    def platform(self) -> Platform:
        """What its containers run as, which is not the host's on Docker Desktop."""
        return Platform.from_tag(f"{self._info['OSType']}_{self._info['Architecture']}") or Platform.host()

    @property
    def cores(self) -> int:
        return int(self._info["NCPU"])

    @property
    def memory_bytes(self) -> int:
        return int(self._info["MemTotal"])

    @property
    def user(self) -> str:
        """The container user whose files belong to the caller; empty where the engine sees to that itself."""
        rootless = any("rootless" in option for option in self._info.get("SecurityOptions") or ())
        if sys.platform == "win32" or self.platform.os == "windows" or rootless:
            return ""
        return f"{os.getuid()}:{os.getgid()}"

    @contextmanager
    def asking(self, action: str) -> Iterator[None]:
        """Turn the SDK's errors into one that says what was being done."""
        try:
            yield
        except docker.errors.APIError as error:
            self._require_running()
            raise EngineError(
                f"Docker refused to {action}: {error.explanation}", "Correct that and run again."
            ) from None
        except _ENGINE_ERRORS:
            self._require_running()
            raise

    def run(self, container: Container, command: Sequence[str], on_line: Callable[[str], None]) -> Exit:
        """Run a command to its end, handing over each line that it prints."""
        api = self.client.api
        name = f"tfconform-{uuid.uuid4().hex[:12]}"
        with self.asking("run a container"):
            try:
                self._create(name, container, command)
                # The container removes itself, even after this process or the engine dies, so how it
                # ended is known only from its events. `since` replays any that come before we listen.
                with (
                    closing(api.events(since=1, filters={"container": name}, decode=True)) as events,
                    closing(api.attach(name, stream=True)) as output,
                ):
                    api.start(name)
                    for line in whole_lines(codecs.iterdecode(output, "utf-8", "replace")):
                        on_line(line)
                    ending = _ending(events)
            finally:
                self.remove(name)
        if ending is None or ending.status:
            self._require_running()
        return ending or Exit(-1, killed=True)

    def remove(self, name: str) -> None:
        api = self.client.api
        with suppress(*_ENGINE_ERRORS):
            api.stop(name, timeout=_STOP_SECONDS)
        with suppress(*_ENGINE_ERRORS):
            api.remove_container(name, force=True)
        with suppress(*_ENGINE_ERRORS):
            api.wait(name, condition="removed", timeout=60)

    def remove_labelled(self, labels: Mapping[str, str]) -> None:
        wanted = [f"{key}={value}" for key, value in labels.items()]
        with self.asking("list containers"):
            for found in self.client.api.containers(all=True, filters={"label": wanted}):
                self.remove(found["Id"])

    def _create(self, name: str, container: Container, command: Sequence[str]) -> None:
        api = self.client.api
        mounts = [
            docker.types.Mount(mount.target, str(mount.source), type="bind", read_only=not mount.writable)
            for mount in container.mounts
        ]
        host_config = api.create_host_config(
            auto_remove=True,
            init=None if self.platform.os == "windows" else True,
            mounts=mounts,
            network_mode=container.network or None,
            mem_limit=container.memory_bytes or None,
        )
        api.create_container(
            container.image,
            list(command),
            name=name,
            entrypoint=[""],  # an image's own would take the command as its arguments
            user=self.user or None,
            environment=dict(container.environment),
            working_dir=container.workdir or None,
            labels={"tfconform": "", **container.labels},
            host_config=host_config,
        )

    def _require_running(self) -> None:
        try:
            # A new connection: an engine that is shutting down still serves its old ones.
            with closing(docker.from_env()) as client:
                client.ping()
        except _ENGINE_ERRORS:
            raise EngineError("The Docker engine stopped.", "Start it and run again.") from None


def _ending(events: Iterable[dict[str, Any]]) -> Exit | None:
    seen: dict[str, dict[str, str]] = {}
    for event in events:
        seen[event["Action"]] = event["Actor"]["Attributes"]
        if "destroy" in seen:
            break
    return Exit(int(seen["die"]["exitCode"]), "oom" in seen, "kill" in seen) if "die" in seen else None
