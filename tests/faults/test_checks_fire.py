"""Each check of matmul, DLPack and shape inference fails on a fault of the kind that it is for."""

import re
from pathlib import Path

import pytest

from tfconform.suite import suite_folder

pytestmark = [pytest.mark.real, pytest.mark.rig]

MODULES = ("matmul", "dlpack", "shape_inference")
# By fault: each check that must fail, and a part of the evidence that it must give.
FIRES = {
    "skew:MatMul": {
        "matmul.products_equal_numpy[sync-CPU]": "(1 of ",
        "matmul.products_keep_their_precision[CPU]": "(1 of ",
        "matmul.result_outlives_its_context[sync]": "it must be 22.0",
        "matmul.own_executor[async]": "it must be 22.0",
        "matmul.operands_on_two_devices[CPU]": "it must be 22.0",
        "dlpack.export_waits_for_an_async_result": "it must be 1.0",
    },
    "ignore:BatchMatMulV2.adj_y": {"matmul.batches_broadcast[session-CPU]": "adj_y"},
    "dirty:BatchMatMulV3": {"matmul.empty_operands[async-CPU]": "it must be 0.0"},
    "code:MatMul": {
        "matmul.inner_size_error[sync-CPU]": "the code must be INVALID_ARGUMENT",
        "matmul.rank_error[sync-CPU]": "the code must be INVALID_ARGUMENT",
        "matmul.undefined_batches_are_refused_or_right[sync-CPU]": "the code must be INVALID_ARGUMENT",
        "matmul.unsupported_dtype_error": "the code must be INVALID_ARGUMENT",
    },
    "vague:MatMul": {
        "matmul.inner_size_error[sync-CPU-onednn]": "does not name [4,3]",
        "matmul.rank_error[sync-CPU-onednn]": "neither the shape nor the rank",
        "matmul.dtype_error": "does not name float",
        "matmul.sync_error_is_immediate[CPU]": "does not name Matrix size-incompatible",
    },
    "vague:BatchMatMulV2": {"matmul.batch_error[sync-CPU]": "does not name [2,4,3]"},
    "drop:TFE_ContextOptionsSetAsync": {
        "matmul.async_error_is_deferred[CPU]": "TFE_Execute gave",
        "matmul.async_error_reaches_dependent_ops[CPU]": "TFE_Execute gave",
    },
    "drop:TFE_ExecutorClearError": {"matmul.async_error_sticks_until_cleared[CPU]": "size-incompatible"},
    "swallow:TF_SessionRun": {
        "matmul.fed_dtype_error": "null",
        "matmul.inner_size_error[session-CPU]": "null",
    },
    "swallow:TF_FinishOperation": {
        "matmul.graph_construction_errors": "null TF_Operation",
        "shape_inference.impossible_shapes_are_refused[graph]": "null TF_Operation",
    },
    "export:lanes": {
        "dlpack.export_fields": "dtype is (2, 32, 2)",
        "dlpack.export_of_a_view": "dtype is (2, 32, 2)",
        "dlpack.import_accepts_compact_layouts": "dtype is (2, 32, 2)",
        "dlpack.numpy_consumes_an_export": "lanes",
    },
    "export:device": {"dlpack.export_names_the_device[CPU]": "id 1 for CPU:0"},
    "swallow:TFE_HandleToDLPack": {
        "dlpack.export_refuses_other_dtypes": "null",
        "dlpack.export_refuses_a_custom_device": "null",
        "dlpack.float8_is_right_or_refused": "null",
    },
    "swallow:TFE_HandleFromDLPack": {
        "dlpack.import_refuses_other_dtypes": "null",
        "dlpack.import_devices": "null",
    },
    "import:layout": {
        "dlpack.import_of_strided_layouts": "it must be",
        "dlpack.import_with_a_byte_offset": "it must be 17.0",
    },
    "import:copy": {
        "dlpack.import_values": "must share the buffer",
        "dlpack.round_trip[CPU]": "must share the buffer",
        "dlpack.numpy_produces_an_import": "it must be 0",
    },
    "import:early_deleter": {
        "dlpack.deleter_runs_once_and_not_early": "1 times while the handle is alive",
        "dlpack.import_of_an_empty_tensor_without_data": "2 times",
    },
    "leak:TFE_DeleteTensorHandle": {
        "dlpack.deleter_runs_once_and_not_early": "0 times after",
        "dlpack.export_shares_and_holds_the_buffer": "0 times after",
        "dlpack.numpy_produces_an_import": "was not released",
    },
    "leak:TFE_CallDLManagedTensorDeleter": {"dlpack.deleter_is_optional": "0 times after"},
    "scribble:Neg": {"dlpack.shared_buffers_are_not_overwritten": "it must be"},
    "drop:TF_GraphSetTensorShape": {
        "shape_inference.set_shape_refines": "after setting [?,?]",
        "shape_inference.set_shape_refuses_conflicts": "the status is OK",
        "shape_inference.set_shape_reaches_later_nodes": "it must be [3,3]",
    },
    "swallow:TF_GraphGetTensorShape": {"shape_inference.get_shape": "the status is OK"},
    "drop:TF_ShapeAndTypeListSetDtype": {"shape_inference.shape_lists": "int64"},
    "dimension:Reshape": {
        "shape_inference.inferred_shape_agrees_with_numpy[graph-reshape]": "it must be [3,2]",
        "shape_inference.inferred_shape_agrees_with_numpy[TFE_InferShapes-reshape]": "it must be [3,2]",
        "shape_inference.infer_shapes_uses_constant_inputs": "it must be [1,6]",
        "shape_inference.shape_values_propagate": "it must be [?,4]",
    },
    "forget:MatMul": {
        "shape_inference.partial_shapes_keep_what_is_known[TFE_InferShapes]": "it must be [3,4]"
    },
    "ignore:Sum.keep_dims": {
        "shape_inference.run_time_shape_agrees_with_numpy[CPU-reductions]": "at run time"
    },
}
# These fail on the official release itself, and must stop failing once the library is repaired.
FAIL_UNTIL_REPAIRED = (
    "dlpack.import_of_vector_lanes",
    "dlpack.import_of_an_unaligned_buffer",
    "dlpack.import_refuses_impossible_shapes",
)


