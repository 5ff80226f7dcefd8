"""One call of an op, and the seeded inputs that calls are made from."""

import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tfconform.binding import Array, Code, DType, StatusError
from tfconform.binding.tensor import as_array
from tfconform_checks.ops.dtypes import limits, wide_type

_WORDS = np.array([b"", b"a", b"Bc", b"tensor", b"\0\xff", b"too long to be stored inline, surely"], object)
_FEW_ADDENDS = 32
_UNSUPPORTED = (Code.INVALID_ARGUMENT, Code.UNIMPLEMENTED, Code.NOT_FOUND)


Attrs: TypeAlias = dict[str, Any]


class Expect(Enum):
    RESULT = auto()
    RESULT_OR_REFUSAL = auto()  # not every kernel supports the call, but one that takes it must be right
    REFUSAL = auto()  # on a CPU; other devices do not check their input
    REFUSAL_OR_GPU_RESULT = auto()  # a CPU must refuse; a GPU must give the reference's result

    @property
    def is_refusal(self) -> bool:
        return self in (Expect.REFUSAL, Expect.REFUSAL_OR_GPU_RESULT)


class Case(NamedTuple):
    inputs: tuple[Any, ...]  # arrays, and lists of arrays
    attrs: Attrs
    corner: str = ""
    expect: Expect = Expect.RESULT
    excuse: str = ""  # a pattern that the refusal of an optional case must match
    holds_inputs: bool = False  # so that the kernel cannot reuse their buffers

    def at(self, corner: str) -> "Case":
        """A corner has a finding key of its own, so a known defect in it hides no other fault."""
        return self._replace(corner=corner)

    def optional(self, excuse: str = "") -> "Case":
        return (
            self if self.expect.is_refusal else self._replace(expect=Expect.RESULT_OR_REFUSAL, excuse=excuse)
        )

    def is_excused_by(self, error: StatusError) -> bool:
        is_optional = self.expect is Expect.RESULT_OR_REFUSAL
        return is_optional and error.code in _UNSUPPORTED and bool(re.search(self.excuse, error.message))

    def refused(self, corner: str, expect: Expect = Expect.REFUSAL) -> "Case":
        return self._replace(corner=corner, expect=expect)

    @property
    def arrays(self) -> Iterator[Array]:
        for value in self.inputs:
            yield from value if isinstance(value, list) else [value]

    def with_arrays(self, arrays: Iterable[Any]) -> "Case":
        """The same call on other arrays, given in the order of `arrays`."""
        take = iter(arrays).__next__
        inputs = ([take() for _ in value] if isinstance(value, list) else take() for value in self.inputs)
        return self._replace(inputs=tuple(inputs))

    @property
    def size(self) -> int:
        return sum(array.size for array in self.arrays)


def case(*inputs: Any, **attrs: Any) -> Case:
    """A list is a list of tensors. Python integers become int32 and floats float32, in tuples too."""
    return Case(tuple([_tensor(value) for value in inputs]), attrs)


def _tensor(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, list):
        return [_tensor(item) for item in value]
    array = as_array(value)
    if isinstance(value, np.generic) or array.dtype.kind not in "if":
        return array
    return array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int32)


def int64(values: Any) -> Array:
    return np.asarray(values, np.int64)


class Draw:
    """Seeded arrays of one dtype. `large` says whether to add the sizes that need several threads."""

    def __init__(self, dtype: DType, seed: str | np.random.Generator, large: bool = False) -> None:
        self.dtype, self.large = dtype, large
        self.random = np.random.default_rng(zlib.crc32(seed.encode()) if isinstance(seed, str) else seed)
        self._native = dtype.numpy
        self._wide = wide_type(self._native)
        kind = self._wide.kind
        self.is_float, self.is_complex, self.is_integer = kind == "f", kind == "c", kind in "iu"
        self.is_signed = kind in "ifc"
        self.is_narrow = self.is_float and self._native.itemsize < 4

    def other(self, dtype: DType) -> "Draw":
        return Draw(dtype, self.random, self.large)

    def of(self, values: Any) -> Array:
        return np.asarray(values, self._wide).astype(self._native, copy=False)

    def __call__(self, *shape: int) -> Array:
        """Ordinary values, of both signs."""
        if self.is_integer:
            return self.within(-100, 100, *shape)
        if self.is_signed:
            return self.within(-4, 4, *shape)
        if self.dtype is DType.string:
            return self.choice(_WORDS, *shape)
        return np.asarray(self.random.random(shape) < 0.5)

    def within(self, low: float, high: float, *shape: int) -> Array:
        """Both ends are included, and cut to what the dtype holds. Imaginary parts lie within ±2."""
        fractions = self.random.random(shape)
        if self.is_integer:
            held = limits(self.dtype)
            low, high = max(math.ceil(low), held.min), min(math.floor(high), held.max)
            return self.of(np.floor(fractions * (high - low + 1) + low))
        values: Any = fractions * (high - low) + low
        return self.of(values + 4j * (self.random.random(shape) - 0.5) if self.is_complex else values)

    def addends(self, *shape: int) -> Array:
        """Values to be summed. Many 16-bit floats are -1, 0 or 1, whose sums are exact in any order."""
        if self.is_narrow and math.prod(shape) > _FEW_ADDENDS:
            return self.choice((-1, 0, 1), *shape)
        return self.within(-3, 3, *shape) if self.is_integer else self(*shape)

    def eighths(self, *shape: int) -> Array:
        """Values so coarse that a few dozen of them add and subtract exactly, in every dtype."""
        return self.of((self.indices(15, *shape) - 7) / 8) if self.is_float else self.choice(range(4), *shape)

    def distinct(self, *shape: int) -> Array:
        """Values with no ties, as far as the dtype has enough of them."""
        size = math.prod(shape)
        ranks = self._shuffled(size).reshape(shape) - (size // 2 if self.is_signed else 0)
        return self.of(ranks / 8 + 1 / 16 if self.is_float else ranks)

    def bits(self, *shape: int) -> Array:
        """Integers from the dtype's whole range."""
        data = self.random.bytes(math.prod(shape) * self._native.itemsize)
        return np.frombuffer(data, self._native).reshape(shape)

    def choice(self, values: Any, *shape: int) -> Array:
        return self.of(np.asarray(values, self._wide)[self.indices(len(values), *shape)])

    def indices(self, limit: int, *shape: int) -> Array:
        return np.asarray(self.random.random(shape) * limit).astype(np.int32)

    def permutation(self, size: int) -> Array:
        return self._shuffled(size).astype(np.int32)

    def _shuffled(self, size: int) -> Array:
        return np.argsort(self.random.random(size))


Cases: TypeAlias = Callable[[Draw], Iterable[Case]]
