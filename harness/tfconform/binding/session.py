"""Sessions."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfconform.binding import protos
from tfconform.binding._ffi import ffi
from tfconform.binding.api import Api
from tfconform.binding.graph import Graph, Operation, Output
from tfconform.binding.objects import Buffer, Owned, device_names, sized
from tfconform.binding.tensor import Array, Tensor


def session_options(api: Api, config: Any = None) -> Owned:
    """TF_SessionOptions. With no `config` there are two CPU devices."""
    options = Owned(api, api.TF_NewSessionOptions(), api.TF_DeleteSessionOptions)
    config = protos.ConfigProto(device_count={"CPU": 2}) if config is None else config
    api.checked.TF_SetConfig(options.ptr, *sized(config))
    return options


def unoptimised_config() -> Any:
    """Runs each node as it was written and placed. A session's first run is also much quicker."""
    graph_options = {
        "optimizer_options": {"opt_level": -1},
        "rewrite_options": {"disable_meta_optimizer": True},
    }
    return protos.ConfigProto(device_count={"CPU": 2}, graph_options=graph_options)


class Session(Owned):
    """A new TF_Session; or, given `ptr`, the owner of one that the library made for this graph."""

    def __init__(self, graph: Graph, config: Any = None, ptr: Any = None) -> None:
        api = graph.api
        if ptr is None:
            with session_options(api, config) as options:
                ptr = api.checked.TF_NewSession(graph.ptr, options.ptr)
        super().__init__(api, ptr, api.checked.TF_DeleteSession, graph)
        self.graph = graph

    @property
    def devices(self) -> list[str]:
        return device_names(self.api, self.api.checked.TF_SessionListDevices(self.ptr))

    def run(
        self,
        fetches: Sequence[Output],
        feeds: Mapping[Output, Any] | None = None,
        targets: Sequence[Operation] = (),
        *,
        options: Buffer | None = None,
        metadata: Buffer | None = None,
    ) -> list[Array]:
        api, feeds = self.api, feeds or {}
        values = [Tensor.of(api, value) for value in feeds.values()]
        results = ffi.new("TF_Tensor *[]", len(fetches))
        api.checked.TF_SessionRun(
            self,
            options,
            *(list(feeds), values, len(feeds)),
            *(list(fetches), results, len(fetches)),
            *(list(targets), len(targets)),
            metadata,
        )
        tensors = [Tensor(api, result) for result in results]
        return [tensor.numpy() for tensor in tensors]
