"""Refuse a machine that cannot finish the build, before it starts."""

import shutil

from tfconform import cache
from tfconform.build.env import Env
from tfconform.build.plan import GB, Plan
from tfconform.containers.engine import Engine
from tfconform.errors import UserError


def require_room(plan: Plan, engine: Engine) -> None:
    env = plan.env
    memory_gb = min(engine.memory_bytes / GB, env.memory_gb or float("inf"))
    if memory_gb < env.min_memory_gb:
        raise UserError(
            f"Docker gives the build {memory_gb:.1f} GB of memory, and it needs {env.min_memory_gb:g} GB.",
            "Give Docker more memory, or lower min_memory_gb with --set.",
        )
    # An output tree that exists has taken most of its room already.
    needed_gb = env.min_disk_gb / 10 if plan.layout.output.exists() else env.min_disk_gb
    free_gb = shutil.disk_usage(cache.folder("bazel")).free / GB
    if free_gb < needed_gb:
        raise UserError(
            f"The cache at {cache.root()} has {free_gb:.1f} GB free, and the build needs {needed_gb:g} GB.",
            "Free some, set TFCONFORM_CACHE to a larger disk, or lower min_disk_gb with --set.",
        )


def require_platform(name: str, env: Env, engine: Engine) -> None:
    wanted, found = env.target_platform, engine.platform
    if wanted == found:
        return
    if wanted.os == "windows":
        next_step = (
            "Use a Windows host, and in Docker Desktop choose 'Switch to Windows containers'. "
            "--dry-run shows the plan on any host."
        )
    elif found.os == "windows":
        next_step = "In Docker Desktop, choose 'Switch to Linux containers'."
    else:
        fitting = "arm64" if found.arch == "arm64" else "cpu"
        next_step = f"Build on an {wanted.arch} machine, or use the env {fitting}."
    raise UserError(
        f"{name} needs an engine that runs {wanted.os.title()} containers on {wanted.arch}; "
        f"this one runs {found.os.title()} containers on {found.arch}.",
        next_step,
    )
