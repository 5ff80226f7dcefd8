"""Judge shape functions by the shapes that ops really give."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from tfconform.binding import Array, Context, DType, Graph, Output, StatusError
from tfconform.binding.attributes import Shape
from tfconform.worker.checking import Findings
from tfconform_checks.devices import CPU
from tfconform_checks.ops import evidence
from tfconform_checks.ops.cases import Case, Draw, Expect
from tfconform_checks.ops.entries import Op
from tfconform_checks.ops.kernels import Kernels
from tfconform_checks.ops.sweep import Sweep, apart_by_form

# What inference is told about one input: its value, or only a shape.
Knowledge: TypeAlias = Array | Shape
_LARGEST_CONSTANT = 64
_REJECTIONS_KEPT = 3


class Shapes(Sweep):
    def __init__(self, context: Context, graph: Graph, findings: Findings) -> None:
        super().__init__(context.api, findings, "shape inference")
        self._context, self._graph = context, graph
        self._sources: dict[tuple[Any, ...], Output] = {}
        self.eager_only: dict[str, list[dict[str, str]]] = {}

    def draws(self, op: Op, dtypes: list[DType]) -> Iterable[Draw]:
        """Shape functions ignore the dtype, so the first that has cases is enough."""
        before = self.count
        return (Draw(dtype, op.name) for dtype in dtypes if self.count == before)

    def cases(self, op: Op, kernels: Kernels, draw: Draw) -> Iterable[Case]:
        accepted = [case for case in super().cases(op, kernels, draw) if not case.expect.is_refusal]
        if not op.elementwise:
            return apart_by_form(op, accepted)
        return {evidence.outline(case): case for case in accepted if case.corner in ("", "empty")}.values()

    def judge(self, op: Op, kernels: Kernels, case: Case) -> bool:
        try:
            outputs = self._context.execute(op.name, *case.inputs, device=CPU.name, **case.attrs)
        except StatusError:
            if op.has_oracle or case.expect is Expect.RESULT_OR_REFUSAL:
                return False  # if that is a fault, the check of values reports it
            raise
        actual = [output.shape for output in outputs]
        for position, (function, known, infer) in enumerate(self._inferences(op, kernels, case)):
            try:
                inferred = infer()
            except StatusError as error:
                self._note_rejection(op, case, known, error)
                return position > 0
            if fault := disagreement(inferred, actual, complete=position == 0 and not op.open_shape):
                given = f"given {_describe(known)}, {function} {fault}"
                raise AssertionError(f"{given}\n{evidence.inputs_in_full(case)}")
        return True

    def _inferences(
        self, op: Op, kernels: Kernels, case: Case
    ) -> Iterator[tuple[str, list[Knowledge], Callable[[], list[Shape]]]]:
        levels = list(levels_of_knowledge(list(case.arrays)))
        for known in levels:
            yield "the graph", known, partial(self._in_a_graph, op, case, known)
        if "TFE_InferShapes" in self.api.exported:
            yield "TFE_InferShapes", levels[0], partial(self._in_eager_mode, op, kernels, case, levels[0])

    def _in_a_graph(self, op: Op, case: Case, known: list[Knowledge]) -> list[Shape]:
        sources = map(self._source, range(len(known)), case.arrays, known)
        node = self._graph.add(op.name, *case.with_arrays(sources).inputs, **case.attrs)
        return [output.shape for output in node.outputs]

    def _source(self, position: int, array: Array, known: Knowledge) -> Output:
        """Nodes are shared between cases, as making one costs more than inferring a shape."""
        if known is None or isinstance(known, tuple):
            key, make = (position, array.dtype, known), partial(self._graph.placeholder, array.dtype, known)
            return self._sources.get(key) or self._sources.setdefault(key, make())
        content = (array.dtype, array.shape, array.tobytes())
        return self._sources.get(content) or self._sources.setdefault(content, self._graph.constant(array))

    def _in_eager_mode(self, op: Op, kernels: Kernels, case: Case, known: list[Knowledge]) -> list[Shape]:
        values = [None if isinstance(each, tuple) else each for each in known]
        with self._context.op(op.name, *case.inputs, **case.attrs) as prepared:
            return prepared.infer_shapes([array.shape for array in case.arrays], values)

    def _note_rejection(self, op: Op, case: Case, known: list[Knowledge], error: StatusError) -> None:
        kept = self.eager_only.setdefault(op.name, [])
        if len(kept) < _REJECTIONS_KEPT:
            given = f"{evidence.outline(case)}, known as {_describe(known)}"
            kept.append({"input": given, "inference": error.message.partition(" for '{{node")[0]})


def levels_of_knowledge(arrays: list[Array]) -> Iterator[list[Knowledge]]:
    """From all that a graph can know to nothing. Sizes, axes and the like are small integer tensors."""
    is_constant = [array.dtype.kind == "i" and array.size <= _LARGEST_CONSTANT for array in arrays]

    def with_constants(shapes: Iterable[Shape]) -> list[Knowledge]:
        return [
            x if constant else shape for x, constant, shape in zip(arrays, is_constant, shapes, strict=True)
        ]

    shapes = [array.shape for array in arrays]
    yield with_constants(shapes)
    if any(is_constant):
        yield list(shapes)
    for parity in range(min(2, max(map(len, shapes), default=0))):
        partly = [
            tuple([-1 if (axis + position) % 2 == parity else size for axis, size in enumerate(shape)])
            for position, shape in enumerate(shapes)
        ]
        yield list(partly) if all(is_constant) else with_constants(partly)
    if len(arrays) > 1:
        yield [None, *with_constants(shapes)[1:]]
    if arrays:
        yield [None] * len(arrays)


def disagreement(inferred: Sequence[Shape], actual: Sequence[tuple[int, ...]], complete: bool = False) -> str:
    """How inference contradicts what the op gave, or nothing. If `complete`, it may leave nothing unknown."""
    if len(inferred) != len(actual):
        return f"infers {len(inferred)} outputs; the op gives {len(actual)}"
    for index, (claimed, real) in enumerate(zip(inferred, actual, strict=True)):
        if claimed == real:
            continue
        fits = claimed is None or (
            len(claimed) == len(real)
            and all(size in (-1, true) for size, true in zip(claimed, real, strict=True))
        )
        if complete or not fits:
            return f"infers {_shape(claimed)} for output {index}; the op gives {_shape(real)}"
    return ""


def _shape(shape: Shape) -> str:
    return "any shape" if shape is None else f"[{','.join('?' if size < 0 else str(size) for size in shape)}]"


def _describe(known: list[Knowledge]) -> str:
    parts = (
        _shape(each) if each is None or isinstance(each, tuple) else f"the constant {evidence.values(each)}"
        for each in known
    )
    return f"({', '.join(parts)})"
