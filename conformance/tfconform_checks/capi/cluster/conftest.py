import pytest

from tfconform.binding import Api
from tfconform_checks.capi.cluster import network
from tfconform_checks.capi.cluster.servers import Cluster


@pytest.fixture
def cluster(api: Api, request: pytest.FixtureRequest) -> Cluster:
    """The only way to a server. Skips the check unless its process is cut off from every network."""
    assert request.node.get_closest_marker("isolated"), "a server lasts as long as its process"
    try:
        network.isolate()
    except network.NotIsolatedError as reason:
        pytest.skip(f"a server would listen on every interface, and {reason}")
    return Cluster(api)


@pytest.fixture(params=["sync", "async"])
def asynchronous(request: pytest.FixtureRequest) -> bool:
    return bool(request.param == "async")
