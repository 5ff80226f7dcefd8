"""The C API checks as a whole, on the pinned wheel."""

import sys
from ctypes.util import find_library
from shutil import which

import pytest

from tests.faults.shim import FAULT_VARIABLE, Shim
from tfconform_checks.capi import coverage

pytestmark = pytest.mark.real


def test_thorough_run_reaches_its_coverage_and_explains_each_gap(tfconform, real_target):
    done = tfconform("check", real_target.target.location, "--only", "capi", "--thorough", "-k", "not soak")
    assert done.status == 0, done.output
    run = done.run
    exported, called = (set(run["coverage"]["functions"][part]) for part in ("exported", "called"))
    covered, behaviours = set(run["coverage"]["upstream"]), run["inventory"]["upstream_behaviours"]
    assert covered <= behaviours.keys()
    assert called.isdisjoint(coverage.UNCALLED_FUNCTIONS)
    assert covered.isdisjoint(coverage.UNCOVERED_BEHAVIOURS)

    servers = done.results["capi.cluster.servers.running_server_is_deleted"]
    if servers["outcome"] == "skipped":
        pytest.skip(f"coverage is complete only with the cluster checks: {servers['message']}")
    if not which("cc"):
        pytest.skip("coverage is complete only with the plug-in checks, which need a C compiler")
    assert exported - called == run["inventory"]["uncalled"].keys()
    assert behaviours.keys() - covered == {name for name, reason in behaviours.items() if reason}
    assert len(called & exported) >= 0.95 * len(exported)
    assert len(covered) >= 300


@pytest.fixture(scope="module")
def faulty_library(real_target, tmp_path_factory):
    if sys.platform != "linux" or not which("cc"):
        pytest.skip("the fault-planting library needs Linux and a C compiler")
    return Shim(real_target.library, real_target.target.tf_version, tmp_path_factory.mktemp("shim")).link()


@pytest.mark.rig
@pytest.mark.parametrize("allocator", ["c", "jemalloc", "tcmalloc_minimal"])
def test_a_small_leak_and_no_other_is_found_under_each_allocator(tfconform, faulty_library, allocator):
    if not (preload := find_library(allocator)):
        pytest.skip(f"lib{allocator} is not installed")
    variables = {"LD_PRELOAD": preload, FAULT_VARIABLE: "leak:TFE_MonitoringDeleteBuckets"}
    done = tfconform(
        "check", faulty_library, "--only", "capi", "-k", "capi.leaks. and not Sampler", env=variables
    )
    failed = [
        name for name, result in done.results.items() if result["outcome"] in ("failed", "crashed", "timeout")
    ]
    assert failed == ["capi.leaks.quick[buckets]"], done.output
