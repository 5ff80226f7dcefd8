"""From an env and a checkout to the exact image, mounts and commands. Nothing here needs Docker."""

import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import psutil

from tfconform import cache
from tfconform.build.bazelrc import WORKSPACE_PREFIX
from tfconform.build.checkout import Checkout
from tfconform.build.env import Env
from tfconform.build.flags import plan_flags
from tfconform.build.layout import Layout
from tfconform.build.secrets import Secrets
from tfconform.build.source import CONFIGURE_RC, Source
from tfconform.containers.engine import Container, Mount
from tfconform.containers.images import Recipe
from tfconform.errors import UserError

GB = 1 << 30
_BAZEL_GB = 3  # its server, holding TensorFlow's graph
_JOB_GB = 2  # a compiler, on a heavy file


class Machine(NamedTuple):
    cores: int
    memory_bytes: int

    @classmethod
    def host(cls) -> "Machine":
        return cls(os.cpu_count() or 1, psutil.virtual_memory().total)


@dataclass(frozen=True)
class Plan:
    name: str
    env: Env  # with its Python and jobs filled in
    source: Source
    layout: Layout
    recipes: tuple[Recipe, ...]  # each is the base of the next; none for a ready image
    container: Container
    pre_build: tuple[tuple[str, ...], ...]
    command: tuple[str, ...]
    files: dict[Path, str]  # to write before the first container starts
    private_flags: tuple[str, ...]  # those that hold a secret, which Bazel reads from a file
    secrets: Secrets
    bazel_version: str
    cuda_architectures: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def builds_a_copy(self) -> bool:
        return self.container.mounts[0].source == self.layout.source_copy

    @property
    def registry_image(self) -> str:
        return f"{self.env.registry.rstrip('/')}/{self.container.image}"


def make_plan(name: str, env: Env, source: Source, machine: Machine) -> Plan:
    """Raises `UnbuildableError` if the checkout lacks something that the env needs."""
    python = env.python or f"{sys.version_info.major}.{sys.version_info.minor}"
    env = replace(env, python=python, jobs=env.jobs or _jobs_for(machine, env))
    checkout, layout, secrets, recipes = (
        Checkout(source, env),
        Layout.of(env, source),
        Secrets(),
        _recipes(env),
    )
    checkout.require_target(env.target)
    if env.bazel == Env.bazel and not env.image:
        checkout.require_bazel_version()
    flags = plan_flags(env, checkout, layout, secrets, recipes[-1].tag if recipes else "")
    private_flags = tuple(flag for flag in flags.all if secrets.mask(flag) != flag)
    rc_paths, files = _rc_files(env, layout, private_flags)
    pre_build = (*env.pre_build, *flags.pre_build)
    source_mounts = _source_mounts(source, layout, bool(pre_build), files)
    return Plan(
        name=name,
        env=env,
        source=source,
        layout=layout,
        recipes=recipes,
        container=Container(
            image=env.image or recipes[-1].tag,
            mounts=(*source_mounts, *layout.mounts, *flags.cuda.mounts, *env.mounts),
            environment=_environment(env, layout, secrets),
            workdir=layout.inside("src"),
            network=env.network,
            memory_bytes=int(env.memory_gb * GB),
            labels={"tfconform.build": cache.key_of(layout.folder)},
        ),
        pre_build=tuple(("bash", "-eo", "pipefail", "-c", command) for command in pre_build),
        command=(
            env.bazel,
            f"--output_base={layout.to_container(layout.output)}",
            f"--output_user_root={layout.to_container(layout.installation)}",
            *(f"--bazelrc={path}" for path in rc_paths),
            *env.startup_args,
            "build",
            *(flag for flag in flags.all if flag not in private_flags),
            env.target,
        ),
        files=files,
        private_flags=private_flags,
        secrets=secrets,
        bazel_version=checkout.bazel_version,
        cuda_architectures=flags.cuda.architectures,
        notes=(*_source_notes(source), *flags.notes),
    )


def _jobs_for(machine: Machine, env: Env) -> int:
    memory_gb = min(machine.memory_bytes / GB, env.memory_gb or float("inf"))
    return max(1, min(machine.cores, int((memory_gb - _BAZEL_GB) // _JOB_GB)))


def _recipes(env: Env) -> tuple[Recipe, ...]:
    if env.image:
        return ()
    if env.push and not env.registry:
        raise UserError("push is set, but no registry.", "Add --set registry=HOST/PATH.")
    if not env.dockerfile:
        raise UserError(
            "The env has neither an image nor a dockerfile.", "Set one, or extend a platform env."
        )
    recipes: list[Recipe] = []
    for dockerfile in env.dockerfile:
        base = recipes[-1].tag if recipes else env.base_image
        recipes.append(Recipe(dockerfile, {**env.build_args, **({"BASE_IMAGE": base} if base else {})}))
    return tuple(recipes)


def _source_notes(source: Source) -> list[str]:
    if not source.is_readable:
        return ["The source is not fetched yet, so this plan assumes the layout of current TensorFlow."]
    notes = []
    if (source.folder / CONFIGURE_RC).exists():
        notes.append(f"The checkout's {CONFIGURE_RC} is ignored, since it describes the host.")
    if source.read(".bazelrc.user"):
        notes.append("The checkout's .bazelrc.user applies.")
    return notes


def _rc_files(env: Env, layout: Layout, private_flags: tuple[str, ...]) -> tuple[list[str], dict[Path, str]]:
    """The container's paths of the extra rc files, and those to write. Windows cannot mount a single file."""
    paths, files = [], {}
    for number, path in enumerate(env.bazelrc, 1):
        if path.as_posix().startswith(WORKSPACE_PREFIX):
            paths.append(f"{layout.inside('src')}/{path.as_posix().removeprefix(WORKSPACE_PREFIX)}")
        else:
            copy = layout.run / f"{number}.bazelrc"
            files[copy] = path.read_text(encoding="utf-8-sig", errors="replace")
            paths.append(layout.to_container(copy))
    if private_flags:
        escaped = (re.sub(r"""([\s\\'"#])""", r"\\\1", flag) for flag in private_flags)
        files[layout.private_rc] = "".join(f"build {flag}\n" for flag in escaped)
        paths.append(layout.to_container(layout.private_rc))
    return paths, files


def _source_mounts(source: Source, layout: Layout, edited: bool, files: dict[Path, str]) -> list[Mount]:
    """The checkout is never writable: commands that edit it get a copy."""
    inside, configured = layout.inside("src"), (source.folder / CONFIGURE_RC).exists()
    if edited or (configured and layout.windows):
        mounts = [Mount(layout.source_copy, inside, writable=True)]
        # TensorFlow records `git describe` in the wheel. Windows cannot mount inside a mount.
        if (source.folder / ".git").is_dir() and not layout.windows:
            mounts.append(Mount(source.folder / ".git", f"{inside}/.git"))
        return mounts
    if configured:
        empty = layout.run / "empty"
        files[empty] = ""
        return [Mount(source.folder, inside), Mount(empty, f"{inside}/{CONFIGURE_RC}")]
    return [Mount(source.folder, inside)]


def _environment(env: Env, layout: Layout, secrets: Secrets) -> dict[str, str]:
    # The caller's user id has no account in the image, and Bazel needs a name and a home.
    account = {} if layout.windows else {"USER": "builder", "HOME": "/tmp"}
    return {
        **account,
        "BAZELISK_HOME": f"{layout.downloads.target}/bazelisk",
        **{name: secrets.expand(value) for name, value in env.environment.items()},
    }
