"""`tfconform build`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfconform.cli._options import check_options, out_option
from tfconform.console import printable, say
from tfconform.errors import UserError
from tfconform.options import CheckOptions

if TYPE_CHECKING:
    from tfconform.build.matrix import BuildResult

# What `git bisect run` takes as "cannot tell of this commit" and as "stop".
_BISECT_SKIP, _BISECT_ABORT = 125, 128
# These flags of a check would read here as if they were about the build.
_NOT_FOR_A_BUILD = (
    "platform",
    "python",
    "image",
    "cpu",
    "jobs",
    "shard",
    "cuda_architectures",
    "external_libraries",
)


@click.command("build", short_help="Build a wheel in Docker, then check it.")
@click.argument("envs", nargs=-1, required=True, metavar="ENV[,ENV...]...")
@click.option("--source", default="", metavar="PATH|GIT_URL", help="By default, TensorFlow's own repository.")
@click.option("--ref", default="", help="A branch, tag or commit. By default, a local checkout as it stands.")
@click.option("--env", "layers", multiple=True, metavar="ENV", help="Add a layer to every build.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Set one key of the env.")
@click.option("--bazel-arg", "bazel_args", multiple=True, metavar="ARG", help="Add a flag to `bazel build`.")
@click.option("--clean", is_flag=True, help="Start from an empty output tree. Caches stay.")
@click.option("--dry-run", is_flag=True, help="Print the image, mounts and commands. Needs no Docker.")
@click.option(
    "--git-bisect", is_flag=True, help="Exit as `git bisect run` expects, skipping what does not build."
)
@out_option
@check_options
def command(
    envs: tuple[str, ...],
    source: str,
    ref: str,
    layers: tuple[str, ...],
    settings: tuple[str, ...],
    bazel_args: tuple[str, ...],
    clean: bool,
    dry_run: bool,
    git_bisect: bool,
    out: Path,
    **flags: Any,
) -> None:
    """Build one wheel for each argument, and check it.

    An argument is envs joined by commas, as in cuda,py312,disk-cache: a platform (cpu, cuda, cuda13, arm64,
    windows), then any of py310 to py314, nightly, release, disk-cache, public-cache, remote-cache,
    remote-execution, or a YAML file of your own. With no --source and no --ref, it builds the pinned release.
    """
    from tfconform.build import describe
    from tfconform.build.matrix import BuildRequest, build_and_check, plans_of

    request = BuildRequest(
        [",".join((env, *layers)) for env in envs], source, ref, settings, bazel_args, clean
    )
    if dry_run:
        click.echo(printable("\n\n".join(map(describe.dry_run, plans_of(request)))))
        return
    try:
        results = build_and_check(request, CheckOptions(**flags), out)
    except UserError as error:
        say(f"Error: {error}")
        sys.exit(_BISECT_ABORT if git_bisect else 2)
    if len(results) > 1:
        click.echo("".join(f"\n{_verdict(result):<14} {printable(result.name)}" for result in results))
    statuses = set(map(_bisect_status, results)) if git_bisect else {result.status for result in results}
    sys.exit(1 if 1 in statuses else max(statuses))


command.params = [param for param in command.params if param.name not in _NOT_FOR_A_BUILD]


def _verdict(result: "BuildResult") -> str:
    return ("PASS", "FAIL", "INCOMPLETE")[result.status] if result.has_wheel else "NO WHEEL"


def _bisect_status(result: "BuildResult") -> int:
    if result.source_at_fault:
        return _BISECT_SKIP
    return _BISECT_ABORT if result.status == 2 else result.status
