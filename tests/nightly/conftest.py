import pytest

from tests.rig.building import base_image, engine, rig_env, workspace  # noqa: F401
from tests.support.index import serving
from tests.support.packages import make_wheel
from tests.support.suites import make_suite

SUITE = """
def test_no_faults(files, findings):
    "No file is a fault."
    if "unrunnable" in files.by_name:
        cannot_run("It needs another machine.")
    for name in files.by_name:
        if name.startswith("fault"):
            findings.add(name, "it must not be there")
"""


@pytest.fixture
def suite(tmp_path, monkeypatch):
    folder = make_suite(tmp_path / "suite", audit=SUITE, capi="def test_loads(): pass")["PYTHONPATH"]
    monkeypatch.setenv("PYTHONPATH", folder)


@pytest.fixture
def index(suite, tmp_path, private_cache, monkeypatch):
    """A local index, to which `publish(version, *members)` adds a small wheel of tf-nightly."""
    with serving() as index:

        def publish(version, *members, **tags):
            # The cache goes by content, so no two wheels may have the same.
            files = {"identity": repr((version, tags)), **dict.fromkeys(members, "")}
            wheel = make_wheel(tmp_path, files, name="tf_nightly", version=version, **tags)
            index.add(wheel)
            return wheel.name

        index.publish = publish
        for name, value in index.environment.items():
            monkeypatch.setenv(name, value)
        yield index
