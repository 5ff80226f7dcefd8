"""Resizing, colour and boxes."""

import colorsys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Attrs, Case, Cases, Draw, case, int64
from tfconform_checks.ops.entries import Reference, Table
from tfconform_checks.ops.table._patterns import flags, with_attrs
from tfconform_checks.ops.tolerances import IN_SINGLE, NORMWISE

table = Table(open_shapes="NonMaxSuppression.*", wrt=(0,))
# Takes the sizes of one axis, before and after, and the attributes. Gives a matrix of shape (after, before).
Weights = Callable[..., Array]

_GRIDS: tuple[dict[str, bool], ...] = ({}, {"align_corners": True}, {"half_pixel_centers": True})
_SIZES = (((1, 3, 4, 1), (5, 7)), ((2, 7, 5, 3), (3, 2)))
# Bicubic weights come from a table with steps of 1/1024, so these put every sample on a step.
_BINARY_SIZES = {
    "": ((4, 6), (8, 3)),
    "align_corners": ((3, 5), (9, 3)),
    "half_pixel_centers": ((4, 6), (8, 3)),
}


def _sources(before: int, after: int, align_corners: bool = False, half_pixel_centers: bool = False) -> Any:
    scale = (before - 1) / (after - 1) if align_corners else before / after
    return (np.arange(after) + 0.5) * scale - 0.5 if half_pixel_centers else np.arange(after) * scale


def _tent(sources: Array, size: int) -> Any:
    return np.maximum(1 - np.abs(sources[:, None] - np.arange(size)), 0)


def _linear(before: int, after: int, **attrs: bool) -> Any:
    return _tent(np.clip(_sources(before, after, **attrs), 0, before - 1), before)


def _nearest(before: int, after: int, **attrs: bool) -> Any:
    chosen = np.floor(_sources(before, after, **attrs) + (0.5 if attrs else 0))
    return np.eye(before, dtype=np.int8)[np.minimum(chosen.astype(int), before - 1)]


def _cubic(before: int, after: int, **attrs: bool) -> Any:
    """Keys' kernel. The modern grid drops taps outside the image; the others repeat its edge."""
    modern, taps = "half_pixel_centers" in attrs, np.arange(-2, before + 2)
    a, t = -0.5 if modern else -0.75, np.abs(_sources(before, after, **attrs)[:, None] - taps)
    weights = np.where(
        t <= 1, (a + 2) * t**3 - (a + 3) * t**2 + 1, (t < 2) * a * (t**3 - 5 * t**2 + 8 * t - 4)
    )
    weights = weights[:, 2:-2] if modern else weights @ np.eye(before)[np.clip(taps, 0, before - 1)]
    return weights / weights.sum(1, keepdims=True)


def _area(before: int, after: int, align_corners: bool = False) -> Any:
    """Beyond the image, its last pixel repeats."""
    width = _sources(before, after, align_corners)[1]
    edges, pixels = np.arange(after + 1)[:, None] * width, np.arange(before)
    ends = np.append(pixels[1:], np.inf)
    return np.maximum(np.minimum(edges[1:], ends) - np.maximum(edges[:-1], pixels), 0) / width


def _resample(x: Array, rows: Array, columns: Array) -> Any:
    return np.einsum("ih,...hjc->...ijc", rows, np.einsum("jw,...hwc->...hjc", columns, x))


def _resize(weights: Weights) -> Reference:
    return lambda x, size, **attrs: _resample(x, *(weights(x.shape[1 + i], size[i], **attrs) for i in (0, 1)))


def _resize_gradient(weights: Weights) -> Reference:
    def transposed(dy: Array, original: Array, **attrs: bool) -> Any:
        size = original if original.ndim == 1 else original.shape[1:3]
        return _resample(dy, *(weights(size[i], dy.shape[1 + i], **attrs).T for i in (0, 1)))

    return transposed


def _resizings(*, binary: bool = False, grids: tuple[dict[str, bool], ...] = _GRIDS) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for attrs in grids:
            before, after = _BINARY_SIZES["".join(attrs)]
            for shape, size in [((2, *before, 3), after)] if binary else _SIZES:
                yield case(d(*shape), size, **attrs)

    return cases


