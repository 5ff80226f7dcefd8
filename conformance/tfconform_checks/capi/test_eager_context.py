"""Eager contexts: options, devices, placement and what they record."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tfconform.binding import (
    Api,
    Buffer,
    Code,
    Context,
    DType,
    fetch_message,
    ffi,
    protos,
    sized,
    text,
)
from tfconform.binding.objects import device_names
from tfconform_checks.capi.building import MATRIX, owned, unary_function
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, case, same
from tfconform_checks.devices import CPU, SECOND_CPU
from tfconform_checks.expect import refused

HOST = "/job:localhost/replica:0/task:0"


def policy(name: str) -> int:
    return int(ffi.integer_const(f"TFE_DEVICE_PLACEMENT_{name}"))


def cpus(context: Context) -> list[str]:
    return sorted(name for name in context.devices if ":CPU:" in name)


def recorded_ops(context: Context) -> list[str]:
    """The ops of the functions that ran since the last export."""
    export = context.api.checked.TFE_ContextExportRunMetadata
    graphs = fetch_message(context.api, protos.RunMetadata, export, context).function_graphs
    return [
        node.op for each in graphs for node in each.pre_optimization_graph.node if not node.op.startswith("_")
    ]


@pytest.mark.upstream("eager/c_api_test.Context")
def test_default_devices(api: Api) -> None:
    """A context with default options has a CPU, and its device list outlives it."""
    context = api.checked.TFE_NewContext(owned(api, "TFE_ContextOptions"))
    devices = api.checked.TFE_ContextListDevices(context)
    api.TFE_DeleteContext(context)
    assert HOST + CPU.name in device_names(api, devices)


def test_configured_devices(api: Api, eager: Context) -> None:
    """A context has the CPU devices that its configuration asks for, in the host's address space."""
    assert cpus(eager) == [HOST + CPU.name, HOST + SECOND_CPU.name]
    with Buffer(api) as address_space:
        api.TFE_HostAddressSpace(eager, address_space)
        assert address_space.read().decode() == HOST


def test_more_cpus_later(api: Api) -> None:
    """TFE_SetLogicalCpuDevices adds CPU devices that run ops, and refuses to add the same again."""
    with Context(api, config=protos.ConfigProto()) as context:
        api.checked.TFE_SetLogicalCpuDevices(context, 2, "")
        assert cpus(context) == [HOST + CPU.name, HOST + SECOND_CPU.name]
        same(SECOND_CPU.confirm(context.run("Neg", MATRIX, device=SECOND_CPU.name)), -MATRIX)
        with refused("CPU:1"):
            api.checked.TFE_SetLogicalCpuDevices(context, 2, "")


def test_bad_options(api: Api) -> None:
    """A malformed configuration is refused, and so is TFRT, which no open-source build has."""
    with owned(api, "TFE_ContextOptions") as settings:
        with refused():
            api.checked.TFE_ContextOptionsSetConfig(settings, *sized(MALFORMED_MESSAGE))
        api.TFE_ContextOptionsSetTfrt(settings, True)
        for create in (api.checked.TFE_NewContext, api.checked.TF_NewEagerExecutionContext):
            with refused("TFRT", code=Code.UNIMPLEMENTED) as refusal:
                create(settings)
            assert not refusal.returned


def test_placement_policy(api: Api) -> None:
    """The policy comes from the options, and a thread can change it for itself alone."""
    with Context(api, placement_policy=policy("WARN")) as context, ThreadPoolExecutor(1) as other_thread:
        assert api.TFE_ContextGetDevicePlacementPolicy(context) == policy("WARN")
        other_thread.submit(
            api.TFE_ContextSetThreadLocalDevicePlacementPolicy, context, policy("EXPLICIT")
        ).result()
        assert other_thread.submit(api.TFE_ContextGetDevicePlacementPolicy, context).result() == policy(
            "EXPLICIT"
        )
        assert api.TFE_ContextGetDevicePlacementPolicy(context) == policy("WARN")


