"""Deleting nothing."""

import pytest

from tfconform.binding import Api
from tfconform.worker.checking import Findings

DELETERS = [
    *(
        f"TF_Delete{kind}"
        for kind in (
            *("Status", "Buffer", "Tensor", "SessionOptions", "Graph", "ImportGraphDefOptions"),
            *("ImportGraphDefResults", "Function", "PRunHandle", "DeviceList", "LibraryHandle", "ApiDefMap"),
        )
    ),
    *(f"TFE_Delete{kind}" for kind in ("ContextOptions", "Context", "TensorHandle", "Op", "TensorDebugInfo")),
]


@pytest.mark.upstream("c_api_test.DeletingNullPointerIsSafe")
def test_is_safe(api: Api, findings: Findings) -> None:
    """Like `free`, each deleter accepts null; those with a status leave it OK.

    Why: clean-up code runs after a constructor has failed, too.
    """
    for each in findings.sweep([*DELETERS, "TF_DeleteSession", "TF_DeleteDeprecatedSession"]):
        with each as name:
            getattr(api if name in DELETERS else api.checked, name)(None)
