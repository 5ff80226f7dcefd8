"""The devices and back ends that the other checks are run on are really there."""

import numpy as np
import pytest

from tfconform.binding import Buffer, Context, Graph, Session, protos
from tfconform.binding.session import unoptimised_config
from tfconform.options import CheckOptions
from tfconform.targets.model import Library
from tfconform.worker.checking import Findings, Record
from tfconform_checks import devices, gpus


def test_gpu_is_usable(
    eager: Context, library: Library, options: CheckOptions, findings: Findings, record: Record
) -> None:
    """A GPU build on a machine with a GPU lists it and computes on it.

    Why: otherwise TensorFlow falls back to the CPU with only a warning, and no GPU check runs.

    Fix: the native log names the library that could not be opened. Check the driver, the CUDA or ROCm
    libraries, and that the build has code for this card.
    """
    listed = [name.rpartition("device:")[2] for name in eager.devices]
    if "GPU:0" in listed:
        total = devices.GPU.confirm(eager.run("AddV2", 1.5, 2.0, device=devices.GPU.name)).numpy()
        assert total == 3.5, f"1.5 + 2 is {total} on the GPU"
        return
    record.note("GPU not tested")
    if reason := gpus.why_a_gpu_is_due(library.files, options.require_device):
        findings.add("GPU", f"{reason}, but it lists only {', '.join(listed)}")
    else:
        pytest.skip("there is no GPU that this build could use")


def test_required_device_is_listed(eager: Context, options: CheckOptions, findings: Findings) -> None:
    """The library lists both CPU devices that it is configured with, and any that --require-device names.

    Why: a run that silently left the device out would prove nothing about it.
    """
    required = options.require_device.upper()
    others = [devices.Device(required)] if required not in ("", devices.GPU.type) else []
    for device in (devices.CPU, devices.SECOND_CPU, *others):
        if not any(name.endswith(device.name) for name in eager.devices):
            findings.add(device.type, f"{device.name} is not among {', '.join(eager.devices)}")


def test_onednn_switch_takes_effect(graph: Graph, onednn: bool) -> None:
    """A session runs oneDNN's kernels with TF_ENABLE_ONEDNN_OPTS=1, and none with 0.

    Why: users rely on the switch to rule oneDNN in or out, and so do the checks that run both ways.
    """
    # Arm builds use oneDNN only where an op is large enough to repay it.
    images, matrix = np.ones((1, 64, 64, 32), np.float32), np.ones((256, 256), np.float32)
    feeds = {graph.placeholder(np.float32, array.shape): array for array in (images, matrix)}
    fed_images, fed_matrix = feeds
    cpu, window = devices.CPU.name, np.ones((3, 3, 32, 32), np.float32)
    results = [
        graph.op("Conv2D", fed_images, window, strides=[1, 1, 1, 1], padding="SAME", device=cpu),
        graph.op("MatMul", fed_matrix, fed_matrix, device=cpu),
    ]
    options, metadata = (
        Buffer.of(graph.api, protos.RunOptions(output_partition_graphs=True)),
        Buffer(graph.api),
    )
    Session(graph, unoptimised_config()).run(results, feeds, options=options, metadata=metadata)

    ran = sorted(
        {node.op for part in metadata.parse(protos.RunMetadata).partition_graphs for node in part.node}
    )
    used_onednn = any(op.startswith(("_Mkl", "_OneDnn")) for op in ran)
    assert ran and used_onednn == onednn, f"with TF_ENABLE_ONEDNN_OPTS={onednn:d} the session ran {ran}"
