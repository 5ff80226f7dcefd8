"""The geometry of sliding windows, shared by convolution, pooling and patches."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform_checks.ops.cases import Case
from tfconform_checks.ops.entries import Reference

ABOUT_THE_FORMAT = "NHWC|NDHWC|NCHW|NCDHW|[Ff]ormat"


class Window:
    """For a tensor laid out as (batch, space..., channels). Each list of sizes has that layout too."""

    def __init__(
        self,
        shape: Sequence[int] | Array,
        taps: Sequence[int],  # for the spatial axes alone
        strides: Sequence[int],
        padding: str,
        dilations: Sequence[int] = (),
        explicit_paddings: Sequence[int] = (),
    ) -> None:
        self.shape, self.taps = tuple(map(int, shape)), tuple(map(int, taps))
        self._axes: list[tuple[int, int, int]] = []  # the stride, the dilation and the output's size
        self._padded, self._inside = [], [slice(None)]
        for axis, (size, count) in enumerate(zip(self.shape[1:-1], self.taps, strict=True), 1):
            stride, dilation = int(strides[axis]), dilations[axis] if dilations else 1
            span = (count - 1) * dilation + 1
            before, after = explicit_paddings[2 * axis : 2 * axis + 2] or (0, 0)
            if padding == "SAME":
                missing = max((size - 1) // stride * stride + span - size, 0)
                before, after = missing // 2, missing - missing // 2
            self._axes.append((stride, dilation, max((before + size + after - span) // stride + 1, 0)))
            self._padded.append(before + size + after)
            self._inside.append(slice(before, before + size))

    def output_shape(self, channels: int | None = None) -> tuple[int, ...]:
        return (self.shape[0], *(size for _, _, size in self._axes), channels or self.shape[-1])

    def patches(self, x: Array, fill: Any = 0) -> Array:
        """As (batch, space..., tap, channels)."""
        padded = np.full((len(x), *self._padded, x.shape[-1]), fill, x.dtype)
        padded[tuple(self._inside)] = x
        return np.stack([padded[subscript] for subscript in self._subscripts()], -2)

    def spread(self, patches: Array) -> Array:
        """The transpose of `patches`: each element is added to the place that it came from."""
        padded = np.zeros((len(patches), *self._padded, patches.shape[-1]), patches.dtype)
        for tap, subscript in enumerate(self._subscripts()):
            padded[subscript] += patches[..., tap, :]
        return padded[tuple(self._inside)]

    def _subscripts(self) -> Iterator[tuple[slice, ...]]:
        by_axis = [
            [slice(tap * dilation, tap * dilation + size * stride, stride) for tap in range(count)]
            for count, (stride, dilation, size) in zip(self.taps, self._axes, strict=True)
        ]
        return itertools.product([slice(None)], *by_axis)


def channels_last_or_first(*positions: int, outputs: int = 1) -> Callable[[Reference], Reference]:
    """Teach `data_format` to a reference that expects channels last.

    The inputs at `positions` (tensors, or lists of sizes) follow the format, as do the first `outputs`.
    """

    def decorate(reference: Reference) -> Reference:
        @functools.wraps(reference)
        def in_any_format(*inputs: Array, data_format: str = "", **attrs: Any) -> Any:
            if not data_format.startswith(("NC", "CHANNELS_FIRST")):
                return reference(*inputs, **attrs)
            moved = [_rotated_axes(x, -1) if at in positions else x for at, x in enumerate(inputs)]
            attrs = {name: _rotated_attr(name, value, -1) for name, value in attrs.items()}
            result = reference(*moved, **attrs)
            results = result if isinstance(result, tuple) else (result,)
            return tuple(np.moveaxis(y, -1, 1) if at < outputs else y for at, y in enumerate(results))

        return in_any_format

    return decorate


def channels_first(each: Case, *positions: int) -> Case:
    """The same call in the NCHW layout, which CPU kernels support only here and there."""
    inputs = [_rotated_axes(x, 1) if at in positions else x for at, x in enumerate(each.inputs)]
    attrs = {name: _rotated_attr(name, value, 1) for name, value in each.attrs.items()}
    first = each.inputs[positions[0]]
    rank = len(first) if first.ndim == 1 else first.ndim
    attrs["data_format"] = "NCHW" if rank <= 4 else "NCDHW"
    return Case(tuple(inputs), attrs, "channels first").optional(ABOUT_THE_FORMAT)


def _rotated_axes(x: Array, step: int) -> Array:
    if x.ndim == 1:
        return np.concatenate([x[:1], np.roll(x[1:], step)])
    return np.moveaxis(x, -1, 1) if step > 0 else np.moveaxis(x, 1, -1)


def _rotated_attr(name: str, value: Any, step: int) -> Any:
    if not isinstance(value, list):
        return value
    width = 2 if name == "explicit_paddings" else 1
    return value[:width] + np.roll(value[width:], step * width).tolist()
