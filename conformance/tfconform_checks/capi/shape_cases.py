"""The calls whose shapes are checked. NumPy gives each valid call's true shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform.binding.attributes import Shape
from tfconform_checks.expect import shape_text


@dataclass(frozen=True)
class Call:
    """An op on float32 operands of these shapes, followed by constant int32 inputs."""

    op: str
    shapes: Sequence[Shape]
    constants: Sequence[Any] = ()
    attrs: dict[str, Any] = field(default_factory=dict)
    reference: Callable[..., Any] | None = None  # takes the operands

    def __str__(self) -> str:
        attrs = (f"{name}={value}" for name, value in self.attrs.items())
        return f"{self.op}({', '.join([*map(shape_text, self.shapes), *map(str, self.constants), *attrs])})"

    @property
    def constant_arrays(self) -> list[Array]:
        return [np.array(constant, np.int32) for constant in self.constants]

    def inputs(self, operands: list[Any]) -> list[Any]:
        return [*([operands] if self.op in ("ConcatV2", "Pack") else operands), *self.constant_arrays]

    def operand_arrays(self) -> list[Array]:
        return [np.ones(shape or (), np.float32) for shape in self.shapes]

    def result_shape(self) -> tuple[int, ...]:
        assert self.reference is not None
        return tuple(np.shape(self.reference(*self.operand_arrays())))


def _matmul(op: str, a: Shape, b: Shape, **flips: bool) -> Call:
    flip_a, flip_b = ("transpose_a", "transpose_b") if op == "MatMul" else ("adj_x", "adj_y")
    return Call(
        op,
        [a, b],
        (),
        flips,
        lambda a, b: (a.mT if flip_a in flips else a) @ (b.mT if flip_b in flips else b),
    )


def _broadcast(op: str, a: Shape, b: Shape) -> Call:
    return Call(op, [a, b], reference=np.add)


def _reshape(shape: Shape, to: list[int]) -> Call:
    return Call("Reshape", [shape], [to], reference=lambda x: x.reshape(to))


def _concat(axis: int, *shapes: Shape) -> Call:
    return Call("ConcatV2", shapes, [axis], reference=lambda *xs: np.concatenate(xs, axis))


def _pack(axis: int, *shapes: Shape) -> Call:
    return Call("Pack", shapes, (), {"axis": axis}, lambda *xs: np.stack(xs, axis))


def _slice(shape: Shape, begin: list[int], size: list[int]) -> Call:
    index = tuple(
        slice(start, None if count < 0 else start + count) for start, count in zip(begin, size, strict=True)
    )
    return Call("Slice", [shape], [begin, size], reference=lambda x: x[index])


def _index(shape: Shape, index: tuple[Any, ...]) -> Call:
    """The StridedSlice for a NumPy index."""
    tests: dict[str, Callable[[Any], bool]] = {
        "begin_mask": lambda item: isinstance(item, slice) and item.start is None,
        "end_mask": lambda item: isinstance(item, slice) and item.stop is None,
        "ellipsis_mask": lambda item: item is Ellipsis,
        "new_axis_mask": lambda item: item is np.newaxis,
        "shrink_axis_mask": lambda item: isinstance(item, int),
    }
    masks = {
        name: sum(test(item) << place for place, item in enumerate(index)) for name, test in tests.items()
    }
    slices = [slice(item, item + 1) if isinstance(item, int) else item for item in index]
    bounds = [
        [getattr(item, part, None) or default for item in slices]
        for part, default in (("start", 0), ("stop", 0), ("step", 1))
    ]
    return Call(
        "StridedSlice",
        [shape],
        bounds,
        {name: mask for name, mask in masks.items() if mask},
        lambda x: x[index],
    )


def _reduce(op: str, shape: Shape, axes: int | list[int], keep: bool = False) -> Call:
    axis = axes if isinstance(axes, int) else tuple(axes)
    return Call(op, [shape], [axes], {"keep_dims": keep}, lambda x: x.sum(axis, keepdims=keep))


_s = np.s_

FAMILIES = {
    "matmul": [
        _matmul("MatMul", (3, 2), (2, 4)),
        _matmul("MatMul", (2, 3), (2, 4), transpose_a=True),
        _matmul("MatMul", (3, 2), (4, 2), transpose_b=True),
        _matmul("MatMul", (3, 0), (0, 4)),
        _matmul("BatchMatMul", (5, 2, 3), (5, 4, 2), adj_x=True, adj_y=True),
        _matmul("BatchMatMulV2", (5, 1, 3, 2), (6, 2, 4)),
        _matmul("BatchMatMulV2", (3, 2), (1, 4, 2), adj_y=True),
    ],
    "broadcasting": [
        _broadcast("AddV2", (2, 3), (2, 3)),
        _broadcast("AddV2", (2, 1), (1, 3)),
        _broadcast("Mul", (), (2, 3)),
        _broadcast("Sub", (4, 1, 3), (2, 1)),
        _broadcast("Maximum", (1,), (0,)),
        _broadcast("Less", (1, 1), (1,)),
        _broadcast("Equal", (3,), (2, 1)),
        Call("BroadcastTo", [(3, 1)], [[2, 3, 4]], reference=lambda x: np.broadcast_to(x, (2, 3, 4))),
    ],
    "reshape": [
        _reshape((2, 3), [3, 2]),
        _reshape((2, 3, 4), [-1, 4]),
        _reshape((2, 3, 4), [2, -1, 2]),
        _reshape((1, 1), []),
        _reshape((), [1, -1]),
        _reshape((0, 3), [-1, 3, 2]),
        Call("ExpandDims", [(2, 3)], [-1], reference=lambda x: np.expand_dims(x, -1)),
        Call("Squeeze", [(1, 2, 1)], reference=np.squeeze),
        Call("Squeeze", [(1, 2, 1)], (), {"squeeze_dims": [-1]}, lambda x: x.squeeze(-1)),
        Call("Transpose", [(2, 3, 4)], [[2, 0, 1]], reference=lambda x: x.transpose(2, 0, 1)),
    ],
    "concat": [
        _concat(0, (2, 3), (4, 3)),
        _concat(-1, (2, 3), (2, 1), (2, 5)),
        _concat(1, (2, 0, 3), (2, 4, 3)),
        _pack(0, (), ()),
        _pack(-1, (2, 3), (2, 3)),
        Call("Tile", [(2, 3)], [[2, 0]], reference=lambda x: np.tile(x, (2, 0))),
        Call("Pad", [(2, 3)], [[[1, 2], [0, 4]]], reference=lambda x: np.pad(x, [[1, 2], [0, 4]])),
    ],
    "slicing": [
        _slice((4, 5), [1, 2], [2, 3]),
        _slice((4, 5), [1, 0], [-1, 0]),
        _index((7, 5), _s[1:6:2, :]),
        _index((7, 5), _s[::-1, -2:]),
        _index((7, 5), _s[5:1:-3, 2]),
        _index((7, 5), _s[3:100, 4:2]),
        _index((2, 3, 4), _s[..., np.newaxis, -1]),
        _index((2, 3, 4), _s[np.newaxis, 1, ...]),
        Call("GatherV2", [(4, 5, 6)], [[[0, 1, 3]], 1], reference=lambda x: x.take([[0, 1, 3]], 1)),
    ],
    "reductions": [
        _reduce("Sum", (2, 3, 4), 1),
        _reduce("Sum", (2, 3, 4), [0, -1], keep=True),
        _reduce("Sum", (2, 0), [1]),
        _reduce("Mean", (2, 3), [0, 1]),
        _reduce("Max", (2, 3), []),
        _reduce("Min", (2, 3), -2, keep=True),
        _reduce("Prod", (5,), 0),
        Call("ArgMax", [(2, 3, 4)], [-2], reference=lambda x: x.argmax(-2)),
    ],
}

# Calls on partly known shapes, with all that follows from them.
PARTIAL: list[tuple[Call, Shape]] = [
    (_matmul("MatMul", (3, 2), (2, 4)), (3, 4)),
    (_matmul("MatMul", (3, 2), None), (3, -1)),
    (_matmul("MatMul", (-1, 2), (2, 4)), (-1, 4)),
    (_matmul("MatMul", None, None), (-1, -1)),
    (_matmul("MatMul", (-1, 3), (4, -1), transpose_a=True, transpose_b=True), (3, 4)),
    (_matmul("BatchMatMulV2", (-1, 3, -1), (5, 2, 4)), (5, 3, 4)),
    (_broadcast("AddV2", (-1, 3), (2, -1)), (2, 3)),
    (_broadcast("AddV2", (-1, 1), (1, 3)), (-1, 3)),
    (_broadcast("AddV2", None, (2, 3)), None),
    (_reshape((-1, 6), [-1, 2, 3]), (-1, 2, 3)),
    (_reshape(None, [4, 5]), (4, 5)),
    (_concat(0, (2, -1), (4, 3)), (6, 3)),
    (_concat(0, (-1, 3), None), (-1, 3)),
    (_pack(1, (-1, 3), (2, -1)), (2, 2, 3)),
    (_slice((-1, 5), [1, 2], [2, -1]), (2, 3)),
    (_index((-1, 5, -1), _s[:, 1:3, 0]), (-1, 2)),
    (_reduce("Sum", (-1, 3, -1), 2), (-1, 3)),
    (_reduce("Sum", (-1, -1), [0], keep=True), (1, -1)),
]

IMPOSSIBLE = [
    _matmul("MatMul", (-1, 2), (3, -1)),
    _matmul("MatMul", (2,), None),
    _matmul("BatchMatMulV2", (2, -1, -1), (3, -1, -1)),
    _broadcast("Add", (2,), (3,)),
    _broadcast("AddV2", (-1, 2), (3,)),
    _broadcast("Mul", (0,), (2,)),
    _reshape((2, 3), [4, 2]),
    _reshape((2, 3), [-1, 4]),
    _concat(0, (-1, 3), (-1, 4)),
    _concat(0, (2, 3), (2,)),
    _concat(2, (2, 3), (2, 3)),
    _pack(0, (2, -1), (3, -1)),
    _slice((4, 5), [1], [2]),
    _index((4,), _s[1, 2]),
    _index((4,), (4,)),
    _reduce("Sum", (2, -1), 2),
    Call("Squeeze", [(2, -1)], (), {"squeeze_dims": [0]}),
    Call("Transpose", [(2, 3)], [[0, 2]]),
]
