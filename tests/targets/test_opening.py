import json
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import zstandard

from tests.support.packages import ENTRY, LIBRARY, make_wheel, make_zip, tar_bytes, write_files
from tfconform import cache_entries
from tfconform.errors import UserError
from tfconform.platforms import Platform
from tfconform.targets import limits
from tfconform.targets.opening import open_target, open_tree

pytestmark = pytest.mark.usefixtures("private_cache")

HEADER = "include/tensorflow/c/c_api.h"
C_ARCHIVE = {
    "./lib/libtensorflow.so.2.18.0": LIBRARY,
    "./lib/libtensorflow.so.2": "libtensorflow.so.2.18.0",
    "./lib/libtensorflow.so": "libtensorflow.so.2",
    f"./{HEADER}": b"// header",
}


def opened(path):
    with open_target(str(path)) as result:
        return result


def test_wheel_unpacks_only_its_library(tmp_path):
    target, files, library = opened(make_wheel(tmp_path, {f"tensorflow/{HEADER}": "// header"}))
    assert (target.kind, target.name, target.version) == ("wheel", "tensorflow_cpu", "2.21.0")
    assert (target.entry, target.include, target.platform) == (ENTRY, "tensorflow/include", Platform.host())
    assert [path for path in files.root.rglob("*") if path.is_file()] == [Path(library.path)]
    assert open_tree(target).read(f"tensorflow/{HEADER}") == b"// header"


def test_large_members_read_back_whole(tmp_path):
    content = random.Random(0).randbytes(1 << 20) + bytes(5 << 20)
    files = opened(make_wheel(tmp_path, {"big": content})).files
    assert files.read("big", 10) == content[:10]
    assert files.read("big") == content == files.path("big").read_bytes()


@pytest.mark.parametrize(
    ("version", "upstream"),
    [("2.21.0.dev0+selfbuilt", "2.21.0"), ("2.13.0.570", "2.13.0"), ("2.22.0rc1", "2.22.0")],
)
def test_a_fork_keeps_its_upstream_version(tmp_path, version, upstream):
    assert opened(make_wheel(tmp_path, name="acme_tf", version=version)).target.upstream_version == upstream


@pytest.mark.parametrize("mode", ["w:gz", "w:xz", "w"])
def test_c_archive(tmp_path, mode):
    (tmp_path / "c.tar.gz").write_bytes(tar_bytes(C_ARCHIVE, mode))
    target, _, library = opened(tmp_path / "c.tar.gz")
    assert (target.kind, target.entry, target.include) == ("archive", "lib/libtensorflow.so", "include")
    assert target.upstream_version == "2.18.0"
    assert Path(library.path).read_bytes() == LIBRARY


def test_conda_package(tmp_path):
    parts = {"pkg": C_ARCHIVE, "info": {"info/index.json": b'{"name": "libtensorflow", "version": "2.18.0"}'}}
    members = {
        f"{part}-x.tar.zst": zstandard.compress(tar_bytes(files, "w")) for part, files in parts.items()
    }
    target = opened(make_zip(tmp_path / "x.conda", members)).target
    assert (target.kind, target.version, target.entry) == ("conda", "2.18.0", "lib/libtensorflow.so")


def test_folder_follows_links_that_leave_it(tmp_path):
    write_files(tmp_path, {"built/libtensorflow.so": LIBRARY, "headers/tensorflow/c/c_api.h": ""})
    (tmp_path / "sdk/lib").mkdir(parents=True)
    (tmp_path / "sdk/lib/libtensorflow.so").symlink_to(tmp_path / "built/libtensorflow.so")
    (tmp_path / "sdk/include").symlink_to(tmp_path / "headers")
    (tmp_path / "sdk/lib/loop").symlink_to("..")
    target, files, _ = opened(tmp_path / "sdk")
    assert (target.kind, target.entry, target.include) == ("folder", "lib/libtensorflow.so", "include")
    assert [file.name for file in files.regular_files] == [HEADER, "lib/libtensorflow.so"]


def test_conda_prefix_lists_only_tensorflow(tmp_path):
    def record(name, file):
        return json.dumps({"name": name, "version": "2.19.1", "files": [file]})

    write_files(
        tmp_path / "env",
        {
            "lib/libtensorflow.so": LIBRARY,
            "include/other.h": "",
            "conda-meta/libtensorflow-2.19.1-0.json": record("libtensorflow", "lib/libtensorflow.so"),
            "conda-meta/tensorflow-datasets-1-0.json": record("tensorflow-datasets", "include/other.h"),
        },
    )
    target, files, _ = opened(tmp_path / "env")
    assert (target.kind, target.name, list(files.by_name)) == (
        "conda",
        "libtensorflow",
        ["lib/libtensorflow.so"],
    )


