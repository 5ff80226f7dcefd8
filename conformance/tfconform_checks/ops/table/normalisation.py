"""Biases, normalisation, softmax and losses."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Attrs, Case, Cases, Draw, case, int64
from tfconform_checks.ops.dtypes import widen
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import joined, tensors, with_attrs
from tfconform_checks.ops.table._windows import channels_first, channels_last_or_first
from tfconform_checks.ops.tolerances import AMPLIFIED, IN_SINGLE, NORMWISE, SUM

table = Table(open_shapes="CTC.*Decoder|FusedBatchNormV3")
_BIASED = ((2, 3), (2, 2, 3), (2, 3, 2, 19), (0, 3))
_DEFAULT_EPSILON = float(np.float32(1e-4))


def _biases(d: Draw) -> Iterator[Case]:
    return (case(d(*shape), d(shape[-1])).at("empty" if 0 in shape else "") for shape in _BIASED)


def _also_channels_first(pattern: Cases, chosen: int, *positions: int) -> Cases:
    return joined(pattern, lambda d: [channels_first(list(pattern(d))[chosen], *positions)])


table.add("BiasAddV1", _biases, np.add)
table.add("BiasAdd", _also_channels_first(_biases, 2, 0), channels_last_or_first(0)(np.add))
table.add(
    "BiasAddGrad",
    _also_channels_first(lambda d: [case(d.addends(*shape)) for shape in _BIASED], 2, 0),
    channels_last_or_first(0, outputs=0)(lambda dy: dy.sum(tuple(range(dy.ndim - 1)))),
    SUM,
)


def log_softmax(x: Array) -> Any:
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _logits(d: Draw) -> Iterator[Case]:
    yield from tensors((2, 3), (3, 1), (3, 19), *[(263, 67)] * d.large, (0, 3))(d)
    yield case(d(5)).at("rank 1")
    yield case(d(2, 3, 4)).at("rank 3")
    yield case(d.of([[1000, 1001, 998], [-1000, -1001, -998]])).at("large logits")
    yield case(d.of([[0, -np.inf, 1]])).at("infinities")


def _cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    logs = log_softmax(logits)
    return -(labels * logs).sum(-1), np.exp(logs) - labels


def _distributions(d: Draw) -> Iterator[Case]:
    for shape in ((2, 3), (3, 19)):
        yield case(d(*shape), d.of(np.exp(log_softmax(widen(d(*shape))))))
    yield case(d.of([[1000, 1001, 998]]), d.of([[0, 0, 1]])).at("large logits")


table.add("Softmax", _logits, lambda x: np.exp(log_softmax(x)), AMPLIFIED)
table.add("LogSoftmax", _logits, log_softmax, NORMWISE)
table.add("SoftmaxCrossEntropyWithLogits", _distributions, _cross_entropy, NORMWISE, differentiable_outputs=1)
table.add(
    "SparseSoftmaxCrossEntropyWithLogits",
    lambda d: [
        case(d(2, 3), (2, 0)),
        case(d(3, 19), (18, 0, 7)),
        case(d(1, 3), (3,)).refused("out of range"),
    ],
    lambda logits, labels: _cross_entropy(logits, np.eye(logits.shape[-1])[labels]),
    NORMWISE,
    differentiable_outputs=1,
)

_RESPONSES: tuple[Attrs, ...] = (
    {},
    {"depth_radius": 1, "bias": 2.0, "alpha": 0.25, "beta": 0.75},
    {"depth_radius": 2, "beta": 1.0},
)


def _neighbours(values: Array, depth_radius: int) -> Any:
    channels = np.arange(values.shape[-1])
    return values @ (np.abs(channels[:, None] - channels) <= depth_radius)


@table.reference("LRN", with_attrs(tensors((1, 1, 2, 7), (2, 2, 3, 19)), *_RESPONSES), AMPLIFIED)
def _response(x: Array, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5) -> Any:
    return x / (bias + alpha * _neighbours(x * x, depth_radius)) ** beta


def _response_gradient_cases(d: Draw) -> Iterator[Case]:
    x = d(1, 2, 2, 7)
    return (case(d(*x.shape), x, d.of(_response(widen(x), **attrs)), **attrs) for attrs in _RESPONSES)


@table.reference("LRNGrad", _response_gradient_cases, NORMWISE)
def _response_gradient(
    dy: Array, x: Array, y: Array, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Any:
    norm = bias + alpha * _neighbours(x * x, depth_radius)
    return dy / norm**beta - 2 * alpha * beta * x * _neighbours(dy * y / norm, depth_radius)


_BATCHES = ((2, 2, 2, 3), (3, 5, 4, 19))
_MODES: tuple[dict[str, Any], ...] = (
    {},
    {"epsilon": 0.5},
    {"is_training": False},
    {"is_training": False, "epsilon": 0.5},
)


def _statistics_type(d: Draw) -> Draw:
    return d.other(DType.float32) if d.is_narrow else d


def _batches(d: Draw) -> Iterator[Case]:
    stats = _statistics_type(d)
    for shape, attrs in itertools.product(_BATCHES, (*_MODES, {"exponential_avg_factor": 0.25})):
        depth = shape[-1]
        yield case(d(*shape), stats(depth), stats(depth), stats(depth), stats.within(0.5, 4, depth), **attrs)


@channels_last_or_first(0)
def _batch_norm(
    x: Array,
    scale: Array,
    offset: Array,
    mean: Array,
    variance: Array,
    *,
    outputs: int,
    epsilon: float = _DEFAULT_EPSILON,
    exponential_avg_factor: float = 1,
    is_training: bool = True,
) -> tuple[Any, ...]:
    """The outputs after the third are the kernel's own notes for its gradient."""
    running: tuple[Any, Any] = None, None
    if is_training:
        rows, kept = x.reshape(-1, x.shape[-1]), 1 - exponential_avg_factor
        running = (
            kept * mean + exponential_avg_factor * rows.mean(0),
            kept * variance + exponential_avg_factor * rows.var(0, ddof=1),
        )
        mean, variance = rows.mean(0), rows.var(0)
    return (x - mean) / np.sqrt(variance + epsilon) * scale + offset, *running, *[None] * (outputs - 3)


