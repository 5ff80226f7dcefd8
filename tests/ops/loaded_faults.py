"""Every op's cases notice each kind of fault. test_planted_faults.py runs this in a process of its own."""

import json
import os
import re
from functools import partial

import numpy as np
import pytest

from tfconform.binding import Context, Graph, Output, Session, load, registry
from tfconform.targets.model import Library
from tfconform.trace import Trace
from tfconform.worker.checking import Findings
from tfconform_checks.devices import CPU
from tfconform_checks.ops import modes
from tfconform_checks.ops.cases import Draw
from tfconform_checks.ops.gradients import HAVE_GRADIENTS, Gradients
from tfconform_checks.ops.shapes import Shapes
from tfconform_checks.ops.table import FAMILIES, ops_of
from tfconform_checks.ops.values import Values

pytestmark = pytest.mark.parametrize("family", FAMILIES)

# docs/ops.md lists these limits.
UNCHECKED_ATTRS = re.compile(
    "|".join(
        [
            # No effect on the result of a valid call.
            r".*\.(use_cudnn_on_gpu|grad_.|._is_sparse|sparse_gradient|validate_indices|message|sorted)",
            r"TridiagonalSolve\..*",
            # Memory that was never written may happen to be zero.
            r"Empty\.init",
            # No CPU kernel supports another value, or official builds have a defect there.
            r"(Conv3DBackprop.*|DepthwiseConv2dNativeBackprop.*|QuantizedConv2D)\.dilations",
            r"QuantizeAndDequantizeV[24]\.axis",
            # No reference states their effect.
            r".*\.(seed|seed2|pseudo_random|ensure_minimum_range)",
            r"Conv\.(data_format|batch_dims|groups)",
            r"Decode(Image|Jpeg|AndCropJpeg)\..*",
            r"UniformQuantized(Dot|ClipByValue)\..*axis",
        ]
    )
)
# Only their distribution is checked.
UNCHECKED_VALUES = re.compile(r".*(Truncated|Gamma|Poisson|Binomial|Sobol).*")


@pytest.fixture(scope="module")
def api():
    return load(Library(**json.loads(os.environ["LIBRARY_AS_JSON"])), Trace())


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


def keys_found(api, entries, before=lambda case: case, after=lambda outputs: None):
    """With each call changed before it runs, or its outputs after. A new context restarts random streams."""
    findings, run = Findings(), modes.eager(Context(api), CPU)

    def execute(op, case):
        outputs = run(op, before(case))
        after(outputs)
        return outputs

    OneDtype(api, findings, "eager", execute).run(entries)
    return {finding.key for finding in findings.all()}


def skew(skewed, outputs):
    if outputs[0].dtype == np.float32:
        for place in np.flatnonzero(np.isfinite(outputs[0]) & (outputs[0] != 0))[-1:]:
            outputs[0].flat[place] *= 1.001
            skewed.append(place)


def without(attr, case):
    return case._replace(attrs={name: value for name, value in case.attrs.items() if name != attr})


def test_an_error_of_a_thousandth_in_one_element(api, family):
    missed = []
    for name, entries in entries_by_name(family).items():
        skewed = []
        if keys_found(api, entries, after=partial(skew, skewed)) <= keys_found(api, entries) and skewed:
            missed.append(name)
    assert not [name for name in missed if not (family == "sampling" and UNCHECKED_VALUES.fullmatch(name))]


def test_an_ignored_attribute(api, family):
    missed = [
        f"{name}.{attr.name}"
        for name, entries in entries_by_name(family).items()
        if any(op.has_oracle for op in entries)
        for attr in registry.signature(api, name).definition.attr
        if attr.HasField("default_value") and attr.type != "type"
        if not UNCHECKED_ATTRS.fullmatch(f"{name}.{attr.name}")
        if keys_found(api, entries, partial(without, attr.name)) <= keys_found(api, entries)
    ]
    assert not missed


def test_a_wrong_inferred_dimension(api, family, monkeypatch):
    inferred = Output.shape.fget
    spoiled = set()

    def one_too_large(output):
        shape = inferred(output)
        if output.index or not shape or shape[-1] < 0:
            return shape
        spoiled.add(output.operation.type)
        return (*shape[:-1], shape[-1] + 1)

    monkeypatch.setattr(Output, "shape", property(one_too_large))
    findings = Findings()
    Shapes(Context(api), Graph(api), findings).run(ops_of(family))
    assert spoiled
    assert spoiled <= {each.key.split()[0] for each in findings.all() if "for output 0" in each.message}


def test_a_gradient_that_is_a_thousandth_too_large(api, family, monkeypatch):
    run = Session.run
    monkeypatch.setattr(Session, "run", lambda *arguments: [x * 1.001 + 1e-3 for x in run(*arguments)])
    # These two crash official builds, and no session runs for the others, whose gradient is null.
    left_out = {"Mean", "ConcatV2", "Floor", "ZerosLike"}
    ops = [op for op in ops_of(family) if op.name in HAVE_GRADIENTS - left_out]
    findings = Findings()
    Gradients(api, findings).run(ops)
    assert {finding.key.split()[0] for finding in findings.all()} == {op.name for op in ops}
