"""The forwarding library, compiled once over the pinned release."""

import shutil
import sys

import pytest

from tests.faults.shim import FAULT_VARIABLE, Shim
from tfconform.check import quiet_run
from tfconform.options import CheckOptions


@pytest.fixture(scope="session")
def shim(request, tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    target, _, real = request.getfixturevalue("real_target")
    return Shim(real, target.tf_version, tmp_path_factory.mktemp("shim"))


@pytest.fixture(scope="session")
def forwarder(shim):
    return shim.link()


@pytest.fixture
def run_with(forwarder, monkeypatch):
    """Results by id, of these capi checks with this fault planted."""

    def run(fault, *checks, target=forwarder, **options):
        monkeypatch.setenv(FAULT_VARIABLE, fault)
        ids = tuple(f"capi.{check}" for check in checks)
        done = quiet_run(str(target), CheckOptions(only=("capi",), ids=ids, **options))
        results = {result.id.removeprefix("capi."): result for result in done.results}
        assert results.keys() >= set(checks)
        return results

    return run
