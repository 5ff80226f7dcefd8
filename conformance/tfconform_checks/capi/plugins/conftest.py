from collections.abc import Iterator
from pathlib import Path

import pytest

from tfconform.binding import Api, Context
from tfconform_checks.capi.building import cpu_config
from tfconform_checks.capi.plugins.shared_objects import Workshop


@pytest.fixture
def eager(api: Api) -> Iterator[Context]:
    """With no GPU, which would take the variables that a CPU kernel needs."""
    with Context(api, config=cpu_config()) as context:
        yield context


@pytest.fixture
def workshop(api: Api, tmp_path: Path) -> Workshop:
    return Workshop(api, tmp_path)
