"""Convolutions, their gradients, and patches."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.table._windows import Window, channels_first, channels_last_or_first
from tfconform_checks.ops.tolerances import SUM

table = Table()


class Layer(NamedTuple):
    image: tuple[int, ...]
    filter: tuple[int, ...]
    padding: str
    strides: tuple[int, ...] = ()
    dilations: tuple[int, ...] = ()
    explicit: tuple[int, ...] = ()
    corner: str = ""  # only some kernels support these

    @property
    def attrs(self) -> dict[str, Any]:
        attrs = {"strides": [1, *(self.strides or [1] * (len(self.image) - 2)), 1], "padding": self.padding}
        if self.dilations:
            attrs["dilations"] = [1, *self.dilations, 1]
        if self.explicit:
            attrs["explicit_paddings"] = [0, 0, *self.explicit, 0, 0]
        return attrs


_COMMON = (
    Layer((1, 3, 4, 1), (2, 2, 1, 1), "VALID"),
    Layer((2, 4, 5, 2), (2, 3, 2, 3), "SAME"),
    Layer((1, 6, 7, 2), (3, 2, 2, 2), "SAME", (2, 2)),
    Layer((1, 6, 5, 3), (2, 2, 3, 2), "VALID", (3, 3)),
    Layer((1, 4, 4, 2), (3, 2, 2, 2), "EXPLICIT", explicit=(1, 2, 0, 1)),
    Layer((1, 2, 2, 2), (3, 4, 2, 2), "SAME"),  # a window larger than the input
    Layer((1, 7, 6, 2), (2, 3, 2, 2), "SAME", dilations=(2, 2), corner="dilation"),
    Layer((1, 8, 7, 2), (2, 2, 2, 2), "VALID", (2, 2), (3, 2), corner="strides with dilation"),
    Layer((1, 2, 2, 1), (3, 3, 1, 1), "VALID", corner="no window fits"),
)
_PLANAR = (
    *_COMMON,
    Layer((2, 3, 3, 5), (1, 1, 5, 4), "VALID"),  # this and the next become one matrix product
    Layer((2, 3, 2, 2), (3, 2, 2, 3), "VALID"),
    Layer((1, 5, 7, 2), (2, 2, 2, 2), "SAME", (1, 3)),
    Layer((1, 7, 9, 19), (3, 3, 19, 17), "SAME"),
    Layer((1, 4, 4, 4), (2, 2, 2, 6), "VALID", corner="groups"),
)
_DEPTHWISE = (*_COMMON, Layer((1, 7, 9, 19), (3, 3, 19, 1), "SAME"))
_SOLID = (
    Layer((1, 3, 3, 4, 1), (2, 2, 2, 1, 2), "VALID"),
    Layer((2, 3, 4, 3, 2), (2, 3, 2, 2, 2), "SAME"),
    Layer((1, 5, 4, 6, 2), (2, 2, 3, 2, 2), "SAME", (2, 1, 3)),
    Layer((1, 2, 1, 2, 2), (3, 3, 3, 2, 1), "SAME"),
    Layer((1, 3, 4, 5, 9), (2, 2, 2, 9, 17), "VALID"),
    Layer((1, 4, 5, 4, 1), (2, 2, 2, 1, 2), "VALID", dilations=(2, 2, 1), corner="dilation"),
)
_THREADED = {4: (2, 23, 19), 5: (2, 7, 9, 8)}

# Takes the image, the filter and the gradient of the output. Gives the inputs of an op.
Arrange = Callable[[Array, Array, Array], tuple[Any, ...]]


def _calls(
    layers: tuple[Layer, ...], arrange: Arrange, formatted: tuple[int, ...], depthwise: bool = False
) -> Cases:
    """`formatted` are the inputs that follow `data_format`."""

    def call(d: Draw, layer: Layer) -> Case:
        channels = layer.filter[-1] * (layer.filter[-2] if depthwise else 1)
        output = Window(layer.image, layer.filter[:-2], **layer.attrs).output_shape(channels)
        made = case(
            *arrange(d.addends(*layer.image), d.addends(*layer.filter), d.addends(*output)), **layer.attrs
        )
        return (
            made.at(layer.corner).optional("[Dd]ilat" if layer.corner == "dilation" else "")
            if layer.corner
            else made
        )

    def cases(d: Draw) -> Iterator[Case]:
        yield from (call(d, layer) for layer in layers)
        if d.large:
            widest = max(layers, key=lambda layer: layer.image[-1])
            yield call(d, widest._replace(image=(*_THREADED[len(widest.image)], widest.image[-1])))
        if formatted:
            yield channels_first(call(d, layers[2]), *formatted)

    return cases


def _dense(weights: Array, channels: int) -> Any:
    """A filter as (tap and input channel, output channel), with zeros between its groups."""
    *_, per_group, outputs = weights.shape
    groups = channels // per_group
    same_group = np.arange(channels)[:, None] // per_group == np.arange(outputs) // (outputs // groups)
    return (np.tile(weights.reshape(-1, per_group, outputs), (1, groups, 1)) * same_group).reshape(
        -1, outputs
    )


def _flat_patches(x: Array, taps: Any, **attrs: Any) -> Array:
    patches = Window(x.shape, taps, **attrs).patches(x)
    return patches.reshape(*patches.shape[:-2], patches.shape[-2] * patches.shape[-1])


@channels_last_or_first(0)
def convolve(x: Array, weights: Array, **attrs: Any) -> Any:
    return _flat_patches(x, weights.shape[:-2], **attrs) @ _dense(weights, x.shape[-1])


@channels_last_or_first(0, 2)
def _by_input(shape: Array, weights: Array, dy: Array, **attrs: Any) -> Array:
    patches = dy @ _dense(weights, shape[-1]).T
    taps = patches.shape[-1] // shape[-1]
    return Window(shape, weights.shape[:-2], **attrs).spread(patches.reshape(*dy.shape[:-1], taps, shape[-1]))


@channels_last_or_first(0, 2, outputs=0)
def _by_filter(x: Array, shape: Array, dy: Array, **attrs: Any) -> Any:
    patches, (per_group, outputs) = _flat_patches(x, shape[:-2], **attrs), shape[-2:]
    groups = x.shape[-1] // per_group
    dense = patches.reshape(-1, patches.shape[-1]).T @ dy.reshape(-1, outputs)
    blocks = dense.reshape(-1, groups, per_group, groups, outputs // groups)
    return np.einsum("tgigo->tigo", blocks).reshape(shape)


def _as_groups(shape: Any) -> tuple[int, ...]:
    """A depthwise filter is a grouped one with one input channel in each group."""
    return (*shape[:2], 1, shape[2] * shape[3])


def _depthwise(reference: Reference) -> Reference:
    return lambda x, weights, *rest, **attrs: reference(
        x, weights.reshape(_as_groups(weights.shape)), *rest, **attrs
    )


def _depthwise_by_filter(x: Array, shape: Array, dy: Array, **attrs: Any) -> Any:
    return np.reshape(_by_filter(x, np.array(_as_groups(shape)), dy, **attrs), shape)


_FORWARD: tuple[Arrange, tuple[int, ...]] = (lambda x, weights, _: (x, weights), (0,))
_BY_INPUT: tuple[Arrange, tuple[int, ...]] = (lambda x, weights, dy: (x.shape, weights, dy), (0, 2))
_BY_FILTER: tuple[Arrange, tuple[int, ...]] = (lambda x, weights, dy: (x, weights.shape, dy), (0, 2))

table.add("Conv2D", _calls(_PLANAR, *_FORWARD), convolve, SUM)
table.add("Conv2DBackpropInput", _calls(_PLANAR, *_BY_INPUT), _by_input, SUM)
table.add("Conv2DBackpropFilter", _calls(_PLANAR, *_BY_FILTER), _by_filter, SUM)
table.add("Conv3D", _calls(_SOLID, *_FORWARD), convolve, SUM)
table.add("Conv3DBackpropInputV2", _calls(_SOLID, *_BY_INPUT), _by_input, SUM)
table.add("Conv3DBackpropFilterV2", _calls(_SOLID, *_BY_FILTER), _by_filter, SUM)
table.add("Conv", _calls(_PLANAR[:7] + _SOLID[:3], _FORWARD[0], ()), convolve, SUM)
table.add("DepthwiseConv2dNative", _calls(_DEPTHWISE, *_FORWARD, True), _depthwise(convolve), SUM)
table.add(
    "DepthwiseConv2dNativeBackpropInput", _calls(_DEPTHWISE, *_BY_INPUT, True), _depthwise(_by_input), SUM
)
table.add(
    "DepthwiseConv2dNativeBackpropFilter", _calls(_DEPTHWISE, *_BY_FILTER, True), _depthwise_by_filter, SUM
)

_MIRROR = ((0, 0), (1, 2), (2, 1), (0, 0))
table.add(
    "FusedPadConv2D",
    lambda d: [
        case(
            d.addends(1, 4, 5, 2),
            _MIRROR,
            d.addends(2, 3, 2, 3),
            mode=mode,
            strides=[1, 2, 1, 1],
            padding="VALID",
        )
        for mode in ("REFLECT", "SYMMETRIC")
    ],
    lambda x, widths, weights, mode, **attrs: convolve(np.pad(x, widths, mode.lower()), weights, **attrs),
    SUM,
)
table.add(
    "FusedResizeAndPadConv2D",
    lambda d: [
        case(d(1, 3, 3, 2), (5, 6), _MIRROR, d(2, 3, 2, 3), mode="REFLECT", strides=[1] * 4, padding="VALID")
    ],
)

_SAMPLINGS = (
    ("VALID", [1, 1, 1, 1], [1, 1, 1, 1]),
    ("SAME", [1, 2, 1, 1], [1, 1, 2, 1]),
    ("VALID", [1, 2, 2, 1], [1, 2, 1, 1]),
)
table.add(
    "ExtractImagePatches",
    lambda d: [
        case(d(2, 5, 6, 2), ksizes=[1, 2, 3, 1], strides=strides, rates=rates, padding=padding)
        for padding, strides, rates in _SAMPLINGS
    ],
    lambda x, ksizes, rates, **attrs: _flat_patches(x, ksizes[1:-1], dilations=rates, **attrs),
)
table.add(
    "ExtractVolumePatches",
    lambda d: [
        case(d(1, 3, 4, 5, 2), ksizes=[1, 2, 2, 3, 1], strides=[1, 1, 2, 2, 1], padding=padding)
        for padding in ("VALID", "SAME")
    ],
    lambda x, ksizes, **attrs: _flat_patches(x, ksizes[1:-1], **attrs),
)


def _dilations(*, backward: bool) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for padding, strides, rates in _SAMPLINGS:
            # Pixels are 4 apart and weights differ by less, so that no two sums tie.
            x = d.of(4 * d.permutation(30).reshape(1, 5, 3, 2))
            weights = d.of(np.stack([d.permutation(4), d.permutation(4)], -1).reshape(2, 2, 2))
            shape = Window(x.shape, (2, 2), strides, padding, rates).output_shape()
            yield case(
                x,
                weights,
                *([d.eighths(*shape)] if backward else []),
                strides=strides,
                rates=rates,
                padding=padding,
            )

    return cases


def _raised(x: Array, weights: Array, rates: Any, **attrs: Any) -> tuple[Window, Array]:
    window = Window(x.shape, weights.shape[:2], dilations=rates, **attrs)
    return window, window.patches(x * 1.0, -np.inf) + weights.reshape(-1, x.shape[-1])


def _winners(x: Array, weights: Array, dy: Array, **attrs: Any) -> tuple[Window, Array]:
    window, sums = _raised(x, weights, **attrs)
    return window, (sums == sums.max(-2, keepdims=True)) * dy[..., None, :]


table.add("Dilation2D", _dilations(backward=False), lambda *xs, **attrs: _raised(*xs, **attrs)[1].max(-2))
table.add(
    "Dilation2DBackpropInput",
    _dilations(backward=True),
    lambda *xs, **attrs: Window.spread(*_winners(*xs, **attrs)),
)
table.add(
    "Dilation2DBackpropFilter",
    _dilations(backward=True),
    lambda x, weights, dy, **attrs: (
        _winners(x, weights, dy, **attrs)[1].sum((0, 1, 2)).reshape(weights.shape)
    ),
)
