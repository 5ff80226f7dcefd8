import base64
import csv
import hashlib
import os
import zipfile

import pytest

from tfconform.build.failures import BuildFailure
from tfconform.build.folders import trim_disk_cache
from tfconform.build.repair import retag

FILES = {
    "t/big.bin": os.urandom(5000),
    "t-1.dist-info/WHEEL": b"Wheel-Version: 1.0\r\nTag: cp311-cp311-linux_x86_64\r\n",
    "t/a,b.py": b"",
    "t-1.dist-info/RECORD": b't-1.dist-info/WHEEL,sha256=old,1\n"t/a,b.py",sha256=x,0\n',
}


def pack(folder, names):
    path = folder / "t-1-cp311-cp311-linux_x86_64.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name in names:
            wheel.writestr(name, FILES[name])
    return path


@pytest.mark.parametrize("order", [list(FILES), list(reversed(FILES))])
def test_retagging_changes_the_tag_and_its_hash_and_nothing_else(tmp_path, order):
    path = retag(pack(tmp_path, order), "manylinux_2_27_x86_64", tmp_path / "out")
    assert path.name == "t-1-cp311-cp311-manylinux_2_27_x86_64.whl"
    assert path.read_bytes().count(b"PK\x03\x04") == len(FILES)
    with zipfile.ZipFile(path) as wheel:
        assert wheel.namelist() == order
        files = {name: wheel.read(name) for name in order}
    description = files["t-1.dist-info/WHEEL"]
    assert description == b"Wheel-Version: 1.0\r\nTag: cp311-cp311-manylinux_2_27_x86_64\r\n"
    digest = base64.urlsafe_b64encode(hashlib.sha256(description).digest()).decode().rstrip("=")
    assert list(csv.reader(files["t-1.dist-info/RECORD"].decode().splitlines())) == [
        ["t-1.dist-info/WHEEL", f"sha256={digest}", str(len(description))],
        ["t/a,b.py", "sha256=x", "0"],
    ]
    assert files["t/big.bin"] == FILES["t/big.bin"]


def test_an_archive_without_metadata_is_a_failed_build(tmp_path):
    with pytest.raises(BuildFailure, match="RECORD"):
        retag(pack(tmp_path, ["t/big.bin"]), "manylinux_2_27_x86_64", tmp_path)


def test_the_disk_cache_loses_its_oldest_entries_and_no_other_file(tmp_path):
    names = ["notes.txt", "cas/aa/1", "ac/bb/2", "cas/cc/3"]
    for age, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (age, age))
    trim_disk_cache(tmp_path, 25)
    assert [name for name in names if not (tmp_path / name).exists()] == ["cas/aa/1"]
