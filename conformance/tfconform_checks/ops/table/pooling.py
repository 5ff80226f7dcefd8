"""Pooling and its gradients."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Attrs, Case, Cases, Draw, case, int64
from tfconform_checks.ops.dtypes import widen
from tfconform_checks.ops.entries import Properties, Reference, Table
from tfconform_checks.ops.table._patterns import flags, joined, tensors, with_attrs
from tfconform_checks.ops.table._windows import Window, channels_first, channels_last_or_first
from tfconform_checks.ops.tolerances import NORMWISE, WEIGHTED_SUM

table = Table()

# The input's shape, the window, the strides, the padding, and a corner that only some kernels support.
Pool = tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...], str, str]
_PLANAR: tuple[Pool, ...] = (
    ((1, 3, 4, 1), (2, 2), (1, 1), "VALID", ""),
    ((2, 5, 4, 2), (3, 2), (2, 1), "SAME", ""),
    ((1, 7, 6, 2), (2, 2), (3, 3), "VALID", ""),
    ((1, 2, 2, 2), (3, 4), (1, 1), "SAME", ""),  # a window larger than the input
    ((1, 3, 4, 19), (2, 3), (2, 2), "SAME", ""),
    ((1, 2, 2, 1), (3, 3), (1, 1), "VALID", "no window fits"),
)
_SOLID: tuple[Pool, ...] = (
    ((1, 3, 3, 4, 1), (2, 2, 2), (1, 1, 1), "VALID", ""),
    ((2, 3, 5, 4, 2), (2, 3, 2), (1, 2, 3), "SAME", ""),
    ((1, 2, 1, 2, 2), (3, 3, 3), (1, 1, 1), "SAME", ""),
    ((1, 2, 2, 3, 19), (2, 2, 2), (2, 1, 2), "SAME", ""),
)
# Takes a Draw and the window. Gives the inputs of an op.
Inputs = Callable[[Draw, Window], tuple[Any, ...]]


def _pools(pools: tuple[Pool, ...], inputs: Inputs, formatted: tuple[int, ...] = ()) -> Cases:
    def call(d: Draw, pool: Pool) -> Case:
        shape, taps, strides, padding, corner = pool
        attrs: dict[str, Any] = {"strides": [1, *strides, 1], "padding": padding}
        made = case(*inputs(d, Window(shape, taps, **attrs)), ksize=[1, *taps, 1], **attrs)
        return made.at(corner).optional() if corner else made

    def cases(d: Draw) -> Iterator[Case]:
        yield from (call(d, pool) for pool in pools)
        if d.large:
            yield call(d, ((23, *(size + 2 for size in pools[1][0][1:-1]), 19), *pools[1][1:]))
        if formatted:
            yield channels_first(call(d, pools[1]), *formatted)

    return cases


def _window(shape: Any, ksize: Any, **attrs: Any) -> Window:
    return Window(shape, ksize[1:-1], **attrs)


def _counts(window: Window) -> Any:
    """Padding does not count towards an average."""
    return window.patches(np.ones((1, *window.shape[1:-1], 1))).sum(-2)


@channels_last_or_first(0)
def _average(x: Array, **attrs: Any) -> Any:
    window = _window(x.shape, **attrs)
    return window.patches(x).sum(-2) / _counts(window)


@channels_last_or_first(0, 1)
def _average_gradient(shape: Array, dy: Array, **attrs: Any) -> Array:
    window = _window(shape, **attrs)
    return window.spread(np.repeat((dy / _counts(window))[..., None, :], np.prod(window.taps), -2))


@channels_last_or_first(0)
def _maximum(x: Array, **attrs: Any) -> Any:
    return _window(x.shape, **attrs).patches(x * 1.0, -np.inf).max(-2)


def _is_maximum(x: Array, window: Window) -> Any:
    patches = window.patches(x * 1.0, -np.inf)
    return patches == patches.max(-2, keepdims=True)


@channels_last_or_first(0, 1, 2)
def _maximum_gradient(x: Array, _: Array, dy: Array, **attrs: Any) -> Array:
    window = _window(x.shape, **attrs)
    return window.spread(_is_maximum(x, window) * dy[..., None, :])


@channels_last_or_first(0, 1, 2)
def _at_maximum(x: Array, _: Any, values: Array, **attrs: Any) -> Any:
    window = _window(x.shape, **attrs)
    return (_is_maximum(x, window) * window.patches(values)).sum(-2)


def _maximum_and_place(x: Array, include_batch_in_index: bool = False, **attrs: Any) -> tuple[Array, Array]:
    places = np.arange(x.size).reshape(x.shape) % (x.size if include_batch_in_index else x[0].size)
    return _maximum(x, **attrs), _at_maximum(x, None, places, **attrs)


def _untied(d: Draw, window: Window) -> Array:
    """Each channel of each image is a permutation, so that few values are needed."""
    order = np.argsort(d.random.random((window.shape[0], np.prod(window.shape[1:-1]), window.shape[-1])), 1)
    return d.of((order.reshape(window.shape) - 20 * d.is_signed) / (4 if d.is_float else 1))


def _forward_too(last: Callable[[Window], tuple[int, ...]]) -> Inputs:
    def inputs(d: Draw, window: Window) -> tuple[Any, ...]:
        x = _untied(d, window)
        return x, d.of(window.patches(widen(x) * 1.0, -np.inf).max(-2)), d.eighths(*last(window))

    return inputs


def _with_places(d: Draw) -> Iterator[Case]:
    for each in with_attrs(_pools(_PLANAR[:5], _BACKWARD), *flags("include_batch_in_index"))(d):
        x, _, dy = each.inputs
        yield each.with_arrays([x, dy, int64(_maximum_and_place(widen(x), **each.attrs)[1])])


def _window_as_inputs(pattern: Cases) -> Cases:
    def move(each: Case) -> Case:
        attrs = dict(each.attrs)
        sizes = (np.array(attrs.pop(name), np.int32) for name in ("ksize", "strides"))
        return each._replace(inputs=(*each.inputs, *sizes), attrs=attrs)

    return lambda d: map(move, pattern(d))


def _taking_the_window(reference: Reference) -> Reference:
    return lambda *xs, **attrs: reference(*xs[:-2], ksize=xs[-2].tolist(), strides=xs[-1].tolist(), **attrs)


def _explicitly_padded(inputs: Inputs) -> Cases:
    attrs: Attrs = {
        "strides": [1, 2, 1, 1],
        "padding": "EXPLICIT",
        "explicit_paddings": [0, 0, 1, 2, 0, 1, 0, 0],
    }
    window = Window((1, 4, 3, 2), (3, 2), **attrs)
    return lambda d: [
        case(*inputs(d, window), ksize=[1, 3, 2, 1], **attrs).at("explicit padding").optional("supported")
    ]


def _addends(d: Draw, window: Window) -> tuple[Any, ...]:
    return (d.addends(*window.shape),)


def _image(d: Draw, window: Window) -> tuple[Any, ...]:
    return (_untied(d, window),)


def _shape_and_gradient(d: Draw, window: Window) -> tuple[Any, ...]:
    return window.shape, d.addends(*window.output_shape())


def _second_order(pools: tuple[Pool, ...]) -> Cases:
    """Where the output has the input's shape, a kernel can reuse the buffer of the incoming gradient."""
    pattern = _pools(pools, _forward_too(lambda window: window.shape), (0, 1, 2))
    return lambda d: [
        c.at("reused buffer") if c.inputs[0].shape == c.inputs[1].shape else c for c in pattern(d)
    ]


