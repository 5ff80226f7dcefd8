"""The checks of plug-ins, custom devices, files and clusters name a planted fault, and pass without it."""

import pytest

pytestmark = [pytest.mark.real, pytest.mark.rig]

# By fault: the check that must fail, and the key of its finding.
FIRES = {
    "drop:TF_OpDefinitionBuilderSetIsAggregate": (
        "plugins.op_definitions.registered_as_built",
        "each_setter_sets_only_its_flag",
    ),
    "wrong:TF_GetIterId": ("plugins.kernel_context.surroundings", "a_loop_has_a_frame_and_iterations"),
    # This check also has a known defect, which must not hide the new one.
    "swallow:TF_OpKernelConstruction_GetAttrInt32": (
        "plugins.kernel_attributes.read_back",
        "an_int_that_does_not_fit_is_refused",
    ),
    "drop:TF_InferStatically": (
        "plugins.graph_optimiser.rewrites_the_graph",
        "types_and_shapes_are_inferred",
    ),
    "drop:TFE_OpAddAttrs": ("custom_devices.forwarding.copies_and_ops_reach_it", "assertion"),
    "swallow:TF_FlushWritableFile": ("file_system.failed_write_is_reported", "flush"),
    "drop:TFE_ContextUpdateServerDef": ("cluster.updates.update[sync]", "assertion"),
}


def test_no_check_fails_without_a_fault(run_with):
    results = run_with("", *(check for check, _ in FIRES.values()), thorough=True)
    assert [result for result in results.values() if result.outcome.is_failure] == []


@pytest.mark.parametrize("fault", FIRES)
def test_fault_is_named(run_with, fault):
    check, key = FIRES[fault]
    result = run_with(fault, check, thorough=True)[check]
    if check.startswith("cluster") and "every interface" in result.message:
        pytest.skip(result.message)
    assert key in [finding.key for finding in result.findings if not finding.known], result


def test_loading_is_skipped_without_a_compiler(run_with, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    check = "plugins.pluggable_device.runs_its_kernel"
    result = run_with("", check)[check]
    assert (result.outcome, result.message) == ("skipped", "there is no C compiler to make a plug-in with")
