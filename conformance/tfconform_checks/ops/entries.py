"""What the table says about one op."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tfconform.binding import Array, DType
from tfconform_checks.ops.cases import Case, Cases
from tfconform_checks.ops.dtypes import widen
from tfconform_checks.ops.tolerances import EXACT, Tolerance

# Takes the inputs and attributes. Gives the output, or a tuple of them with None for any that is unspecified.
Reference: TypeAlias = Callable[..., Any]
# Takes the outputs, then the inputs and attributes. Gives (what it is, value seen, value required) for each.
Properties: TypeAlias = Callable[..., Iterable[tuple[str, Any, Any]]]
F = TypeVar("F", bound=Reference)


@dataclass(frozen=True)
class Op:
    name: str
    cases: Cases
    reference: Reference | None = None
    tolerance: Tolerance = EXACT
    properties: Properties | None = None  # where many results are right
    over: str = ""  # the type attribute to sweep, if not T or the first one
    raw: bool = False  # the reference takes the inputs unwidened, and the type attributes too
    elementwise: bool = False
    wrt: tuple[int, ...] | None = None  # the inputs to differentiate, if not all the floating-point ones
    differentiable_outputs: int | None = None  # how many of the first outputs are, if not all
    may_lack: tuple[DType, ...] = ()  # its kernel is registered for any dtype, and turns these down
    open_shape: bool = False  # sizes depend on the data, so inference may leave some unknown
    in_place: bool = False  # it is meant to overwrite its input
    cpu_only: bool = False  # the reference does not hold on other devices

    @property
    def has_oracle(self) -> bool:
        return bool(self.reference or self.properties)

    def arguments(self, case: Case) -> tuple[Any, dict[str, Any]]:
        if self.raw:
            return case.inputs, case.attrs
        attrs = {name: value for name, value in case.attrs.items() if not isinstance(value, DType)}
        return [widen(value) for value in case.inputs], attrs

    def required(self, case: Case) -> list[Any]:
        """An array for each output, or None where it is unspecified."""
        assert self.reference
        inputs, attrs = self.arguments(case)
        result = self.reference(*inputs, **attrs)
        outputs = result if isinstance(result, tuple | list) else [result]
        return [None if output is None else _array(output) for output in outputs]


def _array(value: Any) -> Array:
    return np.asarray(value, object if isinstance(value, bytes) else None)


class Table:
    """The ops of one family. `defaults` are fields of `Op`; ops that match `open_shapes` get `open_shape`."""

    def __init__(self, open_shapes: str = "", **defaults: Any) -> None:
        self.ops: list[Op] = []
        self._open_shapes = re.compile(open_shapes)
        self._defaults = defaults

    def add(
        self,
        names: str,
        cases: Cases,
        reference: Reference | None = None,
        tolerance: Tolerance = EXACT,
        **fields: Any,
    ) -> None:
        """With neither a reference nor `properties`, only the op's shapes are checked."""
        fields = {**self._defaults, **fields}
        for name in names.split():
            is_open = bool(self._open_shapes.fullmatch(name))
            self.ops.append(Op(name, cases, reference, tolerance, open_shape=is_open, **fields))

    def reference(
        self, names: str, cases: Cases, tolerance: Tolerance = EXACT, **fields: Any
    ) -> Callable[[F], F]:
        """As `add`, for a reference that needs a `def`."""

        def register(function: F) -> F:
            self.add(names, cases, function, tolerance, **fields)
            return function

        return register
