"""Images named after their inputs: built once, or taken from a registry."""

import json
import re
import shlex
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import docker.errors
import docker.utils

from tfconform import cache
from tfconform.containers.engine import Engine, EngineError
from tfconform.containers.output import whole_lines
from tfconform.errors import UserError
from tfconform.files import sha256_of

_COPY = re.compile(r"^\s*(?:COPY|ADD)\s+(.+)", re.IGNORECASE | re.MULTILINE)
_CONTINUATION = re.compile(r"[\\`][ \t]*\n")
_BASE_DEFAULT = re.compile(r"^\s*ARG\s+BASE_IMAGE=(\S+)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[\d*m")

Log = Callable[[str], None]


@dataclass(frozen=True)
class Recipe:
    """A Dockerfile and its build arguments. The Dockerfile's folder is the context."""

    dockerfile: Path
    arguments: Mapping[str, str]

    @cached_property
    def tag(self) -> str:
        """Changes when the Dockerfile, a file that it copies or an argument does."""
        files = [(name, sha256_of(self.context / name)) for name in self.inputs]
        name = re.sub(r"[^a-z0-9]+", "-", f"tfconform-{self.context.name.lower()}").strip("-")
        return f"{name}:{cache.key_of(files, sorted(self.arguments.items()))[:16]}"

    @property
    def context(self) -> Path:
        return self.dockerfile.parent

    @property
    def base(self) -> str:
        default = _BASE_DEFAULT.search(self._text)
        return self.arguments.get("BASE_IMAGE") or (default[1] if default else "")

    @cached_property
    def inputs(self) -> list[str]:
        """The files that the build can see. The folder may be a whole checkout, so not all of it."""
        patterns = [pattern for copy in _COPY.findall(self._text) for pattern in _copied(copy)]
        ignore = self.context / ".dockerignore"
        lines = (
            ignore.read_text(encoding="utf-8-sig", errors="replace").splitlines() if ignore.exists() else []
        )
        rules = [] if {".", "./"} & set(patterns) else ["*", *(f"!{pattern}" for pattern in patterns)]
        rules += [line.strip() for line in lines if line.strip() and not line.startswith("#")]
        names = docker.utils.exclude_paths(str(self.context), rules, self.dockerfile.name)
        return sorted(Path(name).as_posix() for name in names if (self.context / name).is_file())

    @cached_property
    def _text(self) -> str:
        return _CONTINUATION.sub(" ", self.dockerfile.read_text(encoding="utf-8-sig", errors="replace"))


def _copied(operands: str) -> list[str]:
    """The sources of one COPY or ADD; the whole context where they cannot be told."""
    if "--from=" in operands:
        return []
    operands = re.sub(r"^(--\S+\s+)*", "", operands)
    try:
        words: list[str] = json.loads(operands) if operands.startswith("[") else shlex.split(operands)
    except ValueError:
        return ["."]
    return ["." if "$" in word else word for word in words[:-1]]


def build(engine: Engine, recipe: Recipe, log: Log, network: str = "") -> None:
    with (
        engine.asking(f"build {recipe.dockerfile}"),
        tempfile.TemporaryFile() as context,
    ):
        docker.utils.create_archive(str(recipe.context), files=recipe.inputs, fileobj=context)
        messages = engine.client.api.build(
            fileobj=context,
            custom_context=True,
            dockerfile=recipe.dockerfile.name,
            tag=recipe.tag,
            buildargs=dict(recipe.arguments),
            network_mode=network or None,
            rm=True,
            forcerm=True,
            decode=True,
        )
        failure = _follow(messages, log)
    if failure:
        raise EngineError(
            f"The image from {recipe.dockerfile} did not build:\n{failure}",
            "Check the Dockerfile, its base image and the container's network.",
        )


def is_current(engine: Engine, recipe: Recipe) -> bool:
    """Whether the engine has the image, made from the base image as that now is."""
    image, base = _inspect(engine, recipe.tag), _inspect(engine, recipe.base)
    if image is None or base is None:
        return image is not None
    base_layers = base["RootFS"]["Layers"]
    return bool(image["RootFS"]["Layers"][: len(base_layers)] == base_layers)


def has_image(engine: Engine, name: str) -> bool:
    return _inspect(engine, name) is not None


def digest_of(engine: Engine, name: str) -> str:
    """The name by which a registry serves exactly this image, or else its local id."""
    image = _inspect(engine, name) or {}
    return str(next(iter(image.get("RepoDigests") or ()), image.get("Id", "")))


def pull(engine: Engine, name: str, log: Log) -> bool:
    """False if the registry has no such image."""
    api = engine.client.api
    with engine.asking(f"pull {name}"):
        try:
            failure = _follow(api.pull(name, stream=True, decode=True), log)
        except docker.errors.NotFound:
            return False
        if failure:
            raise EngineError(f"Cannot pull {name}: {failure}", "Check the registry and run again.")
    return True


def add_name(engine: Engine, image: str, name: str) -> None:
    with engine.asking(f"tag {image} as {name}"):
        engine.client.api.tag(image, *docker.utils.parse_repository_tag(name))


def push(engine: Engine, name: str, log: Log) -> None:
    with engine.asking(f"push {name}"):
        failure = _follow(engine.client.api.push(name, stream=True, decode=True), log)
    if failure:
        raise UserError(f"Cannot push {name}: {failure}", "Check the registry's name, and `docker login`.")


def _inspect(engine: Engine, name: str) -> dict[str, Any] | None:
    with engine.asking(f"look up the image {name}"):
        try:
            return engine.client.images.get(name).attrs if name else None
        except docker.errors.NotFound:
            return None


def _follow(messages: Iterable[dict[str, Any]], log: Log) -> str:
    """Log what the engine reports. Returns its error, after the last lines of output; empty on success."""
    recent: deque[str] = deque(maxlen=9)
    failed = False

    def pieces() -> Iterator[str]:
        nonlocal failed
        for message in messages:
            yield _COLOUR.sub("", message.get("stream", ""))
            if "status" in message and not message.get("progressDetail"):
                yield f"{message.get('id', '')} {message['status']}\n".lstrip()
            if "error" in message:
                failed = True
                yield f"\n{message['error']}"
                return

    for line in filter(str.strip, whole_lines(pieces())):
        recent.append(line)
        log(line)
    return "\n".join(recent) if failed else ""