_BACKWARD = _forward_too(Window.output_shape)

for suffix, pools in (("", _PLANAR), ("3D", _SOLID)):
    table.add(f"AvgPool{suffix}", _pools(pools, _addends, (0,)), _average, WEIGHTED_SUM)
    table.add(
        f"AvgPool{suffix}Grad", _pools(pools, _shape_and_gradient, (0, 1)), _average_gradient, WEIGHTED_SUM
    )
    table.add(f"MaxPool{suffix}Grad", _pools(pools, _BACKWARD, (0, 1, 2)), _maximum_gradient)
    table.add(f"MaxPool{suffix}GradGrad", _second_order(pools), _at_maximum)
table.add("MaxPool", joined(_pools(_PLANAR, _image, (0,)), _explicitly_padded(_image)), _maximum)
table.add("MaxPoolGrad", _explicitly_padded(_BACKWARD), _maximum_gradient)
table.add("MaxPool3D", _pools(_SOLID, _image, (0,)), _maximum)
table.add("MaxPoolV2", _window_as_inputs(_pools(_PLANAR, _image, (0,))), _taking_the_window(_maximum))
table.add(
    "MaxPoolGradV2",
    _window_as_inputs(_pools(_PLANAR, _BACKWARD, (0, 1, 2))),
    _taking_the_window(_maximum_gradient),
)
table.add("MaxPoolGradGradV2", _window_as_inputs(_second_order(_PLANAR)), _taking_the_window(_at_maximum))
table.add(
    "MaxPoolWithArgmax",
    with_attrs(_pools(_PLANAR[:5], _image), *flags("include_batch_in_index")),
    _maximum_and_place,
)
table.add(
    "MaxPoolGradWithArgmax",
    _with_places,
    lambda x, dy, _, include_batch_in_index=False, **attrs: _maximum_gradient(x, None, dy, **attrs),
)


