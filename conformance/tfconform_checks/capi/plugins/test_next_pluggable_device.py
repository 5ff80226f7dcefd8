"""next_pluggable_device/c_api.h, as far as it works with no PJRT plug-in."""

import numpy as np
import pytest

from tfconform.binding import Api, CData, Context, Owned, Tensor, ffi
from tfconform.worker.checking import Findings
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.plugins.authoring import DELETE, Kernel, define_kernel, fill
from tfconform_checks.capi.plugins.scenarios import Scenarios
from tfconform_checks.capi.variables import new_variable, read
from tfconform_checks.expect import refused

VALUES = np.array([1, 2], np.float32)
scenario = Scenarios[Context]()


@pytest.mark.isolated
def test_resources_and_variables(api: Api, eager: Context, findings: Findings) -> None:
    """A plug-in's kernel can keep its own resources, and lock and replace a variable's tensor."""
    api.require("TF_CreatePluginResource")
    scenario.run(findings, eager)


def test_absent_pjrt_client_is_reported(api: Api, findings: Findings) -> None:
    """The PJRT functions give a status for a device type with no client, or a tensor with no buffer."""
    tensor = Tensor.of(api, VALUES)
    calls = {
        "TF_CreateAndSetPjRtCApiClient": ("UNHEARD_OF", None, 0),
        "TF_GetPjRtCClient": ("UNHEARD_OF",),
        "TF_ResetPjRtCClient": ("UNHEARD_OF",),
        "TF_GetPjRtCBuffer": (tensor,),
        "TF_CreatePjRtBuffer": (tensor, None, "UNHEARD_OF"),
    }
    for case in findings.sweep(list(calls)):
        with case as function, refused(code=None):
            getattr(api.checked, function)(*calls[function])


@scenario
def a_resource_is_made_once_and_deleted_with_its_device(eager: Context) -> None:
    api, found, deleted = eager.api, [], list[CData]()
    stored, made, unused = (ffi.new("int *") for _ in range(3))
    delete, create = api.callback(DELETE, deleted.append), api.callback("void *(void *)", lambda given: given)

    def compute(kernel: Kernel) -> None:
        api.checked.TF_CreatePluginResource(kernel, "box", "stored", stored, delete)
        for name, fallback in [("stored", unused), ("made", made), ("made", unused)]:
            result = ffi.new("void **")
            api.checked.TF_LookupOrCreatePluginResource(kernel, "box", name, result, create, fallback, delete)
            found.append(result[0])

    with Context(api) as owner:
        owner.execute(define_kernel(api, compute))
        assert (found, deleted) == ([stored, made, made], [])
    assert sorted(deleted) == sorted([stored, made])


@scenario
def a_variable_gets_a_new_tensor(eager: Context) -> None:
    api, variable = eager.api, new_variable(eager, VALUES)

    def compute(kernel: Kernel) -> None:
        with refused():
            api.checked.TF_CreateVariableInfoFromContext(kernel, 0)
        with Owned(
            api, api.checked.TF_CreateVariableInfoFromContext(kernel, 1), api.TF_DeleteVariableInfo
        ) as info:
            api.checked.TF_LockVariableInfos([info], 1)
            before = Tensor(api, api.checked.TF_GetTensorFromVariableInfo(info)).numpy()
            api.checked.TF_AllocateTempForVariableInfo(kernel, info)
            fill(
                Tensor(api, api.checked.TF_GetTensorFromVariableInfo(info)), before * kernel.input(0).numpy()
            )

    earlier = read(variable)
    eager.execute(
        define_kernel(api, compute, ["factor: float", "variable: resource"]), np.float32(3), variable
    )
    same(read(variable), VALUES * 3)
    same(earlier, VALUES)


@scenario
def each_device_has_one_identity(eager: Context) -> None:
    api, devices = eager.api, list[CData]()
    op = define_kernel(api, lambda kernel: devices.append(api.TF_GetDevice(kernel)))
    for number in (0, 1, 0):
        eager.execute(op, device=f"/device:CPU:{number}")
    assert all(devices)
    assert devices[0] == devices[2] != devices[1]


@scenario
def there_is_no_coordination_outside_a_cluster(eager: Context) -> None:
    api, initialised = eager.api, []

    def compute(kernel: Kernel) -> None:
        initialised.append(
            api.TF_CoordinationServiceIsInitialized(api.TF_GetCoordinationServiceAgent(kernel))
        )

    eager.execute(define_kernel(api, compute))
    assert initialised == [False]
