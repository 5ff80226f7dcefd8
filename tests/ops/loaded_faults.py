"""Every op's cases notice each kind of fault. test_planted_faults.py runs this in a process of its own."""

import json
import os

import numpy as np
import pytest

from tfconform.binding import Context, load, registry
from tfconform.targets.model import Library
from tfconform.trace import Trace
from tfconform.worker.checking import Findings
from tfconform_checks.devices import CPU
from tfconform_checks.ops import modes
from tfconform_checks.ops.cases import Draw
from tfconform_checks.ops.table import FAMILIES, ops_of
from tfconform_checks.ops.values import Values

pytestmark = pytest.mark.parametrize("family", FAMILIES)

# Attributes that leave the result of a valid call as it is, or whose effect no reference states.
UNCHECKED_ATTRS = {}
# Ops whose float32 values nothing states to within 0.1%.
UNCHECKED_VALUES = set()


@pytest.fixture(scope="module")
def eager():
    return Context(load(Library(**json.loads(os.environ["LIBRARY_AS_JSON"])), Trace()))


class OneDtype(Values):
    """float32 where there is a choice, and no large sizes."""

    def draws(self, op, dtypes):
        before = self.count
        return (Draw(dtype, op.name) for dtype in dtypes if op.has_oracle and self.count == before)


def entries_by_name(family):
    by_name = {}
    for op in ops_of(family):
        by_name.setdefault(op.name, []).append(op)
    return by_name


def keys_found(eager, entries, execute):
    findings = Findings()
    OneDtype(eager.api, findings, "eager", execute).run(entries)
    return {finding.key for finding in findings.all()}


def test_an_error_of_a_thousandth_in_one_element(eager, family):
    run, missed = modes.eager(eager, CPU), []
    for name, entries in entries_by_name(family).items():
        skewed = []

        def execute(op, case, skewed=skewed):
            outputs = run(op, case)
            if outputs[0].dtype == np.float32:
                for place in np.flatnonzero(np.isfinite(outputs[0]) & (outputs[0] != 0))[-1:]:
                    outputs[0].flat[place] *= 1.001
                    skewed.append(place)
            return outputs

        if keys_found(eager, entries, execute) <= keys_found(eager, entries, run) and skewed:
            missed.append(name)
    assert set(missed) <= UNCHECKED_VALUES, " ".join(missed)


def test_an_ignored_attribute(eager, family):
    run, missed = modes.eager(eager, CPU), []
    for name, entries in entries_by_name(family).items():
        if not any(op.has_oracle for op in entries):
            continue
        known = keys_found(eager, entries, run)
        for attr in registry.signature(eager.api, name).definition.attr:
            if attr.HasField("default_value") and attr.type != "type":

                def execute(op, case, ignored=attr.name):
                    return run(op, case._replace(attrs={k: v for k, v in case.attrs.items() if k != ignored}))

                if keys_found(eager, entries, execute) <= known:
                    missed.append(f"{name}.{attr.name}")
    assert not missed, " ".join(missed)
