"""Start pytest with the plug-ins that make it a worker."""

import os
from pathlib import Path

import pytest

from tfconform.options import CheckOptions
from tfconform.suite import PACKAGE
from tfconform.trace import Trace
from tfconform.worker.channel import Channel
from tfconform.worker.fixtures import Context, Fixtures
from tfconform.worker.lifetime import crash_quietly, die_with_parent
from tfconform.worker.selection import Selection, pytest_arguments
from tfconform.worker.server import Server


def main() -> int:
    die_with_parent()
    crash_quietly()
    channel = Channel()
    start = channel.receive()
    options, scratch = CheckOptions.from_dict(start["options"]), Path(start["scratch"])
    # Set here, as Wine replaces or itself reads the ones that a runner would pass.
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)))
    context = Context(options, scratch, Trace(Path(start["trace"])))
    selection = Selection(options)
    pytest.register_assert_rewrite(PACKAGE)
    return pytest.main(
        [*pytest_arguments(options, scratch), "-qq", "--capture=no", "--no-header", "-pno:terminalprogress"],
        plugins=[selection, Fixtures(context), Server(channel, context, selection, start["lists_checks"])],
    )