def _backward(pattern: Cases) -> Cases:
    def cases(d: Draw) -> Iterator[Case]:
        for each in pattern(d):
            x, size = each.inputs
            yield each.with_arrays([d.other(DType.float32)(len(x), *size, x.shape[-1]), x])

    return cases


def _nearest_backward(d: Draw) -> Iterator[Case]:
    for each in _resizings()(d):
        x, size = each.inputs
        yield case(d.eighths(len(x), *size, x.shape[-1]), x.shape[1:3], **each.attrs)


table.add("ResizeBilinear", _resizings(), _resize(_linear), IN_SINGLE)
table.add("ResizeBicubic", _resizings(binary=True), _resize(_cubic), IN_SINGLE)
table.add("ResizeArea", _resizings(grids=_GRIDS[:2]), _resize(_area), IN_SINGLE)
table.add("ResizeNearestNeighbor", _resizings(), _resize(_nearest))
table.add("ResizeBilinearGrad", _backward(_resizings()), _resize_gradient(_linear), IN_SINGLE)
table.add("ResizeBicubicGrad", _backward(_resizings(binary=True)), _resize_gradient(_cubic), IN_SINGLE)
table.add("ResizeNearestNeighborGrad", _nearest_backward, _resize_gradient(_nearest))

_MOVE, _MOVED = ((2.0, 0.5), (0.25, -0.25)), (6, 3)
_FILTERS: tuple[Attrs, ...] = (
    {},
    {"kernel_type": "triangle"},
    {"kernel_type": "triangle", "antialias": False},
)


