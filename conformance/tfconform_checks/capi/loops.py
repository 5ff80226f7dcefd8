"""While loops in a graph, through TF_NewWhile."""

from collections.abc import Sequence

import numpy as np

from tfconform.binding import Graph, Output, ffi


class Loop:
    """A loop under construction. Set its condition and body, then `finish` or `abort` it."""

    def __init__(self, graph: Graph, inputs: Sequence[Output], name: str | None = "loop") -> None:
        self._graph, api, count = graph, graph.api, len(inputs)
        self._inputs = ffi.new("TF_Output[]", [each.ptr for each in inputs])  # read again when finishing
        self.params = params = api.checked.TF_NewWhile(graph, self._inputs, count)
        assert params.ninputs == count, f"the loop has {params.ninputs} inputs; it was given {count}"
        self.condition, self.body = Graph(api, params.cond_graph), Graph(api, params.body_graph)
        self.condition_inputs = [self.condition.output(params.cond_inputs[i]) for i in range(count)]
        self.body_inputs = [self.body.output(params.body_inputs[i]) for i in range(count)]
        params.name = self._name = ffi.NULL if name is None else ffi.new("char[]", name.encode())

    def continue_while(self, condition: Output) -> None:
        self.params.cond_output = condition.ptr

    def step_to(self, *values: Output) -> None:
        for index, value in enumerate(values):
            self.params.body_outputs[index] = value.ptr

    def finish(self) -> list[Output]:
        outputs = ffi.new("TF_Output[]", self.params.ninputs)
        self._graph.api.checked.TF_FinishWhile(ffi.addressof(self.params), outputs)
        return [self._graph.output(each) for each in outputs]

    def abort(self) -> None:
        self._graph.api.TF_AbortWhile(ffi.addressof(self.params))


def catch_up_loop(graph: Graph, a: Output, b: Output) -> Loop:
    """`while a < b: a += b + 1`, on int32, ready to finish."""
    loop = Loop(graph, [a, b])
    loop.continue_while(loop.condition.op("Less", *loop.condition_inputs))
    a, b = loop.body_inputs
    loop.step_to(loop.body.op("AddN", [a, b, np.int32(1)]), b)
    return loop
