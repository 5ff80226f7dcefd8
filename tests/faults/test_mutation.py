"""Choosing faults, and judging them."""

import pytest

from tests.faults.shim import functions, mechanical_faults
from tfconform.binding import declarations
from tfconform.targets.model import Library
from tools.mutation import choosing, trials

VERSION = "2.22.1"
EVERYTHING = Library("", {name: name for name in declarations.forms()})


def header_of(fault):
    return declarations.functions()[fault.partition(":")[2]].header


def test_kinds_follow_from_the_declaration():
    faults = mechanical_faults(EVERYTHING, VERSION)

    def kinds(name):
        return {fault.partition(":")[0] for fault in faults if fault.endswith(f":{name}")}

    assert kinds("TF_SetDevice") == {"drop"}
    assert kinds("TF_DeleteGraph") == {"leak"}
    assert kinds("TFE_TensorHandleDim") == {"wrong", "swallow"}
    assert kinds("TF_SetStatus") == {"drop"}
    assert kinds("TF_NewGraph") == set()
    assert functions(VERSION)["TF_FinishWhile"].status == "a1"


def test_the_choice_is_seeded_and_spans_the_headers():
    possible = mechanical_faults(EVERYTHING, VERSION)
    chosen = choosing.api_faults(possible, 100, seed=0)
    assert len(set(chosen)) >= 100
    assert set(map(header_of, chosen)) == set(map(header_of, possible))
    assert set(chosen) == set(choosing.api_faults(possible[::-1], 100, seed=0))
    assert set(chosen) != set(choosing.api_faults(possible, 100, seed=1))


@pytest.mark.real
@pytest.mark.rig
def test_verdicts(forwarder):
    baseline = trials.run_baseline(forwarder, ids=("capi.shape_inference.set_shape_refines",))

    def verdict(fault):
        trial = trials.try_fault(forwarder, baseline, fault)
        return f"{trial.verdict}: {trial.reason}"

    assert verdict("drop:TF_GraphSetTensorShape") == "caught: capi.shape_inference.set_shape_refines (failed)"
    assert verdict("leak:TF_DeleteGraph").startswith("survived: it took effect")
    assert verdict("swallow:TF_GraphSetTensorShape").startswith("survived: it never took effect")
    assert verdict("drop:TF_ServerStop") == "survived: no check calls the function"
