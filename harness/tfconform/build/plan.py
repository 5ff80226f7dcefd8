"""From an env and a checkout to the exact image, mounts and commands. Nothing here needs Docker."""

import os
import re
import sys
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

import psutil

from tfconform import cache
from tfconform.build.bazelrc import WORKSPACE_PREFIX, joined, variables
from tfconform.build.checkout import Checkout
from tfconform.build.cuda import plan_cuda
from tfconform.build.env import Env
from tfconform.build.layout import Layout
from tfconform.build.secrets import Secrets
from tfconform.build.source import CONFIGURE_RC, Source
from tfconform.containers.engine import Container, Mount
from tfconform.containers.images import Recipe
from tfconform.errors import UserError

GB = 1 << 30
_BAZEL_GB = 3  # its server, holding TensorFlow's graph
_JOB_GB = 2  # a compiler, on a heavy file
_UPSTREAM_IMAGE_ONLY = re.compile(r"=/dt\d+|@sigbuild|@ml2014")
_NIGHTLY_SCRIPT = "python3 tensorflow/tools/ci_build/update_version.py --nightly"


class Machine(NamedTuple):
    cores: int
    memory_bytes: int

    @classmethod
    def host(cls) -> "Machine":
        return cls(os.cpu_count() or 1, psutil.virtual_memory().total)


@dataclass(frozen=True)
class Plan:
    name: str
    env: Env
    source: Source
    layout: Layout
    recipes: tuple[Recipe, ...]  # each is the base of the next; none for a ready image
    container: Container
    pre_build: tuple[tuple[str, ...], ...]
    command: tuple[str, ...]
    files: dict[Path, str]  # to write before the first container starts
    private_flags: tuple[str, ...]  # those that hold a secret, which Bazel reads from a file
    secrets: Secrets
    python: str
    jobs: int
    bazel_version: str
    cuda_architectures: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def builds_a_copy(self) -> bool:
        return self.container.mounts[0].source == self.layout.source_copy

    @property
    def disk_cache(self) -> Path | None:
        return (
            Path(self.layout.disk_cache(self.env.disk_cache_path).source)
            if _uses_disk_cache(self.env)
            else None
        )

    @property
    def registry_image(self) -> str:
        return f"{self.env.registry.rstrip('/')}/{self.container.image}"


