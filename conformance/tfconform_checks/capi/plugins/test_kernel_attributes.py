"""kernels.h: what a kernel can read about its node while it is created."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, CData, DType, Graph, Tensor, ffi, protos
from tfconform.binding.attributes import python_value
from tfconform.binding.objects import read_bytes
from tfconform.worker.checking import Findings
from tfconform_checks.capi.building import cpu_session
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.plugins.authoring import (
    CREATE,
    compute_function,
    define_op,
    packed_strings,
    returned_tensor,
    viewed,
)
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.expect import refused

NODE = "the_node"
MATRIX, VECTOR = np.arange(6, dtype=np.int32).reshape(2, 3), np.array([1.5, -2], np.float32)
ATTRIBUTES: dict[str, tuple[str, Any]] = {
    "small": ("int", -1234),
    "large": ("int", 2**40 + 1),
    "real": ("float", 2.75),
    "yes": ("bool", True),
    "no": ("bool", False),
    "dtype": ("type", DType.float32),
    "text": ("string", b"bu\0ny"),
    "matrix": ("tensor", MATRIX),
    "extent": ("shape", (4, 5, 6)),
    "no_extent": ("shape", None),
    "function": ("func", protos.NameAttrList(name="NoOp", attr={"n": {"i": 3}})),
    "smalls": ("list(int)", [4, -3, 2, 1]),
    "larges": ("list(int)", [2**40, -1, 0, 7]),
    "reals": ("list(float)", [1.5, -0.25, 3]),
    "flags": ("list(bool)", [True, False, False, True]),
    "dtypes": ("list(type)", [DType.float32, DType.float64, DType.float16, DType.complex128]),
    "texts": ("list(string)", [b"one", b"", b"th\0ree"]),
    "tensors": ("list(tensor)", [MATRIX, VECTOR]),
    "extents": ("list(shape)", [(1, 2), None, (3,)]),
    "functions": ("list(func)", ["NoOp", "NoOp"]),
    "nothing": ("list(int)", []),
}
# By getter: its C type, then the single values and the list that it reads.
NUMBERS = {
    "Int32": ("int32_t", ["small"], "smalls"),
    "Int64": ("int64_t", ["small", "large"], "larges"),
    "Float": ("float", ["real"], "reals"),
    "Bool": ("unsigned char", ["yes", "no"], "flags"),
    "Type": ("TF_DataType", ["dtype"], "dtypes"),
}


@dataclass(frozen=True)
class Construction:
    """A TF_OpKernelConstruction, valid while its create function runs."""

    api: Api
    ptr: CData

    def getter(self, kind: str) -> Callable[..., Any]:
        function = getattr(self.api.checked, f"TF_OpKernelConstruction_GetAttr{kind}")
        return lambda *arguments: function(self, *arguments)

    def sizes(self, name: str) -> tuple[int, int]:
        """The length of the list, and the total size."""
        sizes = ffi.new("int32_t[]", [-7, -7])
        self.getter("Size")(name, sizes, sizes + 1)
        return sizes[0], sizes[1]


scenario = Scenarios[Construction]()


@pytest.mark.isolated
@pytest.mark.upstream(
    "kernels_test.TestKernelAttr.GetNodeDef",
    *(
        f"kernels_test.TestKernelAttr.{kind}{form}"
        for kind in ("String", "Tensor", "Int", "Float", "Bool", "Type")
        for form in ("", "List")
    ),
)
def test_read_back(api: Api, graph: Graph, findings: Findings) -> None:
    """While it is created, a plug-in's kernel reads its node and every kind of attribute as they were set."""
    created = []

    def create(construction: CData) -> CData:
        created.append(construction)
        scenario.run(findings, Construction(api, construction))
        return ffi.NULL

    op = define_op(api, attrs=[f"{name}: {kind}" for name, (kind, _) in ATTRIBUTES.items()])
    compute = compute_function(api, lambda _: None)
    builder = api.TF_NewKernelBuilder(op, "CPU", api.callback(CREATE, create), compute, None)
    api.checked.TF_RegisterKernelBuilder(op, builder)
    values = {name: value for name, (_, value) in ATTRIBUTES.items()}
    cpu_session(graph).run([], targets=[graph.add(op, name=NODE, device="/device:CPU:1", **values)])
    assert created, "the create function was not called"


def given(name: str) -> Any:
    return ATTRIBUTES[name][1]


