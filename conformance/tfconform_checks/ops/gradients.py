"""Judge TF_AddGradients by central differences of the references."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from tfconform.binding import Api, Array, DType, Graph, Output, Session, StatusError, ffi
from tfconform.binding.session import unoptimised_config
from tfconform.worker.checking import Findings
from tfconform_checks.ops import evidence
from tfconform_checks.ops.cases import Case, Draw
from tfconform_checks.ops.comparison import difference
from tfconform_checks.ops.dtypes import is_inexact, widen
from tfconform_checks.ops.entries import Op
from tfconform_checks.ops.kernels import Kernels
from tfconform_checks.ops.sweep import Sweep, apart_by_form

ByPosition: TypeAlias = dict[int, Array]

_STEP = 2.0**-20
# Of the largest element. In double precision the differences are the coarser side; in single, the kernels.
_ALLOWED = {8: 1e-6, 4: 2e-4}
_LARGEST_CASE = 250
# In the other corners, functions have no derivative.
_SMOOTH_CORNERS = (
    "",
    "across poles",
    "both broadcast",
    "channels first",
    "dilation",
    "explicit padding",
    "groups",
    "negative axis",
    "near a zero",
    "rank 1",
    "rank 3",
    "strides with dilation",
)
_NO_GRADIENT = "No gradient defined for op"

# Every supported release can differentiate these. Other ops are checked if the build can.
HAVE_GRADIENTS = frozenset(
    """
    Abs Acos Acosh Add AddN AddV2 Angle Asin Asinh Atan Atan2 Atanh AvgPool AvgPool3D BatchMatMul
    BatchToSpace BatchToSpaceND BiasAdd BroadcastTo Cast CheckNumerics Complex ConcatV2 Conj Conv2D
    Conv2DBackpropInput Cos Cosh CropAndResize Cumsum DepthToSpace DepthwiseConv2dNative Diag DiagPart Div
    DivNoNan DynamicPartition DynamicStitch Einsum Elu Erf Erfinv Exp ExpandDims Expm1 Fill Floor
    FractionalAvgPool FractionalMaxPool FusedBatchNormV3 GatherNd GatherV2 Identity Imag Inv L2Loss LRN
    LeakyRelu LeakyReluGrad Lgamma Log Log1p LogSoftmax MatMul MatrixBandPart MatrixDiag Max MaxPool
    MaxPool3D MaxPoolV2 Maximum Mean Min Minimum MirrorPad MirrorPadGrad Mul Ndtri Neg Pack Pad PadV2
    ParallelDynamicStitch Pow Prod Real RealDiv Reciprocal Relu Relu6 Reshape ResizeBicubic ResizeBilinear
    ResizeNearestNeighbor ReverseSequence ReverseV2 Roll Rsqrt ScaleAndTranslate ScatterNd
    ScatterNdNonAliasingAdd SegmentSum Select SelectV2 Selu Sigmoid Sign Sin Sinh Slice Softmax
    SoftmaxCrossEntropyWithLogits Softplus Softsign SpaceToBatch SpaceToBatchND SpaceToDepth Split SplitV
    Sqrt Square SquaredDifference Squeeze StridedSlice Sub Sum Tan Tanh Tile Transpose Unpack
    UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentSum ZerosLike
    """.split()  # noqa: SIM905
)


class Gradients(Sweep):
    def __init__(self, api: Api, findings: Findings) -> None:
        super().__init__(api, findings, "gradient")
        self._config = unoptimised_config()
        self._config.inter_op_parallelism_threads = -1  # the caller's thread: quicker for tiny graphs
        self._without_gradient: set[str] = set()

    def draws(self, op: Op, dtypes: list[DType]) -> Iterable[Draw]:
        for dtype in (DType.float64, DType.float32, DType.complex128, DType.complex64):
            if dtype in dtypes and op.reference and op.wrt != () and op.name not in self._without_gradient:
                yield Draw(dtype, op.name)

    def cases(self, op: Op, kernels: Kernels, draw: Draw) -> Iterable[Case]:
        """All dtypes share one gradient function, so the first gets every case and the others a few."""
        runnable = kernels.runnable(op.cases(draw))
        smooth = [case for case in runnable if case.corner in _SMOOTH_CORNERS and case.size <= _LARGEST_CASE]
        if op.name in self.outcomes:
            return list(apart_by_form(op, smooth))[::4]
        wide = [(case, kernels.with_wide_indices(case)) for case in smooth[:1]]
        return [*apart_by_form(op, smooth), *(new.at("int64 indices") for old, new in wide if new is not old)]

    def judge(self, op: Op, kernels: Kernels, case: Case) -> bool:
        varied = varied_inputs(op, case)
        if not varied or op.name in self._without_gradient:
            return False
        try:
            seeds, gradients = self._differentiate(op, case, varied)
        except StatusError as error:
            if _NO_GRADIENT in error.message and op.name not in HAVE_GRADIENTS:
                self._without_gradient.add(op.name)
                return False
            if error.function == "TF_SessionRun" and case._replace(excuse="").is_excused_by(error):
                return False
            fault = f"{error}; a gradient is required"
            raise AssertionError(f"{fault}\n{evidence.inputs_in_full(case)}") from None
        for at, gradient in gradients.items():
            if fault := gradient_fault(op, case, seeds, at, gradient):
                given = [f"gradient of output {i}: {evidence.values(seed)}" for i, seed in seeds.items()]
                lines = [f"the gradient of input {at}{fault}", evidence.inputs_in_full(case), *given]
                raise AssertionError("\n".join(lines))
        return bool(gradients)

    def _differentiate(self, op: Op, case: Case, varied: list[int]) -> tuple[ByPosition, ByPosition]:
        """The random gradient given for each output, and the one computed for each varied input."""
        arrays = list(case.arrays)
        with Graph(self.api) as graph:
            xs = {at: graph.placeholder(arrays[at].dtype, arrays[at].shape) for at in varied}
            inputs = case.with_arrays(xs.get(at, x) for at, x in enumerate(arrays)).inputs
            try:
                outputs = graph.add(op.name, *inputs, **case.attrs).outputs[: op.differentiable_outputs]
            except StatusError:
                return {}, {}  # the check of shapes lists what inference rejects
            ys = {at: y for at, y in enumerate(outputs) if y.dtype.numpy.kind in "fc"}
            if not ys:
                return {}, {}
            dys = {at: graph.placeholder(y.dtype, y.shape) for at, y in ys.items()}
            dxs = _add_gradients(graph, list(ys.values()), xs, list(dys.values()))
            required = op.required(case)
            seeds = {at: Draw(y.dtype, "seed").within(0.5, 2, *required[at].shape) for at, y in ys.items()}
            feeds = {xs[at]: arrays[at] for at in xs} | {dys[at]: seeds[at] for at in ys}
            values = Session(graph, self._config).run(list(dxs.values()), feeds) if dxs else []
        computed = dict(zip(dxs, values, strict=True))
        return seeds, {at: computed.get(at, np.zeros_like(arrays[at])) for at in varied}


def _add_gradients(
    graph: Graph, ys: list[Output], xs: dict[int, Output], dys: list[Output]
) -> dict[int, Output]:
    """Without those of inputs that the library says have no effect, which it gives as null."""
    results = ffi.new("TF_Output[]", len(xs))
    graph.api.checked.TF_AddGradients(graph, ys, len(ys), list(xs.values()), len(xs), dys, results)
    return {at: graph.output(result) for at, result in zip(xs, results, strict=True) if result.oper}


def varied_inputs(op: Op, case: Case) -> list[int]:
    return [at for at, x in enumerate(case.arrays) if is_inexact(x) and (op.wrt is None or at in op.wrt)]


def gradient_fault(op: Op, case: Case, seeds: ByPosition, at: int, gradient: Array) -> str:
    """Two random directions test every element at once. Only a miss is worth a difference for each."""
    arrays = widen(list(case.arrays))
    x, slope = arrays[at], _slopes(op, case, arrays, seeds, at)
    if gradient.shape != x.shape:
        return f" has shape {list(gradient.shape)}; {list(x.shape)} is required"
    precision = min(each.real.itemsize for each in (gradient, *seeds.values()))
    allowed, wide = _ALLOWED[precision], widen(gradient)
    draw = Draw(DType.of(x.dtype), op.name + " directions")
    margin = allowed * np.abs(wide).max(initial=1, where=np.isfinite(wide))
    directions = (draw.within(1, 2, *x.shape) * (2 * draw.indices(2, *x.shape) - 1) for _ in range(2))
    if all(abs(np.vdot(wide, direction).real - slope(direction)) <= margin for direction in directions):
        return ""
    units = np.eye(x.size).reshape(x.size, *x.shape)
    parts = (1, 1j) if x.dtype.kind == "c" else (1,)
    required = np.array([sum(part * slope(part * unit) for part in parts) for unit in units]).reshape(x.shape)
    return difference(gradient, required, lambda: allowed * np.abs(required).max(initial=1))


def _slopes(op: Op, case: Case, arrays: list[Array], seeds: ByPosition, at: int) -> Callable[[Any], float]:
    """Of the outputs' weighted sum, along a direction in one input."""

    def outputs(x: Any) -> list[Any]:
        return op.required(case.with_arrays([*arrays[:at], np.asarray(x), *arrays[at + 1 :]]))

    def slope(direction: Any) -> float:
        above, below = outputs(arrays[at] + _STEP * direction), outputs(arrays[at] - _STEP * direction)
        return float(sum(np.vdot(seed, above[i] - below[i]).real for i, seed in seeds.items())) / (2 * _STEP)

    return slope
