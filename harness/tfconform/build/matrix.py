"""Build and check each env in turn. One that fails does not stop the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfconform.build import latest
from tfconform.build.checkout import UnbuildableError
from tfconform.build.env import Env
from tfconform.build.job import LOG_NAME, NoWheel, build_wheel, claim_build_folder, plan_for
from tfconform.build.latest import BuiltWheel
from tfconform.build.layers import load_env
from tfconform.build.plan import Machine, Plan, make_plan
from tfconform.build.preflight import require_platform
from tfconform.build.source import find_source
from tfconform.check import check_target, new_ledger
from tfconform.console import say
from tfconform.containers.engine import Engine
from tfconform.errors import UserError
from tfconform.files import safe_name
from tfconform.options import CheckOptions


@dataclass(frozen=True)
class BuildRequest:
    envs: Sequence[str]  # each is one build, of layers joined by commas
    source: str = ""
    ref: str = ""
    settings: Sequence[str] = ()
    bazel_args: Sequence[str] = ()
    clean: bool = False


@dataclass(frozen=True)
class BuildResult:
    name: str
    status: int  # as the command's exit status
    has_wheel: bool
    source_at_fault: bool = False  # for there being no wheel


def plans_of(request: BuildRequest) -> Iterator[Plan]:
    """The plans for a dry run, which uses neither Docker nor the network."""
    envs = _envs(request)
    source = find_source(request.source, request.ref, offline=True)
    return (make_plan(name, env, source, Machine.host()) for name, env in envs.items())


def build_and_check(request: BuildRequest, options: CheckOptions, out: Path) -> list[BuildResult]:
    """Raises `UserError` for what would stop every build: a wrong env or source, or no engine."""
    wheels: dict[str, BuiltWheel | None] = dict.fromkeys(request.envs)
    # A refusal must not leave an earlier wheel standing as the latest, nor count as a first build.
    if latest.has_record():
        latest.record(wheels)
    envs = _envs(request)
    new_ledger(options)  # a wrong --baseline or --known is refused now, and not hours later
    folders = _folders(list(envs), out)
    for folder in folders.values():
        claim_build_folder(folder)
    engine = Engine()
    if len(envs) == 1:
        require_platform(*next(iter(envs.items())), engine)  # before a long fetch
    source = find_source(request.source, request.ref)

    def build_one(name: str) -> BuildResult:
        plan = plan_for(name, envs[name], source, engine)
        latest.record(wheels)
        built = build_wheel(plan, engine, folders[name], clean=request.clean)
        if isinstance(built, NoWheel):
            return BuildResult(name, built.run.exit_status, False, built.source_at_fault)
        wheels[name] = built
        latest.record(wheels)
        return BuildResult(name, _check(built, options, folders[name]), True)

    results = []
    for name in envs:
        try:
            results.append(build_one(name))
        except UserError as error:
            say(f"Error: {error}")
            results.append(
                BuildResult(name, 2, wheels[name] is not None, isinstance(error, UnbuildableError))
            )
    return results


def _envs(request: BuildRequest) -> dict[str, Env]:
    envs = {name: load_env(name, request.settings) for name in request.envs}
    return {
        name: replace(env, bazel_args=(*env.bazel_args, *request.bazel_args)) for name, env in envs.items()
    }


def _folders(names: list[str], out: Path) -> dict[str, Path]:
    if len(names) == 1:
        return {names[0]: out}
    layers = [[re.sub(r"\.ya?ml$", "", Path(layer).name) for layer in name.split(",")] for name in names]
    return {
        name: out / f"{number}-{safe_name('-'.join(short))}"
        for number, (name, short) in enumerate(zip(names, layers, strict=True), 1)
    }


def _check(wheel: BuiltWheel, options: CheckOptions, out: Path) -> int:
    facts = {**wheel.build, "artifact": wheel.path.name, "log": LOG_NAME}
    return check_target(str(wheel.path), wheel.options(options), out, build=facts).exit_status
