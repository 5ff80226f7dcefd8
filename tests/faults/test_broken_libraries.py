"""Libraries that crash, hang, lack something or misstate their version."""

import pytest

from tests.support.packages import ENTRY, make_wheel

pytestmark = [pytest.mark.real, pytest.mark.rig]

USES_MATMUL = "matmul.sync_error_is_immediate[CPU]"
USES_NO_MATMUL = "dlpack.export_fields"
VERSION = "library.version_agrees_with_the_package"


def keys(result):
    return [finding.key for finding in result.findings]


@pytest.mark.parametrize(("fault", "outcome"), [("crash:MatMul", "crashed"), ("hang:MatMul", "timeout")])
def test_a_crash_or_a_hang_is_one_result(run_with, fault, outcome):
    results = run_with(fault, USES_MATMUL, USES_NO_MATMUL, timeout=5)
    assert (results[USES_MATMUL].outcome, results[USES_NO_MATMUL].outcome) == (outcome, "passed")
    assert "TFE_Execute" in results[USES_MATMUL].findings[0].message


def test_a_crash_while_loading(run_with):
    results = run_with("load:crash", "library.loads", USES_MATMUL)
    assert results["library.loads"].outcome.is_failure
    assert "SIGILL" in results["library.loads"].findings[0].message
    assert results[USES_MATMUL].outcome == "not-run"


def test_an_error_logged_while_loading(run_with):
    (result,) = run_with("load:error", "library.logs_no_error_while_loading").values()
    assert (result.outcome, keys(result)) == ("failed", ["planted.cc"])


def test_a_switch_that_does_not_turn_onednn_off(run_with):
    off, on = (f"devices.onednn_switch_takes_effect[onednn_{state}]" for state in ("off", "on"))
    results = run_with("load:onednn", off, on)
    if results[on].outcome == "skipped":
        pytest.skip("this platform's build has no oneDNN")
    assert (results[off].outcome, results[on].outcome) == ("failed", "passed")


def test_missing_functions_are_findings_and_block_their_checks(run_with, shim):
    missing = ["TFE_Execute", "TFE_HandleToDLPack"]
    gutted = shim.link("libgutted.so", without=missing)
    results = run_with("", "library.has_its_functions", USES_MATMUL, USES_NO_MATMUL, target=gutted)
    assert keys(results["library.has_its_functions"]) == missing
    for check in (USES_MATMUL, USES_NO_MATMUL):
        assert results[check].outcome == "skipped"
        assert "capi.library.has_its_functions" in results[check].message


def test_a_missing_kernel_is_a_finding_and_blocks_its_checks(run_with):
    results = run_with("no_kernel:MatMul", "library.has_its_kernels", USES_MATMUL)
    assert keys(results["library.has_its_kernels"]) == ["MatMul"]
    assert results[USES_MATMUL].outcome == "skipped"
    assert "capi.library.has_its_kernels" in results[USES_MATMUL].message


def test_a_version_that_is_none(run_with, shim):
    (result,) = run_with("", "library.loads", target=shim.link("libblank.so", version="")).values()
    assert result.outcome == "failed"


@pytest.mark.parametrize(
    ("version", "outcome"),
    [
        ("{}.570+acme.1", "passed"),
        ("{}.dev0+selfbuilt", "passed"),
        ("2027.1", "skipped"),
        ("2.6.2", "failed"),
    ],
)
def test_a_renamed_wheel(run_with, forwarder, real_target, tmp_path, version, outcome):
    stated = version.format(real_target.target.upstream_version)
    wheel = make_wheel(tmp_path, {ENTRY: forwarder.read_bytes()}, name="acme_tf", version=stated)
    results = run_with(
        "", VERSION, "dlpack.import_of_vector_lanes", "library.has_its_functions", target=wheel
    )
    assert results[VERSION].outcome == outcome
    assert results["dlpack.import_of_vector_lanes"].outcome == "known"
    assert results["library.has_its_functions"].outcome == "passed"


@pytest.mark.parametrize(("package", "flag"), [("{}", "2.5.0"), ("2.6.2", "{}")])
def test_upstream_version_only_ever_excuses(run_with, forwarder, real_target, tmp_path, package, flag):
    package, flag = (text.format(real_target.target.upstream_version) for text in (package, flag))
    wheel = make_wheel(tmp_path, {ENTRY: forwarder.read_bytes()}, version=package)
    assert run_with("", VERSION, target=wheel, upstream_version=flag)[VERSION].outcome == "passed"


def test_a_required_device_that_is_absent(run_with):
    listed = "devices.required_device_is_listed"
    assert keys(run_with("", listed, require_device="NPU")[listed]) == ["NPU"]

    on_gpu = "dlpack.round_trip[GPU]"
    results = run_with(
        "", "devices.gpu_is_usable", on_gpu, require_device="GPU"
    )  # the pinned wheel has no GPU code
    assert keys(results["devices.gpu_is_usable"]) == ["GPU"]
    assert "capi.devices.gpu_is_usable" in results[on_gpu].message
