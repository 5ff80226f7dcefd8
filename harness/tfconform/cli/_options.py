"""Flags that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from tfconform.errors import suggestion
from tfconform.options import DEFAULT_OUT, GROUPS, RUNNERS, CheckOptions

F = TypeVar("F", bound=Callable[..., Any])
_Callback = Callable[[click.Context, click.Parameter, str], Any]


def _groups(_ctx: click.Context, _param: click.Parameter, text: str) -> tuple[str, ...]:
    names = text.lower().replace(",", " ").split()
    for name in names or [""]:
        if name not in GROUPS:
            raise click.BadParameter(f"there is no group {name!r}. {suggestion(name, GROUPS)}")
    return tuple(group for group in GROUPS if group in names)


def _shard(_ctx: click.Context, _param: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def _shaped_like(pattern: str, example: str) -> _Callback:
    def check(_ctx: click.Context, _param: click.Parameter, text: str) -> str:
        if text and not re.fullmatch(pattern, text.strip()):
            raise click.BadParameter(f"{text!r} is not a version such as {example}.")
        return text.strip()

    return check


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    default=DEFAULT_OUT,
    show_default=True,
    help="Where the report goes.",
)
only_option = click.option(
    "--only", default=",".join(GROUPS), callback=_groups, metavar="GROUP,...", help=f"Of {', '.join(GROUPS)}."
)
selection_options = _together(
    only_option,
    click.option("-k", "--keyword", default="", metavar="EXPR", help="An id, or words as for pytest's -k."),
    click.option(
        "--thorough", is_flag=True, help="Add the slow checks, some of which ask the package index."
    ),
)
wheel_options = _together(
    click.option(
        "--platform", default="", metavar="TAG", help="Take a requirement's wheel for this platform."
    ),
    click.option(
        "--python",
        default="",
        metavar="X.Y",
        callback=_shaped_like(r"3\.\d+", "3.11"),
        help="Take a requirement's wheel for this Python.",
    ),
)
runner_options = _together(
    click.option(
        "--run-in",
        type=click.Choice(RUNNERS, case_sensitive=False),
        default="host",
        help="Where the target's code runs.",
    ),
    click.option("--image", default="", help="The base image for --run-in docker."),
    click.option("--cpu", default="", metavar="MODEL", help="The CPU model for --run-in qemu."),
)
worker_options = _together(
    click.option("-j", "--jobs", type=click.IntRange(0), default=0, help="Workers; 0 is one for each core."),
    click.option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        default=CheckOptions.timeout,
        show_default=True,
        help="Seconds before one case counts as a hang.",
    ),
    click.option(
        "--memory-limit-mb",
        type=click.IntRange(100),
        default=CheckOptions.memory_limit_mb,
        show_default=True,
        help="For each worker.",
    ),
)
policy_options = _together(
    click.option("--known", multiple=True, type=click.Path(), metavar="FILE", help="Add a file of waivers."),
    click.option(
        "--upstream-version",
        default="",
        metavar="X.Y.Z",
        callback=_shaped_like(r"\d+\.\d+(\.\d+)?", "2.21.0"),
        help="The release whose known defects apply.",
    ),
    click.option(
        "--require-device",
        type=click.Choice(["GPU"], case_sensitive=False),
        callback=lambda _ctx, _param, device: device or "",
        help="Fail if the target cannot use it.",
    ),
    click.option(
        "--size-limit-mb", type=click.FloatRange(0), default=0.0, help="A larger package is a finding."
    ),
    click.option(
        "--external-library",
        "external_libraries",
        multiple=True,
        metavar="GLOB",
        help="A library that your platform supplies.",
    ),
    click.option(
        "--cuda-architecture",
        "cuda_architectures",
        multiple=True,
        metavar="sm_NN",
        help="One that the binary must hold.",
    ),
)
# Each fills the field of CheckOptions that has its name.
check_options = _together(
    selection_options,
    click.option("--strict", is_flag=True, help="Fail on known defects too."),
    click.option(
        "--baseline", default="", metavar="RESULTS", help="Fail only on findings that this run lacks."
    ),
    wheel_options,
    runner_options,
    click.option(
        "--shard", default="1/1", callback=_shard, metavar="I/N", help="Run one part of the checks."
    ),
    click.option("--shuffle", type=int, metavar="SEED", help="Run the checks in a random order."),
    click.option("-x", "--fail-fast", is_flag=True, help="Stop at the first failure."),
    worker_options,
    policy_options,
)
