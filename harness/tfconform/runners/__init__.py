"""Where a worker runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from tfconform.errors import UserError
from tfconform.options import CheckOptions
from tfconform.platforms import Platform
from tfconform.runners.host import HostRunner, worker_arguments
from tfconform.runners.interface import Runner
from tfconform.targets.opening import OpenTarget


@contextmanager
def prepared_runner(opened: OpenTarget, options: CheckOptions) -> Iterator[Runner]:
    """The runner for checks that run the target's code. UserError if it cannot run this target."""
    platform = opened.target.platform
    if options.run_in != "host":
        raise UserError(f"The {options.run_in} runner is not available.", "Use --run-in host.")
    if platform != Platform.host():
        raise UserError(
            f"This target is for {platform}, and this host is {Platform.host()}.",
            "Use --only audit to check its files alone, or --run-in wine or --run-in qemu to run it.",
        )
    yield HostRunner(worker_arguments(opened.library))