def _filters(
    before: Any,
    after: Any,
    scales: Array,
    shifts: Array,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> Iterator[Array]:
    for axis in (0, 1):
        sources = (np.arange(after[axis]) + 0.5 - shifts[axis]) / scales[axis] - 0.5
        t = np.abs(sources[:, None] - np.arange(before[axis])) * (min(scales[axis], 1) if antialias else 1)
        weights = np.maximum(1 - t, 0) if kernel_type == "triangle" else np.sinc(t) * np.sinc(t / 3) * (t < 3)
        yield weights / weights.sum(1, keepdims=True)


table.add(
    "ScaleAndTranslate",
    with_attrs(lambda d: [case(d(2, 3, 7, 2), _MOVED, *_MOVE)], *_FILTERS),
    lambda x, size, *move, **attrs: _resample(x, *_filters(x.shape[1:], size, *move, **attrs)),
    IN_SINGLE,
)
table.add(
    "ScaleAndTranslateGrad",
    with_attrs(lambda d: [case(d(2, *_MOVED, 2), d(2, 3, 7, 2), *_MOVE)], *_FILTERS),
    lambda dy, x, *move, **attrs: _resample(
        dy, *(w.T for w in _filters(x.shape[1:], _MOVED, *move, **attrs))
    ),
    IN_SINGLE,
)

_CROPS, _CROPPED_IMAGES = ((0.1, 0.2, 0.9, 0.7), (0.8, -0.3, 0.1, 1.2)), (1, 0)


def _crop_weights(box: Array, image: Any, size: Any, method: str) -> Iterator[Array]:
    for axis in (0, 1):
        sources = np.linspace(box[axis], box[axis + 2], size[axis]) * (image[axis] - 1)
        inside = (sources >= 0) & (sources <= image[axis] - 1)
        yield _tent(sources if method == "bilinear" else np.rint(sources), image[axis]) * inside[:, None]


@table.reference(
    "CropAndResize",
    lambda d: [
        case(d(2, 5, 4, 2), _CROPS, _CROPPED_IMAGES, (3, 4), **attrs)
        for attrs in ({}, {"extrapolation_value": 2.5}, {"method": "nearest"})
    ],
    IN_SINGLE,
)
def _crop(
    x: Array,
    boxes: Array,
    chosen: Array,
    size: Array,
    method: str = "bilinear",
    extrapolation_value: float = 0,
) -> Any:
    crops = [
        _resample(image - extrapolation_value, *_crop_weights(box, image.shape, size, method))
        for image, box in zip(x[chosen] * 1.0, boxes, strict=True)
    ]
    return np.array(crops) + extrapolation_value


def _crop_gradients(d: Draw) -> Iterator[Case]:
    dy = d.other(DType.float32).eighths(2, 3, 4, 2)
    for method in ("bilinear", "nearest"):
        yield case(dy, _CROPS, _CROPPED_IMAGES, (2, 5, 4, 2), T=d.dtype, method=method)


@table.reference("CropAndResizeGradImage", _crop_gradients, IN_SINGLE)
def _crop_gradient(dy: Array, boxes: Array, chosen: Array, shape: Array, method: str) -> Array:
    dx = np.zeros(shape)
    for crop, box, image in zip(dy, boxes, chosen, strict=True):
        dx[image] += _resample(crop, *(w.T for w in _crop_weights(box, shape[1:], crop.shape, method)))
    return dx


table.add(
    "CropAndResizeGradBoxes",
    lambda d: [case(d.other(DType.float32)(2, 3, 4, 2), d(2, 5, 4, 2), _CROPS, _CROPPED_IMAGES)],
)

_SHIFT = ((1.0, 0.0, 2.0, 0.0, 1.0, -1.0, 0.0, 0.0),)
_FILL_MODES = {"CONSTANT": "constant", "REFLECT": "symmetric", "WRAP": "wrap", "NEAREST": "edge"}


def _shifts(*fill: float) -> Cases:
    choices = [{"interpolation": "NEAREST", "fill_mode": mode} for mode in _FILL_MODES]
    return with_attrs(
        lambda d: [case(d(2, 4, 5, 2), _SHIFT, (3, 5), *fill)], {"interpolation": "BILINEAR"}, *choices
    )


@table.reference("ImageProjectiveTransformV3", _shifts(3.0), IN_SINGLE)
@table.reference("ImageProjectiveTransformV2", _shifts(), IN_SINGLE)
def _shifted(x: Array, _: Array, size: Array, fill: Any = 0, fill_mode: str = "CONSTANT", **__: str) -> Any:
    """What `_SHIFT` does: each pixel comes from two to its right and one above."""
    options: Any = {"mode": _FILL_MODES[fill_mode]} if fill_mode != "CONSTANT" else {"constant_values": fill}
    return np.pad(x, ((0, 0), (1, 0), (0, 2), (0, 0)), **options)[:, : size[0], 2 : size[1] + 2]


table.add(
    "ExtractGlimpse ExtractGlimpseV2", lambda d: [case(d(2, 5, 6, 3), (3, 2), ((0.0, 0.0), (0.5, -0.5)))]
)


def _by_pixel(convert: Any) -> Reference:
    return lambda x: np.array([convert(*pixel) for pixel in x.reshape(-1, 3).tolist()]).reshape(x.shape)


_to_hsv, _to_rgb = _by_pixel(colorsys.rgb_to_hsv), _by_pixel(colorsys.hsv_to_rgb)


def _colours(*settings: float) -> Cases:
    """No channel is near another, where hue is ill-conditioned, or wraps around."""

    def cases(d: Draw) -> Iterator[Case]:
        levels = np.argsort(d.random.random((2, 3, 4, 3))) * 0.3 + d.random.random((2, 3, 4, 3)) * 0.1 + 0.1
        return iter([case(d.of(levels), setting) for setting in settings] or [case(d.of(levels))])

    return cases


def _adjusted(x: Array, hue: Any = 0, saturation: Any = 1) -> Any:
    h, s, v = np.moveaxis(_to_hsv(x), -1, 0)
    return _to_rgb(np.stack([(h + hue) % 1, np.minimum(s * saturation, 1), v], -1))


table.add("RGBToHSV", _colours(), _to_hsv, NORMWISE)
table.add("HSVToRGB", _colours(), _to_rgb, NORMWISE)
table.add("AdjustHue", _colours(0.2, -0.45), lambda x, delta: _adjusted(x, hue=delta), IN_SINGLE)
table.add("AdjustSaturation", _colours(0.5, 1.7), lambda x, scale: _adjusted(x, saturation=scale), IN_SINGLE)
table.add(
    "AdjustContrastv2",
    _colours(0.5, 1.7),
    lambda x, factor: x * factor + x.mean((1, 2), keepdims=True) * (1 - factor),
    IN_SINGLE,
)

_BOXES = ((0, 0, 4, 4), (0, 1, 4, 5), (3, 3, 8, 8), (0, 3, 4, 7), (9, 9, 10, 10), (3, 4, 8, 9))
_SCORES = (0.75, 0.875, 0.5, 0.625, 0.125, 0.375)


def _overlaps(boxes: Array) -> Any:
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = np.maximum(sides, 0).prod(-1)
    return shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)