def test_with_no_fault_nothing_fails(tfconform, forwarder):
    keyword = " or ".join(f"capi.{module}." for module in (*MODULES, "library", "devices"))
    done = tfconform("check", forwarder, "--only", "capi", "-k", keyword)
    assert done.status == 0, done.output
    ran = {name.partition("[")[0] for name, result in done.results.items() if result["outcome"] != "skipped"}
    assert ran >= {f"capi.{check}" for check in defined_checks()}
    known = {name for name, result in done.results.items() if result["outcome"] == "known"}
    assert known >= {f"capi.{check}" for check in FAIL_UNTIL_REPAIRED}


@pytest.mark.parametrize("fault", FIRES)
def test_fault_is_caught(run_with, fault):
    results = run_with(fault, *FIRES[fault])
    for check, evidence in FIRES[fault].items():
        assert results[check].outcome.is_failure, check
        assert any(evidence in finding.message for finding in results[check].findings if not finding.known), (
            results[check]
        )


def test_a_repair_shows_as_fixed(run_with):
    results = run_with("import:repaired", *FAIL_UNTIL_REPAIRED)
    assert {result.outcome for result in results.values()} == {"fixed"}


def test_every_check_has_a_fault():
    tried = {check.partition("[")[0] for checks in FIRES.values() for check in checks}
    assert defined_checks() == tried | set(FAIL_UNTIL_REPAIRED)


def defined_checks():
    sources = {module: Path(suite_folder(), "capi", f"test_{module}.py").read_text() for module in MODULES}
    return {
        f"{module}.{name}" for module, text in sources.items() for name in re.findall(r"def test_(\w+)", text)
    }
