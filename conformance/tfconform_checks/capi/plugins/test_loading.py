"""Loading shared objects: op libraries, file systems, and plain libraries."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

from tfconform.binding import Api, CData, Code, Context, Owned, ffi, protos, registry
from tfconform.binding.objects import read_bytes
from tfconform.targets.model import Library
from tfconform.worker.checking import Findings
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.leaks import assert_no_leak
from tfconform_checks.capi.plugins.authoring import Kernel, define_kernel, define_op
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.capi.plugins.shared_objects import Workshop, do_nothing, implement, lasting_text
from tfconform_checks.expect import refused

LOADERS = [
    "TF_LoadLibrary",
    "TF_LoadPluggableDeviceLibrary",
    "TF_LoadSharedLibrary",
    "TF_RegisterFilesystemPlugin",
]
scenario = Scenarios[Workshop]()


@pytest.mark.isolated
@pytest.mark.upstream(
    "c_api_test.LibraryLoadFunctions", "c_api_experimental_test.LibraryNextPluggableDeviceLoadFunctions"
)
def test_entry_points_are_called(workshop: Workshop, findings: Findings) -> None:
    """Loading a plug-in calls its entry points, and what they register can be used."""
    scenario.run(findings, workshop)


def test_missing_file_is_refused(api: Api, tmp_path: Path, findings: Findings) -> None:
    """Each function that loads a shared object reports one that is not there, and returns no handle."""
    for case in findings.sweep(LOADERS):
        with case as loader:
            with refused("absent.so", code=Code.NOT_FOUND) as refusal:
                getattr(api.checked, loader)(str(tmp_path / "absent.so"))
            assert not refusal.returned


def test_symbol_is_found(api: Api, library: Library) -> None:
    """TF_GetSymbolFromLibrary agrees with the system's loader, and reports a missing name."""
    path = library.path
    handle = api.checked.TF_LoadSharedLibrary(path)
    address = api.checked.TF_GetSymbolFromLibrary(handle, "TF_Version")
    assert (
        int(ffi.cast("uintptr_t", address))
        == ctypes.cast(ctypes.CDLL(path).TF_Version, ctypes.c_void_p).value
    )
    with refused(code=Code.NOT_FOUND) as refusal:
        api.checked.TF_GetSymbolFromLibrary(handle, "no_such_symbol")
    assert not refusal.returned


@pytest.mark.thorough
@pytest.mark.isolated
def test_failed_start_gets_a_status(api: Api, workshop: Workshop) -> None:
    """TF_LoadPluggableDeviceLibrary passes on the error of a plug-in that cannot start.

    Why: the header says that it does. Otherwise a plug-in that finds no hardware ends every program.
    """
    path = workshop.shared_object(
        SE_InitPlugin=lambda _, status: api.TF_SetStatus(status, Code.UNAVAILABLE, "no such hardware")
    )
    with refused("no such hardware", code=Code.UNAVAILABLE):
        api.checked.TF_LoadPluggableDeviceLibrary(path)


@scenario
def an_op_library_lists_only_its_own_ops(workshop: Workshop) -> None:
    api, registered = workshop.api, []
    earlier = define_op(api)

    def negate(kernel: Kernel) -> None:
        kernel.set_output(0, -kernel.input(0).numpy())

    path = workshop.shared_object(
        on_load=lambda: registered.append(define_kernel(api, negate, ["x: double"], ["y: double"]))
    )

    def load() -> list[str]:
        with Owned(api, api.checked.TF_LoadLibrary(path), api.TF_DeleteLibraryHandle) as library:
            listing = api.TF_GetOpList(library)
            return [op.name for op in protos.OpList.FromString(read_bytes(listing.data, listing.length)).op]

    assert load() == load() == registered
    (op,) = registered
    assert {earlier, op} <= registry.op_defs(api).keys()
    with Context(api) as eager:
        same(eager.run(op, 2.0), np.float64(-2))
    assert_no_leak(api, load)


@scenario
def a_next_pluggable_device_is_started(workshop: Workshop) -> None:
    api, started, functions = workshop.api, [], ffi.new("void *[32]")

    def start(parameters: CData, _: CData) -> CData:
        # TFNPD_PluginParams begins with its size, a reserved pointer, and the names of two devices.
        started.append(ffi.cast("size_t *", parameters)[0] >= 4 * ffi.sizeof("void *"))
        ffi.cast("char **", parameters)[2:4] = [lasting_text("NEXT"), lasting_text("XLA_NEXT_JIT")]
        return functions

    path = workshop.shared_object(TFNPD_InitPlugin=start)
    Owned(
        api, api.checked.TF_LoadPluggableDeviceLibrary(path), api.TF_DeletePluggableDeviceLibraryHandle
    ).close()
    assert started == [True]


@scenario
def a_plugin_handle_is_freed(workshop: Workshop) -> None:
    api, path = workshop.api, workshop.shared_object(on_load=do_nothing)
    load, delete = api.checked.TF_LoadPluggableDeviceLibrary, api.TF_DeletePluggableDeviceLibraryHandle
    assert_no_leak(api, lambda: delete(load(path)))
    with refused("TF_InitPlugin", code=Code.NOT_FOUND):
        api.checked.TF_RegisterFilesystemPlugin(path)


@scenario
def a_file_system_claims_its_scheme_once(workshop: Workshop) -> None:
    api, started, operations = workshop.api, [], ffi.new("TF_FilesystemOps *")
    implement(api, operations, init=lambda *_: started.append(True), cleanup=do_nothing)
    schemes: CData = ffi.new(
        "TF_FilesystemPluginOps *", {"scheme": lasting_text("plugged"), "filesystem_ops": operations}
    )
    schemes.filesystem_ops_size = ffi.offsetof("TF_FilesystemOps", "new_random_access_file")

    def describe(plugin: CData) -> None:
        plugin.num_schemes, plugin.ops = 1, schemes
        implement(api, plugin, plugin_memory_allocate=lambda _: ffi.NULL, plugin_memory_free=do_nothing)

    path = workshop.shared_object(TF_InitPlugin=describe)
    schemes.filesystem_ops_abi = 99
    with refused("ABI", code=Code.FAILED_PRECONDITION):
        api.checked.TF_RegisterFilesystemPlugin(path)
    schemes.filesystem_ops_abi = 0
    api.checked.TF_RegisterFilesystemPlugin(path)
    assert started == [True]
    with refused("plugged", code=Code.ALREADY_EXISTS):
        api.checked.TF_RegisterFilesystemPlugin(path)
