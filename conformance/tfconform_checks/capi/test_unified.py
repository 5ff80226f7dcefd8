"""The unified API: running ops at once, and tracing them into a function."""

from collections.abc import Iterator, Sequence

import numpy as np
import pytest

from tfconform.binding import Api, Array, Code, DType, Owned, StatusError
from tfconform_checks.capi.building import MATRIX, owned
from tfconform_checks.capi.expect import case, same
from tfconform_checks.capi.unified import Execution, Immediate, Tracing
from tfconform_checks.expect import refused

UPSTREAM = "eager/c_api_unified_experimental_test."
OTHER = MATRIX + 4


def program(context: Execution, a: Owned, b: Owned) -> list[Owned]:
    total, double = context.run("Add", a, b), context.run("Add", b, b)
    product = context.run("MatMul", total, double)
    return [total, double, product, context.run("Cast", a, SrcT=DType.float32, DstT=DType.int32)]


def assert_results(context: Immediate, results: Sequence[Owned]) -> None:
    expected = [MATRIX + OTHER, 2 * OTHER, (MATRIX + OTHER) @ (2 * OTHER), MATRIX.astype(np.int32)]
    for result, value in zip(results, expected, strict=True):
        same(context.value(result), value)


@pytest.fixture
def immediate(api: Api) -> Iterator[Immediate]:
    with Immediate(api) as context:
        yield context


@pytest.fixture(params=["graphdef", "mlir"])
def tracing(api: Api, request: pytest.FixtureRequest) -> Iterator[Tracing]:
    """Each tracer. The choice holds for the process, but every check that traces makes its own."""
    try:
        context = Tracing(api, request.param)
    except StatusError as error:
        if request.param == "mlir" and "No tracing engine factory" in error.message:
            pytest.skip("the build does not link the optional MLIR tracer")
        raise
    with context:
        yield context


@pytest.mark.parametrize(
    ("op", "a", "b", "expected"),
    [
        case(
            "scalars", "Add", np.float32(2), np.float32(2), np.float32(4), covers=UPSTREAM + "TestBasicEager"
        ),
        case("sum", "Add", MATRIX, OTHER, MATRIX + OTHER, covers=UPSTREAM + "TestBasicEagerMatAdd"),
        case("product", "MatMul", MATRIX, OTHER, MATRIX @ OTHER, covers=UPSTREAM + "TestBasicEagerMatMul2"),
        case("zeros", "MatMul", 0 * MATRIX, 0 * MATRIX, 0 * MATRIX, covers=UPSTREAM + "TestBasicEagerMatMul"),
    ],
)
def test_runs_an_op(immediate: Immediate, op: str, a: Array, b: Array, expected: Array) -> None:
    """In an eager context an abstract op runs at once, and its result unwraps to an eager handle."""
    same(immediate.value(immediate.run(op, immediate.tensor(a), immediate.tensor(b))), expected)


def test_runs_a_program(immediate: Immediate) -> None:
    """Abstract results feed later ops, and type attributes take effect."""
    assert_results(immediate, program(immediate, immediate.tensor(MATRIX), immediate.tensor(OTHER)))


@pytest.mark.upstream(
    *(
        UPSTREAM + name
        for name in (
            "TestBasicGraph",
            "TestBasicGraphMatMul",
            "TestMultiOutputGraph",
            "TestMultiOutputGraphMatMul",
        )
    )
)
def test_traces_a_program(api: Api, immediate: Immediate, tracing: Tracing) -> None:
    """The same calls in a tracing context make a function, which an eager context runs by its name."""
    with tracing.finish(program(tracing, tracing.parameter(), tracing.parameter(shape=(2, -1)))) as function:
        api.checked.TF_ExecutionContextRegisterFunction(immediate, function)
    assert api.TFE_ContextHasFunction(api.checked.TF_ExecutionContextGetTFEContext(immediate), "traced")
    arguments = [immediate.tensor(MATRIX), immediate.tensor(OTHER)]
    assert_results(immediate, immediate.execute(immediate.new_op("traced"), arguments, outputs=4))


def test_traced_shapes_are_checked(api: Api) -> None:
    """A parameter's shape takes part in shape inference."""
    with Tracing(api, "graphdef") as tracing, refused("Dimensions must be equal"):
        tracing.run("Add", tracing.parameter(shape=[2]), tracing.parameter(shape=[3]))


def test_taken_function_name(api: Api, immediate: Immediate) -> None:
    """Another function under a name that is registered is refused."""

    def register(op: str) -> None:
        tracing = Tracing(api, "graphdef")
        function = tracing.finish([tracing.run(op, tracing.parameter())])
        api.checked.TF_ExecutionContextRegisterFunction(immediate, function)

    register("Neg")
    with refused():
        register("Abs")


@pytest.mark.upstream(
    UPSTREAM + "TF_AbstractOpSetOpTypeAfterFinishingOpBuildingRaises",
    UPSTREAM + "TF_AbstractOpSetOpNameAfterFinishingOpBuildingRaises",
)
def test_traced_op_is_named_once(api: Api, tracing: Tracing) -> None:
    """A traced op that has its type and name refuses another of either."""
    with tracing.new_op("Placeholder") as op:
        for setter in (api.checked.TF_AbstractOpSetOpType, api.checked.TF_AbstractOpSetOpName):
            with refused(code=Code.FAILED_PRECONDITION):
                setter(op, "Other")


def test_attribute_before_the_type(api: Api) -> None:
    """A traced op takes no attribute before it has a type and a name."""
    with (
        Tracing(api, "graphdef") as tracing,
        owned(api, "TF_AbstractOp", tracing) as op,
        refused(code=Code.FAILED_PRECONDITION),
    ):
        api.checked.TF_AbstractOpSetAttrType(op, "T", DType.float32)


@pytest.mark.upstream(
    UPSTREAM + "TF_AbstractTensorGetEagerTensorOnGraphTensorRaises",
    UPSTREAM + "TF_ExecutionContextGetTFEContextFromFunctionContextRaises",
)
def test_tracing_is_not_eager(api: Api, tracing: Tracing) -> None:
    """A traced tensor has no eager handle, and a tracing context no eager context."""
    with refused():
        api.checked.TF_AbstractTensorGetEagerTensor(tracing.parameter())
    with refused():
        api.checked.TF_ExecutionContextGetTFEContext(tracing)


@pytest.mark.upstream(UPSTREAM + "TF_ExecutionContextToFunctionWithEagerContextRaises")
def test_eager_is_not_tracing(api: Api, immediate: Immediate) -> None:
    """An eager context takes no parameter and becomes no function."""
    with refused():
        api.checked.TF_AddFunctionParameter(immediate, DType.float32, {"num_dims": -1})
    with refused() as refusal:
        api.checked.TF_FinalizeFunction(immediate, None)
    assert not refusal.returned


def test_unknown_tracer(api: Api) -> None:
    """An unknown tracing implementation is refused, with the names of those that exist."""
    with refused("bogus", "graphdef"):
        api.checked.TF_SetTracingImplementation("bogus")