def _cells(
    rows: Array, columns: Array, overlapping: bool
) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """The subscript of each output element, and of the cell of the input that it pools."""
    for row, column in np.ndindex(len(rows) - 1, len(columns) - 1):
        ends = rows[row + 1] + overlapping, columns[column + 1] + overlapping
        yield (
            np.s_[:, row : row + 1, column : column + 1],
            np.s_[:, rows[row] : ends[0], columns[column] : ends[1]],
        )


def _pooled_cells(reduce: Any, x: Array, *cuts: Array, overlapping: bool = False) -> Array:
    rows, columns = cuts
    pooled = np.zeros((len(x), len(rows) - 1, len(columns) - 1, x.shape[-1]))
    for place, cell in _cells(rows, columns, overlapping):
        pooled[place] = reduce(x[cell], (1, 2), keepdims=True)
    return pooled


def _fractional(reduce: Any) -> Properties:
    """The op draws its cells at random, and reports them."""

    def properties(outputs: list[Array], x: Array, overlapping: bool = False, **_: Any) -> Any:
        pooled, rows, columns = outputs
        yield "the ends of the cells", [rows[[0, -1]], columns[[0, -1]]], [(0, size) for size in x.shape[1:3]]
        yield (
            "output 0",
            pooled,
            _pooled_cells(reduce, x, rows, columns, overlapping=overlapping).astype(pooled.dtype),
        )

    return properties


def _fractions(d: Draw) -> Iterator[Case]:
    for attrs in flags("overlapping", "pseudo_random"):
        yield case(
            d(2, 7, 6, 2), pooling_ratio=[1, 1.5, 1.75, 1], deterministic=True, seed=1, seed2=2, **attrs
        )


def _given_cells(*, maximum: bool) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        x, cuts = d.distinct(2, 5, 6, 2), (int64((0, 2, 3, 5)), int64((0, 3, 6)))
        for attrs in flags("overlapping"):
            first = (x, d.of(_pooled_cells(np.max, x, *cuts, **attrs))) if maximum else (int64(x.shape),)
            yield case(*first, d.of(12 * d.indices(4, 2, 3, 2, 2)), *cuts, **attrs)

    return cases


def _spread_over_cells(share: Any, x: Array, dy: Array, *cuts: Array, overlapping: bool = False) -> Array:
    dx = np.zeros(x.shape)
    for place, cell in _cells(cuts[0], cuts[1], overlapping):
        dx[cell] += dy[place] * share(x[cell])
    return dx


def _evenly(reduce: Any) -> Reference:
    """Where the ratios divide the input, chance has no say in the cells."""

    def pool(x: Array, pooling_ratio: list[int], **attrs: Any) -> tuple[Array, ...]:
        cuts = [np.arange(0, x.shape[axis] + 1, pooling_ratio[axis]) for axis in (1, 2)]
        return _pooled_cells(reduce, x, *cuts, **attrs), *cuts

    return pool


_EVEN = with_attrs(tensors((2, 4, 6, 2), pooling_ratio=[1, 2, 3, 1]), *flags("overlapping"))
table.add("FractionalAvgPool", lambda d: _EVEN(d) if d.is_float else [], _evenly(np.mean), WEIGHTED_SUM)
table.add("FractionalMaxPool", _EVEN, _evenly(np.max))
table.add("FractionalAvgPool", _fractions, None, NORMWISE, properties=_fractional(np.mean))
table.add("FractionalMaxPool", _fractions, properties=_fractional(np.max))
table.add(
    "FractionalAvgPoolGrad",
    lambda d: _given_cells(maximum=False)(d) if d.is_float else [],
    lambda shape, *rest, **attrs: _spread_over_cells(
        lambda x: 1 / x[0, ..., 0].size, np.zeros(shape), *rest, **attrs
    ),
    WEIGHTED_SUM,
)
table.add(
    "FractionalMaxPoolGrad",
    _given_cells(maximum=True),
    lambda x, _, *rest, **attrs: _spread_over_cells(
        lambda x: x == x.max((1, 2), keepdims=True), x, *rest, **attrs
    ),
)