def _suppress_overlapping(
    overlaps: Array, scores: Array, most: Array, limit: Any, least: Any = -np.inf
) -> Array:
    kept: list[int] = []
    for box in np.argsort(-scores):
        if len(kept) < most and scores[box] > least and not (overlaps[box, kept] > limit).any():
            kept.append(box)
    return np.array(kept)


def _suppress(boxes: Array, scores: Array, most: Array, *limits: Array, iou_threshold: float = 0.5) -> Array:
    return _suppress_overlapping(_overlaps(boxes), scores, most, *(limits or [iou_threshold]))


def _suppress_and_pad(*inputs: Array, pad_to_max_output_size: bool = False) -> tuple[Array, Array, int]:
    kept = _suppress(*inputs[:5])
    padding = (0, (inputs[2] - len(kept)) * pad_to_max_output_size)
    return np.pad(kept, padding), np.pad(inputs[1][kept], padding), len(kept)


def _kept_boxes_come_first(outputs: list[Array], *inputs: Array, **attrs: bool) -> list[tuple[str, Any, Any]]:
    """The op does not say what the padding holds, and XLA's is not zero."""
    indices, _, count = _suppress_and_pad(*inputs, **attrs)
    return [
        ("the shape of output 0", outputs[0].shape, indices.shape),
        ("output 0", outputs[0][:count], indices[:count]),
        ("output 1", outputs[1], count),
    ]


def _suppressions(limits: int, *choices: dict[str, Any]) -> Cases:
    return lambda d: [
        case(d.of(_BOXES), d.of(_SCORES), most, *map(d.of, (overlap, 0.25, 0)[:limits]), **attrs)
        for most, overlap in ((6, 0.5), (2, 0.25))
        for attrs in choices or [{}]
    ]


_PADDED = tuple(flags("pad_to_max_output_size"))
table.add("NonMaxSuppression", _suppressions(0, {}, {"iou_threshold": 0.25}), _suppress)
table.add("NonMaxSuppressionV2", _suppressions(1), _suppress)
table.add("NonMaxSuppressionV3", _suppressions(2), _suppress)
table.add("NonMaxSuppressionV4", _suppressions(2, *_PADDED), properties=_kept_boxes_come_first)
table.add("NonMaxSuppressionV5", _suppressions(3, *_PADDED), _suppress_and_pad, wrt=())
table.add(
    "NonMaxSuppressionWithOverlaps",
    lambda d: [case(d.of(_overlaps(np.array(_BOXES))), d.of(_SCORES), 6, 0.5, 0.25)],
    _suppress_overlapping,
)
table.add(
    "CombinedNonMaxSuppression",
    lambda d: [
        case(d.of(_BOXES).reshape(1, 6, 1, 4), d.within(0, 1, 1, 6, 2), 2, 5, 0.5, 0.0, **attrs)
        for attrs in flags("pad_per_class")
    ],
)

_FRAME = (((0.1, 0.2, 0.8, 0.9),),)
table.add("DrawBoundingBoxes", lambda d: [case(d(1, 5, 6, 3), _FRAME)])
table.add("DrawBoundingBoxesV2", lambda d: [case(d(1, 5, 6, 3), _FRAME, ((1.0, 0.0, 0.0, 1.0),))])
table.add("SampleDistortedBoundingBox", lambda d: [case(d.of((20, 30, 3)), _FRAME, seed=1)])
table.add("SampleDistortedBoundingBoxV2", lambda d: [case(d.of((20, 30, 3)), _FRAME, 0.1, seed=1)])
table.add(
    "StatelessSampleDistortedBoundingBox", lambda d: [case(d.of((20, 30, 3)), _FRAME, 0.1, int64((1, 2)))]
)