def make_plan(name: str, env: Env, source: Source, machine: Machine) -> Plan:
    """Raises `UnbuildableError` if the checkout lacks something that the env needs."""
    checkout, secrets = Checkout(source, env), Secrets()
    layout = Layout(
        cache.key_of(source.folder, env.platform, env.configs)[:12], env.target_platform.os == "windows"
    )
    python = env.python or f"{sys.version_info.major}.{sys.version_info.minor}"
    jobs = env.jobs or _jobs_for(machine, env)
    recipes = _recipes(env)
    notes = _source_notes(source)
    checkout.require_target(env.target)
    if env.bazel == Env.bazel and not env.image:
        checkout.require_bazel_version()

    configs = _toolchain_flags(env, checkout, notes)
    version_flags, version_commands = _versioning(env, checkout)
    settings = [
        f"--repo_env=HERMETIC_PYTHON_VERSION={python}",
        f"--repo_env=TF_PYTHON_VERSION={python}",  # its name up to 2.17
        *version_flags,
        f"--jobs={jobs}",
        *_cache_flags(env, layout, secrets),
        *_image_flags(recipes),
        *_reporting_flags(layout),
        *joined(env.bazel_args),
    ]
    checkout.require_configs(_configs_in([*configs, *settings]))
    cuda = plan_cuda(env, checkout, [*configs, *settings])
    flags = [*configs, *(f"--config={config}" for config in cuda.configs), *settings, *cuda.last_flags]
    expanded = checkout.bazelrc.expand(flags)
    if "HERMETIC_REQUIREMENTS_LOCK" not in variables(expanded):
        checkout.require_python(python)
    if env.remote_cache and "tf_public_cache" in env.configs:
        raise UserError(
            "Bazel uses one remote cache at a time.", "Leave out either public-cache or remote_cache."
        )

    secrets.learn(expanded)
    private_flags = tuple(flag for flag in flags if secrets.mask(flag) != flag)
    rc_paths, files = _rc_files(env, layout, private_flags)
    pre_build = (*env.pre_build, *version_commands)
    mounts = [*_source_mounts(source, layout, bool(pre_build), files), layout.state, layout.downloads]
    if _uses_disk_cache(env):
        mounts.append(layout.disk_cache(env.disk_cache_path))
    return Plan(
        name=name,
        env=env,
        source=source,
        layout=layout,
        recipes=recipes,
        container=Container(
            image=env.image or recipes[-1].tag,
            mounts=(*mounts, *cuda.mounts, *env.mounts),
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
            *(flag for flag in flags if flag not in private_flags),
            env.target,
        ),
        files=files,
        private_flags=private_flags,
        secrets=secrets,
        python=python,
        jobs=jobs,
        bazel_version=checkout.bazel_version,
        cuda_architectures=cuda.architectures,
        notes=tuple(notes),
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


def _toolchain_flags(env: Env, checkout: Checkout, notes: list[str]) -> list[str]:
    """The env's configs, with stand-ins for any that work only in TensorFlow's own images."""
    configs = list(env.configs)
    for config in () if env.image else env.configs:
        expanded = checkout.bazelrc.expand([f"--config={config}"])
        if config in env.fallback_configs and any(map(_UPSTREAM_IMAGE_ONLY.search, expanded)):
            position = configs.index(config)
            local = ["clang_local"] if checkout.has_config("clang_local") else []
            configs[position : position + 1] = [*env.fallback_configs[config].split(), *local]
            notes.append(
                f"This checkout's {config} needs TensorFlow's own image, so the image's Clang is used."
            )
    return [
        *(f"--config={config}" for config in configs),
        *(env.fallback_args if configs != [*env.configs] else ()),
    ]


def _configs_in(flags: list[str]) -> list[str]:
    return [flag.removeprefix("--config=") for flag in flags if flag.startswith("--config=")]


def _versioning(env: Env, checkout: Checkout) -> tuple[list[str], list[str]]:
    """The flags and the pre-build commands that name the wheel and its version."""
    nightly = env.versioning == "nightly"
    name = env.wheel_name.replace("tensorflow", "tf_nightly", 1) if nightly else env.wheel_name
    if env.version_suffix and env.versioning != "release":
        raise UserError("version_suffix applies only to a release.", "Add the env release.")
    values, commands = {"WHEEL_NAME": name}, []
    if env.versioning and "ML_WHEEL_TYPE" in variables(checkout.bazelrc.expand([])):
        values["ML_WHEEL_TYPE"] = env.versioning
        if nightly:
            values["ML_WHEEL_BUILD_DATE"] = env.build_date or f"{datetime.now(timezone.utc):%Y%m%d}"
        elif env.version_suffix:
            values["ML_WHEEL_VERSION_SUFFIX"] = env.version_suffix
    elif env.version_suffix or (nightly and env.build_date):
        raise UserError(
            f"{checkout.source} keeps its version in its files, so it takes no version_suffix or build_date.",
            "Run its tensorflow/tools/ci_build/update_version.py as a pre_build command.",
        )
    elif nightly:
        commands.append(_NIGHTLY_SCRIPT)
    return [f"--repo_env={variable}={value}" for variable, value in values.items()], commands


def _uses_disk_cache(env: Env) -> bool:
    return env.disk_cache or env.disk_cache_path is not None


def _cache_flags(env: Env, layout: Layout, secrets: Secrets) -> list[str]:
    flags = [f"--repository_cache={layout.downloads.target}/repositories"]
    if _uses_disk_cache(env):
        flags.append(f"--disk_cache={layout.disk_cache(env.disk_cache_path).target}")
    if env.remote_cache:
        flags.append(f"--remote_cache={env.remote_cache}")
        flags.append(f"--remote_upload_local_results={str(env.remote_upload).lower()}")
    if env.remote_executor:
        flags.append(f"--remote_executor={env.remote_executor}")
    if env.remote_instance:
        flags.append(f"--remote_instance_name={env.remote_instance}")
    flags += [f"--remote_header={header}={value}" for header, value in env.remote_headers.items()]
    return [secrets.expand(flag) for flag in flags]


def _image_flags(recipes: tuple[Recipe, ...]) -> list[str]:
    """Bazel does not track the image's tools; without these, a cache would serve another image's results."""
    options = ("--action_env", "--host_action_env") if recipes else ()
    return [f"{option}=TFCONFORM_IMAGE={recipes[-1].tag}" for option in options]


def _reporting_flags(layout: Layout) -> list[str]:
    return [
        "--experimental_convenience_symlinks=ignore",  # they would land in the checkout
        "--noannounce_rc",  # it would print the secrets in rc files
        "--color=no",
        "--curses=no",
        f"--build_event_json_file={layout.to_container(layout.events)}",
        "--nobuild_event_json_file_path_conversion",
        "--bes_outerr_buffer_size=1",  # so that progress is an event at once
    ]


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
