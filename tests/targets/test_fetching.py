import pytest

from tests.support.index import serving
from tests.support.packages import make_wheel
from tfconform.errors import UserError
from tfconform.targets.fetching import local_copy
from tfconform.targets.http import client
from tfconform.targets.pip_settings import pip_settings

pytestmark = pytest.mark.usefixtures("private_cache")


@pytest.fixture
def index(tmp_path, monkeypatch):
    with serving() as index:
        index.credentials = "builder:hunter2"
        for version in ("2.20.0", "2.21.0", "2.22.0rc0"):
            index.add(make_wheel(tmp_path, {"v": version}, version=version, python="cp39"))
        index.add(make_wheel(tmp_path, {"v": "windows"}, platform="win_amd64", python="cp312"))
        index.add(make_wheel(tmp_path, {"v": "nightly"}, name="tf_nightly", version="2.23.0.dev20270101"))
        for name, value in index.environment.items():
            monkeypatch.setenv(name, value)
        forget_settings()
        yield index
        forget_settings()


def forget_settings():
    pip_settings.cache_clear()
    client.cache_clear()


def fetched(spec, **choice):
    with local_copy(spec, **choice) as path:
        return path


def test_requirements_choose_as_pip_does(index):
    assert "-2.21.0-" in fetched("TensorFlow.CPU").name
    assert "-2.20.0-" in fetched("tensorflow-cpu<2.21").name
    assert ".dev20270101-" in fetched("tf-nightly").name
    assert fetched("tensorflow-cpu", platform="win_amd64", python="3.12").name.endswith("win_amd64.whl")
    index.yanked.add(fetched("tensorflow-cpu").name)
    assert "-2.20.0-" in fetched("tensorflow-cpu").name
    assert "-2.21.0-" in fetched("tensorflow-cpu==2.21.0").name


def test_an_exact_version_needs_the_index_once_unless_its_copy_is_damaged(index):
    path = fetched("tensorflow-cpu==2.21.0")
    index.requests.clear()
    assert (fetched("tensorflow-cpu==2.21.0"), index.requests) == (path, [])
    path.write_bytes(b"damaged")
    assert fetched("tensorflow-cpu==2.21.0").read_bytes() == index.files[path.name]


def test_url(index):
    name = next(iter(index.files))
    assert fetched(f"{index.url}/files/{name}").read_bytes() == index.files[name]


def test_bad_requirements(index):
    for spec, choice, cause in [
        ("tensorflow-cpu==9", {}, r"(?s)matches ==9.*2\.21\.0"),
        ("tensorflw", {}, "neither a file here nor a project"),
        ("tensorflow-cpu=2.21", {}, "not a file, a folder, a URL or a requirement"),
        ("tensorflow-cpu", {"python": "3.14"}, r"(?s)no wheel for Python 3\.14.*cp39"),
        ("tf-nightly", {"platform": "macosx_12_0_arm64"}, "no wheel for macosx"),
        ("tf-nightly", {"platform": "amiga"}, "not a platform tag"),
        (f"{index.url}/files/absent.whl?token=hunter2", {}, "404"),
    ]:
        with pytest.raises(UserError, match=cause) as raised:
            fetched(spec, **choice)
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(("fault", "cause"), [("cut", "Cannot fetch"), ("hash", "should have 0000")])
def test_a_bad_download_is_not_kept(index, private_cache, fault, cause):
    listed = index.listed_hashes
    index.cut_short = fault == "cut"
    index.listed_hashes = dict.fromkeys(listed, "0" * 64) if fault == "hash" else listed
    with pytest.raises(UserError, match=cause):
        fetched("tensorflow-cpu==2.21.0")
    assert not list(private_cache.rglob("*.whl"))
    index.cut_short, index.listed_hashes = False, listed
    assert fetched("tensorflow-cpu==2.21.0").exists()


def test_an_unreachable_index_is_named_without_its_password(index):
    index.shutdown()
    index.server_close()
    with pytest.raises(UserError, match=r"Cannot fetch http://127\.0\.0\.1") as raised:
        fetched("tensorflow-cpu")
    assert "hunter2" not in str(raised.value)


def test_find_links_with_no_index(index, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert (fetched("tensorflow-cpu==2.20.0").parent, index.requests) == (tmp_path, [])
