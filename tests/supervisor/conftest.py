import pytest

from tests.support.packages import make_wheel
from tests.support.suites import make_suite


@pytest.fixture
def wheel(tmp_path, private_cache):
    return make_wheel(tmp_path / "wheels dé jà")


@pytest.fixture
def check(tfconform, tmp_path, wheel):
    """Check the small wheel with a suite made of the sources given."""

    def run(*arguments, target=wheel, env=None, **sources):
        return tfconform(
            "check", target, *arguments, env={**make_suite(tmp_path / "suite", **sources), **(env or {})}
        )

    return run
