"""What a plug-in makes and then deletes is freed."""

from collections.abc import Callable

import pytest

from tfconform.binding import Api, Buffer, CData, protos
from tfconform_checks.capi.leaks import assert_no_leak, heap_gauge

# By the function that deletes it: how to make one.
MAKERS: dict[str, Callable[[Api], CData]] = {
    "TF_DeleteOpDefinitionBuilder": lambda api: api.TF_NewOpDefinitionBuilder("Unregistered"),
    "TF_DeleteKernelBuilder": lambda api: api.TF_NewKernelBuilder("Unregistered", "CPU", None, None, None),
    "TF_DeleteShapeHandle": lambda api: api.TF_NewShapeHandle(),
    "TF_DeleteDimensionHandle": lambda api: api.TF_NewDimensionHandle(),
    "TF_DeleteFunctionLibraryDefinition": lambda api: api.checked.TF_NewFunctionLibraryDefinition(
        Buffer.of(api, protos.GraphDef())
    ),
}


@pytest.mark.parametrize("delete", MAKERS)
def test_freed(api: Api, delete: str) -> None:
    """Deleting a builder, a shape handle or a function library frees it."""
    assert_no_leak(api, lambda: getattr(api, delete)(MAKERS[delete](api)))


def test_kernel_builder_gives_memory_back(api: Api) -> None:
    """Deleting kernel builders shrinks the heap.

    Why: official builds leak a part of each, which would hide one that frees nothing.
    """
    gauge, builders = heap_gauge(api), [MAKERS["TF_DeleteKernelBuilder"](api) for _ in range(2000)]
    before = gauge()
    for builder in builders:
        api.TF_DeleteKernelBuilder(builder)
    freed = before - gauge()
    assert freed >= 8 * len(builders), f"deleting {len(builders)} builders freed {freed} bytes"