@scenario
def the_node_is_described(kernel: Construction) -> None:
    api = kernel.api
    assert viewed(api.TF_OpKernelConstruction_GetName(kernel)) == NODE
    node = Buffer(api, api.checked.TF_OpKernelConstruction_GetNodeDef(kernel)).parse(protos.NodeDef)
    assert (node.name, node.device) == (NODE, "/job:localhost/replica:0/task:0/device:CPU:1")
    assert node.op.startswith("PluginOp")
    assert python_value(node.attr["large"]) == given("large")


@scenario
def presence_is_reported(kernel: Construction) -> None:
    has = kernel.api.checked.TF_OpKernelConstruction_HasAttr
    assert [has(kernel, name) for name in ("no", "nothing", "absent")] == [True, True, False]


@scenario
def sizes_are_reported(kernel: Construction) -> None:
    totals = {"text": 5, "texts": 9, "extent": 3, "extents": 3}
    expected = {
        name: (len(value) if kind.startswith("list") else -1, totals.get(name, -1))
        for name, (kind, value) in ATTRIBUTES.items()
        if name != "functions"
    }
    assert {name: kernel.sizes(name) for name in expected} == expected
    with refused("absent"):
        kernel.sizes("absent")


@scenario
def a_list_of_functions_has_a_length(kernel: Construction) -> None:
    length, _ = kernel.sizes("functions")
    assert length == 2, f"a list of 2 functions has the length {length}"


@scenario
def numbers_read_back(kernel: Construction) -> None:
    for kind, (ctype, names, _) in NUMBERS.items():
        value = ffi.new(f"{ctype} *", 99)
        for name in names:
            kernel.getter(kind)(name, value)
            assert value[0] == given(name), f"GetAttr{kind} gave {value[0]}, not {given(name)}"
        for name in ("text", "absent"):
            with refused(code=None):
                kernel.getter(kind)(name, value)


@scenario
def lists_of_numbers_read_back(kernel: Construction) -> None:
    for kind, (ctype, (single, *_), name) in NUMBERS.items():
        get, expected = kernel.getter(f"{kind}List"), given(name)
        for room in (len(expected), 2):
            values = ffi.new(f"{ctype}[]", [99] * (room + 1))
            get(name, values, room)
            assert list(values) == [*expected[:room], 99], (
                f"GetAttr{kind}List gave {list(values)} for {expected}"
            )
        for wrong in (single, "texts", "absent"):
            with refused():
                get(wrong, values, 1)


@scenario
def an_int_that_does_not_fit_is_refused(kernel: Construction) -> None:
    with refused():
        kernel.getter("Int32")("large", ffi.new("int32_t *"))


@scenario
def strings_read_back(kernel: Construction) -> None:
    for room in (5, 2):
        storage = ffi.new("char[]", b"......")
        kernel.getter("String")("text", storage, room)
        assert read_bytes(storage, 6) == given("text")[:room].ljust(6, b".")
    with refused(code=None):
        kernel.getter("String")("small", storage, 5)


@scenario
def lists_of_strings_read_back(kernel: Construction) -> None:
    get = kernel.getter("StringList")
    assert packed_strings(get, "texts", count=3, size=9) == given("texts")
    with refused():
        packed_strings(get, "texts", count=3, size=8)


@scenario
def tensors_read_back(kernel: Construction) -> None:
    api, tensors = kernel.api, ffi.new("TF_Tensor *[]", 2)
    same(returned_tensor(api, kernel.getter("Tensor"), "matrix").numpy(), MATRIX)
    kernel.getter("TensorList")("tensors", tensors, 2)
    for tensor, expected in zip(tensors, given("tensors"), strict=True):
        same(Tensor(api, tensor).numpy(), expected)
    with refused(code=None):
        kernel.getter("Tensor")("small", tensors)
    with refused(code=None):
        kernel.getter("TensorList")("smalls", tensors, 2)


@scenario
def a_shape_reads_back(kernel: Construction) -> None:
    dims = ffi.new("int64_t[]", 3)
    kernel.getter("TensorShape")("extent", dims, 3)
    assert tuple(dims) == given("extent")
    with refused():
        kernel.getter("TensorShape")("extent", dims, 2)


@scenario
def a_function_reads_back(kernel: Construction) -> None:
    get = kernel.getter("Function")
    assert Buffer(kernel.api, get("function")).parse(protos.NameAttrList) == given("function")
    with refused(code=None):
        get("small")
