"""Which faults to plant. A seed decides, and never what the checks happen to catch."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import Any

from tfconform.binding import declarations
from tfconform.results import Run

# Ops with the same signature, whose results agree on many inputs.
NEAR_TWINS = (
    "Floor.Rint",
    "Ceil.Rint",
    "FloorDiv.TruncateDiv",
    "FloorMod.TruncateMod",
    "Less.LessEqual",
    "GreaterEqual.Greater",
    "DivNoNan.RealDiv",
    "MulNoNan.Mul",
    "Relu6.Relu",
    "Elu.Selu",
    "BitwiseOr.BitwiseXor",
    "ConjugateTranspose.Transpose",
)
_PLAIN_ATTR_TYPES = ("bool", "int", "float", "string")


def sample(names: Iterable[str], count: int, seed: int) -> list[str]:
    """By hash, so that a name more or less in the pool leaves the rest of the choice alone."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())[:count]


def api_faults(possible: Sequence[str], count: int, seed: int) -> list[str]:
    """At least `count`, if there are so many: from each header its share, rounded up."""
    declared = declarations.functions()
    by_header: dict[str, list[str]] = {}
    for fault in possible:
        by_header.setdefault(declared[fault.partition(":")[2]].header, []).append(fault)
    return [
        fault
        for faults in by_header.values()
        for fault in sample(faults, math.ceil(count * len(faults) / len(possible)), seed)
    ]


def op_faults(baseline: Run, count: int, seed: int) -> list[str]:
    """`count` of each kind, among the ops whose values or shapes the suite says that it checks."""
    ops, covered = baseline.inventory["ops"], baseline.coverage["ops"]
    kinds = (
        (f"twin:{pair}" for pair in NEAR_TWINS if pair.partition(".")[0] in covered["values"]),
        (f"ignore:{op}.{attr}" for op in covered["values"] for attr in _optional_attrs(ops[op])),
        (f"skew:{op}" for op in covered["values"] if _can_give_float32(ops[op])),
        (f"dimension:{op}" for op in covered["shapes"]),
    )
    return [fault for faults in kinds for fault in sample(faults, count, seed)]


def _optional_attrs(op: dict[str, Any]) -> list[str]:
    return [
        name for name, attr in op["attrs"].items() if "default" in attr and attr["type"] in _PLAIN_ATTR_TYPES
    ]


def _can_give_float32(op: dict[str, Any]) -> bool:
    if not op["outputs"]:
        return False
    first = op["outputs"][0]
    if "type_attr" in first:
        return "float32" in op["attrs"][first["type_attr"]].get("allowed", ["float32"])
    return bool(first.get("type") == "float32")