def test_virtual_environment(tmp_path):
    site, info = "lib/python3.11/site-packages", "tf_nightly-2.23.0.dev1.dist-info"
    write_files(
        tmp_path / "venv",
        {
            "pyvenv.cfg": "",
            "bin/python": "",
            f"{site}/{ENTRY}": LIBRARY,
            f"{site}/six.py": "",
            f"{site}/{info}/WHEEL": "Tag: cp311-cp311-linux_x86_64\r\n",
            f"{site}/{info}/RECORD": f"{ENTRY},,\r\n../../../bin/python,,\r\n{info}/WHEEL,,\r\n",
        },
    )
    target, files, _ = opened(tmp_path / "venv")
    assert (target.kind, target.name, target.platform_tag) == ("venv", "tf_nightly", "linux_x86_64")
    assert target.interpreter == str(tmp_path / "venv/bin/python")
    assert list(files.by_name) == [ENTRY, f"{info}/WHEEL"]


def test_a_corrupt_library_in_a_good_wheel_is_left_to_the_checks(tmp_path):
    target = opened(make_wheel(tmp_path, {ENTRY: LIBRARY[:80]}, platform="win_amd64")).target
    assert (target.entry, target.platform) == (ENTRY, Platform("windows", "x86_64"))


BAD_FILES = {
    "empty": ("a.whl", b"", "is empty"),
    "text": ("a.whl", b"<html>Not found</html>", "not an archive or a shared library"),
    "cut tar": ("a.tar.gz", tar_bytes(C_ARCHIVE)[:-5000], "truncated or damaged"),
    "tar without its checksum": ("a.tar.gz", tar_bytes(C_ARCHIVE)[:-4], "truncated or damaged"),
    "cut library": ("libtensorflow.so", LIBRARY[:200], "truncated or damaged"),
    "other library": ("libother.so", LIBRARY, "is not TensorFlow"),
    "other archive": ("a.tar.gz", tar_bytes({"README": b"hello"}), "is not TensorFlow"),
    "tar member outside": ("a.tar.gz", tar_bytes({"../../../../escaped": b"x"}), "points outside"),
    "tar link outside": (
        "a.tar.gz",
        tar_bytes({"lib": "../../../..", "lib/escaped": b"x"}),
        "points outside",
    ),
}


@pytest.mark.parametrize(("name", "content", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_bad_file(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        opened(tmp_path / name)
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("name", ["../escaped", "/escaped", "a/../../escaped", "..\\escaped", "C:/escaped"])
def test_wheel_member_outside(tmp_path, name):
    with pytest.raises(UserError, match="points outside the archive"):
        opened(make_wheel(tmp_path, {name: "x"}))


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_damaged_wheel(tmp_path, damage):
    wheel = make_wheel(tmp_path)
    content = bytearray(wheel.read_bytes())
    content[len(content) // 2] ^= 0xFF
    wheel.write_bytes(content[:-100] if damage == "cut" else content)
    with pytest.raises(UserError, match="truncated or damaged"):
        opened(wheel)


def test_missing_and_empty_places(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        opened(tmp_path / "absent.whl")
    with pytest.raises(UserError, match="is not installed in"):
        opened(write_files(tmp_path / "venv", {"pyvenv.cfg": ""}))


def test_archives_past_the_limits_are_refused(tmp_path, monkeypatch):
    bomb = tmp_path / "bomb.zip"
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", b"0")
        archive.getinfo("zeros").file_size = 1 << 30
    with pytest.raises(UserError, match="unpacks to more than"):
        opened(bomb)
    monkeypatch.setattr(limits, "MAX_MEMBERS", 2)
    with pytest.raises(UserError, match="more than 2 members"):
        opened(make_wheel(tmp_path, {"a": "", "b": ""}))


def test_a_file_that_shadows_a_folder_does_not_stop_unpacking(tmp_path):
    files = opened(make_wheel(tmp_path, {"a": "file", "a/b": "below", "c": "after"})).files
    files.unpack(files.by_name)
    assert (files.root / "c").read_text() == "after"


@pytest.mark.parametrize("kind", ["wheel", "tar"])
def test_a_damaged_cache_heals(tmp_path, private_cache, kind):
    (tmp_path / "c.tar.gz").write_bytes(tar_bytes(C_ARCHIVE))
    package = make_wheel(tmp_path) if kind == "wheel" else tmp_path / "c.tar.gz"
    library = Path(opened(package).library.path)
    library.write_bytes(bytes(len(LIBRARY)))
    for fact in private_cache.glob("facts/*"):
        fact.write_text("{")
    assert opened(package).target.platform == Platform.host()
    assert library.read_bytes() == LIBRARY


def test_runs_at_once_share_one_copy(tmp_path):
    wheel = make_wheel(tmp_path)
    with ThreadPoolExecutor(6) as pool:
        paths = {each.library.path for each in pool.map(opened, [wheel] * 6)}
    assert [Path(path).read_bytes() for path in paths] == [LIBRARY]


def test_the_cap_removes_the_oldest_entry_that_is_not_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("TFCONFORM_CACHE_LIMIT_GB", str(3.5 * len(LIBRARY) / (1 << 30)))
    wheels = [make_wheel(tmp_path, {"n": str(n)}, version=f"2.{n}.0") for n in range(4)]
    with open_target(str(wheels[0])) as in_use:
        others = [opened(wheel) for wheel in wheels[1:]]
        assert [Path(each.library.path).exists() for each in (in_use, *others)] == [True, False, True, True]
    cache_entries.evict(-1)
    assert cache_entries.entries() == []