def _batch_gradients(*, has_workspace: bool) -> Cases:
    """On a CPU the forward op's notes are the mean and the variance. cuDNN keeps others."""

    def cases(d: Draw) -> Iterator[Case]:
        stats = _statistics_type(d)
        for shape, attrs in itertools.product(_BATCHES, _MODES):
            x, workspace = d(*shape), [stats(0)] * has_workspace
            rows = widen(x).reshape(-1, shape[-1])
            yield case(
                d(*shape),
                x,
                stats(shape[-1]),
                stats.of(rows.mean(0)),
                stats.of(rows.var(0)),
                *workspace,
                **attrs,
            )

    return cases


@channels_last_or_first(0, 1)
def _batch_norm_gradient(
    dy: Array,
    x: Array,
    scale: Array,
    *notes: Array,
    epsilon: float = _DEFAULT_EPSILON,
    is_training: bool = True,
) -> tuple[Any, ...]:
    deviation, axes = np.sqrt(notes[1] + epsilon), (0, 1, 2)
    normal = (x - notes[0]) / deviation
    through = dy - dy.mean(axes) - normal * (dy * normal).mean(axes) if is_training else dy
    return through * scale / deviation, (dy * normal).sum(axes), dy.sum(axes), None, None


for version, count in (("", 5), ("V2", 5), ("V3", 6)):
    table.add(
        f"FusedBatchNorm{version}",
        _also_channels_first(_batches, 0, 0),
        partial(_batch_norm, outputs=count),
        NORMWISE,
        differentiable_outputs=1,
        wrt=(0, 1, 2),
    )
    backward = _also_channels_first(_batch_gradients(has_workspace=count == 6), 0, 0, 1)
    table.add(f"FusedBatchNormGrad{version}", backward, _batch_norm_gradient, NORMWISE, cpu_only=True)


def _transcripts(d: Draw) -> Iterator[Case]:
    places, labels = int64(((0, 0), (0, 1), (1, 0), (1, 1))), (0, 1, 1, 1)
    for attrs in ({}, {"preprocess_collapse_repeated": True}, {"ctc_merge_repeated": False}):
        yield case(d(4, 2, 3), places, labels, (4, 3), **attrs)
    yield case(d(4, 2, 3), places, labels, (4, 1), ignore_longer_outputs_than_inputs=True)


def _merged(labels: Any) -> list[int]:
    return [label for label, _ in itertools.groupby(labels)]


@table.reference("CTCLoss", lambda d: [each.at("full precision") for each in _transcripts(d)], NORMWISE)
@table.reference("CTCLoss", _transcripts, IN_SINGLE, differentiable_outputs=1)
def _ctc_loss(
    logits: Array, places: Array, labels: Array, lengths: Array, **attrs: bool
) -> tuple[Array, Array]:
    """By the definition: a sum over every path that spells the labels. The last class is the blank."""
    chances, classes = np.exp(log_softmax(logits)), logits.shape[-1]

    def spelling(path: tuple[int, ...]) -> list[int]:
        return [
            c for c in (_merged(path) if attrs.get("ctc_merge_repeated", True) else path) if c < classes - 1
        ]

    loss, gradient = np.zeros(len(lengths)), np.zeros(logits.shape)
    for item, length in enumerate(lengths):
        wanted = labels[places[:, 0] == item].tolist()
        wanted = _merged(wanted) if attrs.get("preprocess_collapse_repeated") else wanted
        if paths := [path for path in np.ndindex(*[classes] * length) if spelling(path) == wanted]:
            weights = chances[np.arange(length), item, paths].prod(1)
            visits = np.tensordot(weights / weights.sum(), np.eye(classes)[paths], 1)
            loss[item], gradient[:length, item] = -np.log(weights.sum()), chances[:length, item] - visits
    return loss, gradient


table.add(
    "CTCGreedyDecoder", lambda d: [case(d(5, 2, 3), (5, 4), merge_repeated=merge) for merge in (False, True)]
)
table.add(
    "CTCBeamSearchDecoder", lambda d: [case(d(5, 2, 3), (5, 4), beam_width=3, top_paths=n) for n in (1, 2)]
)
