"""The switches for XLA. They hold for the whole process, so each check has its own."""

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, Context, Graph, Session, fetch_message, protos, registry
from tfconform.binding.session import session_options
from tfconform_checks.capi.building import MATRIX, cpu_config, unary_function
from tfconform_checks.capi.expect import same
from tfconform_checks.devices import CPU

pytestmark = pytest.mark.isolated


@pytest.fixture
def xla(api: Api) -> None:
    if not registry.kernels_for(api, "_XlaCompile"):
        pytest.skip("the build has no XLA")


def test_switches(api: Api) -> None:
    """Each switch reads back, or returns its earlier setting, after being turned on and off."""
    for swap in (api.TF_SetXlaEnableLazyCompilation, api.TF_SetTfXlaCpuGlobalJit):
        swap(True)
        assert [swap(False), swap(True)] == [1, 0]
    for setting in (1, 0):
        api.TF_SetXlaConstantFoldingDisabled(setting)
        assert api.TF_GetXlaConstantFoldingDisabled() == setting
        api.TF_SetXlaAutoJitMode(str(setting))
        assert api.TF_GetXlaAutoJitEnabled() == setting


@pytest.mark.upstream("c_api_test.Session_Min_XLA_CPU")
@pytest.mark.usefixtures("xla")
def test_compiles_a_session(api: Api, graph: Graph) -> None:
    """With XLA on, a session compiles clusters that are large enough, and gets the same result."""
    fed = graph.placeholder(np.float32, (3,))
    least = graph.op("Min", fed, np.int32(0))
    settings = session_options(api, cpu_config())
    api.TF_EnableXLACompilation(settings, True)

    def is_compiled() -> bool:
        with (
            Session(graph, ptr=api.checked.TF_NewSession(graph, settings)) as session,
            Buffer(api) as metadata,
        ):
            wanted = Buffer.of(api, protos.RunOptions(output_partition_graphs=True))
            (result,) = session.run(
                [least], {fed: np.array([3, 2, 5], np.float32)}, options=wanted, metadata=metadata
            )
            same(result, np.float32(2))
            partitions = metadata.parse(protos.RunMetadata).partition_graphs
        return any(each.op == "_XlaCompile" for partition in partitions for each in partition.node)

    assert is_compiled()
    api.TF_SetXlaMinClusterSize(100)
    assert not is_compiled()


@pytest.mark.usefixtures("xla")
def test_compiles_a_function(api: Api, eager: Context) -> None:
    """A function that must be compiled gives the same result directly and through a rewritten graph."""
    api.TFE_ContextEnableGraphCollection(eager)
    eager.add_function(unary_function(api, "f"))
    for rewrite in (True, False):
        api.TFE_ContextClearCaches(eager)
        api.checked.TFE_ContextSetJitCompileRewrite(eager, rewrite)
        same(eager.run("f", MATRIX, device=CPU.name, _XlaMustCompile=True), -MATRIX)
        metadata = fetch_message(api, protos.RunMetadata, api.checked.TFE_ContextExportRunMetadata, eager)
        assert bool(metadata.function_graphs) is rewrite
