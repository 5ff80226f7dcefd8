"""The facts that the audit judges, each gathered once."""

from typing import Any

import pytest

from tfconform.binaries import Binary
from tfconform.binaries.elf import Elf
from tfconform.binaries.fatbin import gpu_images
from tfconform.facts.contents import Binaries, Content, read_binaries, scan
from tfconform.facts.distribution import Distribution, read_build_info
from tfconform.facts.linking import Linking
from tfconform.facts.shipped_headers import ShippedHeaders
from tfconform.targets.model import Target
from tfconform.targets.tree import Tree
from tfconform.worker.checking import blocked_by


def pytest_itemcollected(item: pytest.Item) -> None:
    # Whichever check comes first waits while gigabytes are inflated, perhaps from a slow disk.
    item.add_marker(pytest.mark.timeout_factor(20))


@pytest.fixture(scope="session")
def contents(target: Target, files: Tree) -> dict[str, Content]:
    return scan(target, files)


@pytest.fixture(scope="session")
def native_files(files: Tree, contents: dict[str, Content]) -> Binaries:
    return read_binaries(files, contents)


@pytest.fixture(scope="session")
def binaries(native_files: Binaries) -> dict[str, Binary]:
    """Those that can be read, by member name."""
    return native_files.readable


@pytest.fixture(scope="session")
def linking(target: Target, files: Tree, binaries: dict[str, Binary]) -> Linking:
    return Linking(target, files, binaries)


@pytest.fixture(scope="session")
def distribution(target: Target, files: Tree) -> Distribution | None:
    return Distribution(target, files) if target.kind in ("wheel", "venv") else None


@pytest.fixture
def wheel(distribution: Distribution | None) -> Distribution:
    """Skips the check for any other kind of target."""
    if distribution is None:
        pytest.skip("the target is not a wheel")
    return distribution


@pytest.fixture(scope="session")
def build_info(files: Tree) -> dict[str, Any]:
    """Empty if there is none, or if it is damaged, which `audit.metadata.build_info_is_true` reports."""
    try:
        return read_build_info(files) or {}
    except ValueError:
        return {}


@pytest.fixture(scope="session")
def shipped_headers(target: Target, files: Tree) -> ShippedHeaders | None:
    return ShippedHeaders(target, files) if target.include else None


@pytest.fixture
def headers(shipped_headers: ShippedHeaders | None) -> ShippedHeaders:
    """Skips the check if the target has none."""
    if shipped_headers is None:
        pytest.skip("the target has no headers")
    return shipped_headers


@pytest.fixture(scope="session")
def gpu_code(binaries: dict[str, Binary]) -> list[frozenset[str]]:
    """The images of each fat binary in the target."""
    return [images for each in binaries.values() if isinstance(each, Elf) for images in gpu_images(each)]


@pytest.fixture
def entry(target: Target, binaries: dict[str, Binary], linking: Linking) -> Binary:
    """The entry library. Skips the check if another reports that it is absent or damaged."""
    if not target.entry:
        blocked_by("audit.files.holds_code", "the target has no library")
    if linking.entry not in binaries:
        blocked_by("audit.binaries.are_readable", f"{target.entry} cannot be read")
    return binaries[linking.entry]