def test_inputs_on_another_device(api: Api, eager: Context) -> None:
    """An input on another device is copied by default, and refused under the explicit policy."""
    elsewhere = eager.handle(MATRIX).copy_to(SECOND_CPU.name)
    same(eager.run("Neg", elsewhere, device=CPU.name), -MATRIX)
    with Context(api, placement_policy=policy("EXPLICIT")) as strict, refused("CPU:1"):
        strict.run("Neg", strict.handle(MATRIX).copy_to(SECOND_CPU.name), device=CPU.name)


def test_soft_placement(api: Api, eager: Context) -> None:
    """An op on a device that does not exist runs elsewhere, but only with soft placement."""
    api.checked.TFE_ContextSetSoftDevicePlacement(eager, True)
    same(eager.run("Neg", MATRIX, device="/device:CPU:7"), -MATRIX)
    api.checked.TFE_ContextSetSoftDevicePlacement(eager, False)
    with refused("CPU:7"):
        eager.run("Abs", MATRIX, device="/device:CPU:7")


@pytest.mark.isolated
def test_logged_placement(api: Api, eager: Context) -> None:
    """While placement is logged, each op's device is reported."""
    lines: list[str] = []
    api.TF_RegisterLogListener(api.callback("void(char *)", lambda line: lines.append(text(line))))
    for op, logged in [("Neg", True), ("Abs", False)]:
        api.checked.TFE_ContextSetLogDevicePlacement(eager, logged)
        eager.run(op, MATRIX, device=SECOND_CPU.name)
        assert any(op in line and SECOND_CPU.name in line for line in lines) is logged


def test_clear_caches(api: Api, eager: Context) -> None:
    """Kernels keep their state until the caches are cleared: a seeded random op then starts again."""

    def draw() -> list[float]:
        return list(
            eager.run("RandomUniform", np.array([4], np.int32), dtype=np.float32, seed=1, seed2=2).numpy()
        )

    first = draw()
    assert draw() != first
    api.TFE_ContextClearCaches(eager)
    assert draw() == first


def test_steps(api: Api, eager: Context) -> None:
    """A resource that belongs to a step lasts until the outermost step ends."""
    api.TFE_ContextStartStep(eager)
    api.TFE_ContextStartStep(eager)
    array = eager.execute("TensorArrayV3", np.int32(3), dtype=DType.float32, device=CPU.name)
    api.TFE_ContextEndStep(eager)
    same(eager.run("TensorArraySizeV3", *array), 3)
    api.TFE_ContextEndStep(eager)
    with refused(code=Code.NOT_FOUND):
        eager.run("TensorArraySizeV3", *array)


@pytest.mark.parametrize(
    "feature",
    [
        case("run_metadata", "RunMetadata", covers="eager/c_api_test.ExecuteWithTracing"),
        case("graphs", "GraphCollection"),
    ],
)
def test_recording(api: Api, eager: Context, feature: str) -> None:
    """While recording is on, results are the same and the graphs of functions are kept for one export."""
    for op in ("Neg", "Square"):
        eager.add_function(unary_function(api, f"call{op}", op))
    getattr(api, f"TFE_ContextEnable{feature}")(eager)
    same(eager.run("MatMul", MATRIX, MATRIX), MATRIX @ MATRIX)
    same(eager.run("callNeg", MATRIX), -MATRIX)
    assert "Neg" in recorded_ops(eager)
    getattr(api, f"TFE_ContextDisable{feature}")(eager)
    eager.run("callSquare", MATRIX)
    assert recorded_ops(eager) == []


def test_ops_as_functions(api: Api, eager: Context) -> None:
    """A context can run single ops as functions, with the same results."""
    api.TFE_ContextEnableGraphCollection(eager)
    for op, as_function in [("Square", True), ("Abs", False)]:
        api.checked.TFE_ContextSetRunEagerOpAsFunction(eager, as_function)
        same(eager.run(op, -MATRIX), getattr(np, op.lower())(MATRIX))
        assert (op in recorded_ops(eager)) is as_function
