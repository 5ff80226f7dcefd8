"""Where a worker runs."""

from contextlib import ExitStack

from tfconform.errors import UserError
from tfconform.options import CheckOptions
from tfconform.platforms import Platform
from tfconform.runners.host import HostRunner, own_runtime
from tfconform.runners.interface import Runner
from tfconform.targets.opening import OpenTarget


def prepared_runner(holds: ExitStack, opened: OpenTarget, options: CheckOptions, with_python: bool) -> Runner:
    """The runner for checks that run the target's code. UserError if it cannot run this target.

    Each is imported only when chosen: the Docker SDK alone takes longer to import than a check to run.
    """
    match options.run_in:
        case "wine":
            from tfconform.runners.wine import wine_runner

            return wine_runner(holds, opened, with_python)
        case "qemu":
            from tfconform.runners.qemu import qemu_runner

            return qemu_runner(holds, opened, with_python, options.cpu)
        case "docker":
            from tfconform.runners.docker import docker_runner

            return docker_runner(holds, opened, with_python, options)
    platform, host = opened.target.platform, Platform.host()
    if platform != host:
        raise UserError(
            f"This target is for {platform}, and this host is {host}.",
            f"Use --only audit to check its files alone, or {_way_to_run(platform, host)}.",
        )
    return HostRunner(own_runtime(opened.library))


def _way_to_run(platform: Platform, host: Platform) -> str:
    if host == Platform("linux", "x86_64") and platform == Platform("windows", "x86_64"):
        return "--run-in wine to run it"
    if platform.os == "linux":
        return f"--run-in {'qemu' if host.os == 'linux' else 'docker'} to run it"
    return f"check it on a {platform} machine"
