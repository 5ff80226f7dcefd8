"""The matrix products that the matmul checks try, and the ways to run them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from tfconform.binding import Api, Array, Context, DType, Graph, Output, Session, StatusError, registry
from tfconform.binding.session import unoptimised_config
from tfconform_checks.devices import Device
from tfconform_checks.expect import shape_text

OPS = ("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
BROADCASTING_OPS = OPS[2:]
FLIPS = ((False, False), (True, False), (False, True), (True, True))
Dims: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Product:
    """An op on operands whose shapes are `a` and `b` once they have been flipped."""

    op: str
    a: Dims
    b: Dims
    dtypes: tuple[DType, DType, DType] = (DType.float32,) * 3  # of a, b and the result
    flips: tuple[bool, bool] = (False, False)  # MatMul transposes; the batch ops take the adjoint

    def __str__(self) -> str:
        flipped = "".join(f", {name}" for name, value in self.attrs.items() if value is True)
        a, b = (f"{dtype}{shape}" for dtype, shape in zip(self.dtypes, self.shape_texts, strict=False))
        return f"{self.op}({a}, {b}{flipped})"

    def op_and_dtypes(self) -> str:
        return " ".join([self.op, *map(str, dict.fromkeys(self.dtypes))])

    def op_and_batches(self) -> str:
        return f"{self.op} batches {shape_text(self.a[:-2])}x{shape_text(self.b[:-2])}"

    def op_and_shapes(self) -> str:
        return f"{self.op} {'x'.join(self.shape_texts)}"

    @property
    def attrs(self) -> dict[str, Any]:
        names = ("transpose_a", "transpose_b") if self.op == "MatMul" else ("adj_x", "adj_y")
        result_type = {"Tout": self.dtypes[2]} if self.op == "BatchMatMulV3" else {}
        return {**dict(zip(names, self.flips, strict=True)), **result_type}

    @property
    def shapes(self) -> list[Dims]:
        """Of the operands as the op receives them."""
        pairs = zip((self.a, self.b), self.flips, strict=True)
        return [(*shape[:-2], shape[-1], shape[-2]) if flip else shape for shape, flip in pairs]

    @property
    def shape_texts(self) -> list[str]:
        return [shape_text(shape) for shape in self.shapes]

    def operands(self) -> list[Array]:
        stored = []
        for matrix, dtype, flip in zip(self._exact_operands(), self.dtypes, self.flips, strict=False):
            transposed = matrix.mT if self.op == "MatMul" or not flip else matrix.mT.conj()
            stored.append((transposed if flip else matrix).astype(dtype.numpy))
        return stored

    def required(self) -> Array:
        product: Array = np.matmul(*self._exact_operands())
        result_type = self.dtypes[2].numpy
        return (product.astype(np.int64) if result_type.kind in "iu" else product).astype(result_type)

    def _exact_operands(self) -> tuple[Array, Array]:
        kinds = [dtype.numpy.kind for dtype in self.dtypes]
        return _small_integers(self.a, kinds[0], seed=1), _small_integers(self.b, kinds[1], seed=2)


@cache
def _small_integers(shape: Dims, kind: str, seed: int) -> Array:
    """Every sum of their products is exact even in bfloat16, so a result is either equal or wrong."""
    parts = np.random.default_rng(seed).integers(0 if kind == "u" else -2, 3, (2, *shape)).astype(np.float64)
    return np.asarray(parts[0] + 1j * parts[1] if kind == "c" else parts[0])


def with_batch(op: str, shape: Dims) -> Dims:
    return shape if op == "MatMul" else (2, *shape)


@cache
def signatures(api: Api, device_type: str) -> list[tuple[str, tuple[DType, DType, DType]]]:
    """Each op with the dtypes of each of its kernels."""
    found = set()
    for op in OPS:
        for kernel in registry.kernels_for(api, op):
            if kernel.device_type == device_type and not kernel.label:
                allowed = {each.name: DType(each.allowed_values.list.type[0]) for each in kernel.constraint}
                a, b, result = (allowed.get(name) or allowed["T"] for name in ("Ta", "Tb", "Tout"))
                if all(map(registry.signature(api, op).allows, allowed, allowed.values())):
                    found.add((op, (a, b, result)))
    return sorted(found)


# Computes a product from these operands, or raises the StatusError that stopped it.
Multiply: TypeAlias = Callable[[Product, list[Array]], Array]


def eagerly(api: Api, device: Device, asynchronous: bool) -> Iterator[Multiply]:
    with Context(api, asynchronous=asynchronous) as context:

        def multiply(product: Product, operands: list[Array]) -> Array:
            try:
                result = context.run(product.op, *operands, device=device.name, **product.attrs)
                return device.confirm(result).numpy()
            except StatusError:
                _forget_error(context)
                raise

        yield multiply


def _forget_error(context: Context) -> None:
    try:
        context.wait()
    except StatusError:
        context.clear_error()


def in_a_session(api: Api, device: Device) -> Iterator[Multiply]:
    """The graph knows no shapes, so only the kernel can find a mismatch."""
    sessions: dict[object, tuple[Session, list[Output], Output]] = {}

    def multiply(product: Product, operands: list[Array]) -> Array:
        key = (product.op, product.dtypes, product.flips)
        if key not in sessions:
            graph = Graph(api)
            inputs = [graph.placeholder(dtype) for dtype in product.dtypes[:2]]
            output = graph.op(product.op, *inputs, device=device.name, **product.attrs)
            sessions[key] = Session(graph, unoptimised_config()), inputs, output
        session, inputs, output = sessions[key]
        return session.run([output], dict(zip(inputs, operands, strict=True)))[0]

    yield multiply
    for session, _, _ in sessions.values():
        session.graph.close()


def add_to_graph(graph: Graph, product: Product) -> Output:
    """With both shapes known, so that shape inference must find a mismatch."""
    inputs = map(graph.placeholder, product.dtypes, product.shapes)
    return graph.op(product.op, *inputs, **product.attrs)
