"""What a command works on when the user names no target."""

from typing import Any, NamedTuple

from tfconform.console import say
from tfconform.options import CheckOptions


class Job(NamedTuple):
    spec: str
    options: CheckOptions
    build: dict[str, Any] | None = None


def default_jobs(options: CheckOptions, doing: str = "checking") -> list[Job]:
    from tfconform.build.latest import latest_wheels
    from tfconform.targets.pinned import pinned_requirement

    if wheels := latest_wheels():
        say(f"No target given: {doing} the latest build, {', '.join(wheel.path.name for wheel in wheels)}.")
        return [Job(str(wheel.path), wheel.options(options), wheel.build) for wheel in wheels]
    say(f"No target given and nothing built yet: {doing} the pinned release, {pinned_requirement()}.")
    return [Job(pinned_requirement(), options)]
