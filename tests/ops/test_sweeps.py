"""How cases become findings, and what shape inference is told and held to."""

from types import SimpleNamespace

import numpy as np
import pytest

from tfconform.binding import Code, DType, StatusError
from tfconform.worker.checking import Findings
from tfconform_checks.devices import CPU, GPU
from tfconform_checks.ops.cases import Expect, case
from tfconform_checks.ops.entries import Op
from tfconform_checks.ops.kernels import Kernels
from tfconform_checks.ops.shapes import disagreement, levels_of_knowledge
from tfconform_checks.ops.values import Values

CASES = [case((1.0,)), case((1.0, 2.0)), case((np.nan,)).at("NaN"), case((0.0,)).at("zeros")]


@pytest.fixture
def sweep(monkeypatch):
    """Findings by key, and the sweep, for a Neg op whose kernel is this function."""
    kernels = SimpleNamespace(
        dtypes=[DType.float32],
        runnable=list,
        with_wide_indices=lambda each: each,
        output_dtypes=lambda *_: [DType.float32],
    )
    monkeypatch.setattr(Kernels, "find", lambda *_: kernels)

    def run(kernel, cases=CASES, device=CPU, crashed=()):
        findings = Findings(crashed_keys=crashed)
        values = Values(None, findings, "eager", lambda _, each: [kernel(*each.inputs)], device)
        values.run([Op("Neg", lambda _: cases, np.negative)])
        return {finding.key: finding.message for finding in findings.all()}, values

    return run


def refusing(message, code=Code.UNIMPLEMENTED):
    def kernel(_):
        raise StatusError("TFE_Execute", code, message)

    return kernel


def test_a_right_kernel_is_covered(sweep):
    found, values = sweep(np.negative)
    assert (found, values.outcomes, values.count) == ({}, {"Neg": {"float32": "passed"}}, 4)


def test_a_wrong_kernel_is_one_finding_with_the_smallest_input(sweep):
    found, values = sweep(np.ones_like)
    assert list(found) == ["Neg float32"]
    assert found["Neg float32"].startswith("Neg(float32[1]), eager: output 0[0] is 1.0; -1.0 is required")
    assert "input 0: [1.0]" in found["Neg float32"]
    assert values.outcomes == {"Neg": {"float32": "failed"}}


def test_a_fault_in_one_corner_has_its_own_key(sweep):
    assert list(sweep(lambda x: np.nan_to_num(-x))[0]) == ["Neg float32: NaN"]


def test_a_kernel_that_crashed_earlier_is_not_run_again(sweep):
    found, values = sweep(np.ones_like, crashed=["Neg float32"])
    assert (found, values.outcomes) == ({}, {"Neg": {"float32": "failed"}})


def test_a_wrong_dtype(sweep):
    assert "output 0 is float64; float32 is required" in sweep(lambda x: -x.astype(float))[0]["Neg float32"]


def test_only_an_optional_case_may_be_refused_and_only_for_its_own_reason(sweep):
    optional = [case((1.0,)).optional("layout")]
    found, values = sweep(refusing("no such layout"), optional)
    assert (found, values.outcomes) == ({}, {})
    assert sweep(refusing("bad size"), optional)[0]
    assert sweep(refusing("no such layout", Code.INTERNAL), optional)[0]
    assert sweep(np.ones_like, optional)[0]
    assert sweep(refusing("no such layout"))[0]


def test_bad_input_must_be_refused_on_a_cpu_and_give_the_stated_result_on_a_gpu(sweep):
    bad = [case((1.0,)).refused("out of range", Expect.REFUSAL_OR_GPU_RESULT)]
    assert not sweep(refusing("out of range"), bad)[0]
    assert "an error is required" in sweep(np.negative, bad)[0]["Neg float32: out of range"]
    assert not sweep(np.negative, bad, GPU)[0]
    assert sweep(np.ones_like, bad, GPU)[0]


@pytest.mark.parametrize("inferred", [(2, 3), (2, -1), (-1, -1), None])
def test_less_knowledge_agrees_unless_all_is_required(inferred):
    assert not disagreement([inferred], [(2, 3)])
    assert bool(disagreement([inferred], [(2, 3)], complete=True)) == (inferred != (2, 3))


@pytest.mark.parametrize("inferred", [[(2, 4)], [(-1,)], [()], [(2, 3), (2, 3)]])
def test_a_wrong_size_rank_or_count_disagrees(inferred):
    assert disagreement(inferred, [(2, 3)])


def test_inference_is_told_everything_then_parts_then_nothing():
    axis = np.array(1, np.int32)
    assert list(levels_of_knowledge([np.ones((2, 3)), axis])) == [
        [(2, 3), axis],
        [(2, 3), ()],
        [(-1, 3), axis],
        [(2, -1), axis],
        [None, axis],
        [None, None],
    ]
