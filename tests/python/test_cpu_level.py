"""The CPU level, on libraries that run one instruction as they load."""

import json
import shutil
import subprocess

import pytest

from tests.support.packages import write_files
from tfconform.platforms import Platform

CHECK = "python.cpu.level_is_stated"
pytestmark = [
    pytest.mark.rig,
    pytest.mark.skipif(
        Platform.host() != ("linux", "x86_64") or not (shutil.which("qemu-x86_64") and shutil.which("cc")),
        reason="needs qemu-x86_64 and a compiler on x86-64 Linux",
    ),
]


@pytest.mark.parametrize(
    ("instruction", "depends", "keys"),
    [
        ("nop", [], []),
        ("vpaddd %ymm0, %ymm0, %ymm0", [], ["AVX2"]),
        ("vpaddd %ymm0, %ymm0, %ymm0", ["_x86_64-microarch-level >=3"], []),
    ],
)
def test_a_level_is_a_finding_unless_stated(tmp_path, tfconform, instruction, depends, keys):
    record = {
        "name": "libtensorflow",
        "version": "2.18.0",
        "files": ["lib/libtensorflow.so"],
        "depends": depends,
    }
    source = f'__attribute__((constructor)) void start(void) {{ __asm__("{instruction}"); }}'
    write_files(tmp_path, {"conda-meta/tf.json": json.dumps(record), "lib/start.c": source})
    subprocess.run(["cc", "-shared", "-o", "libtensorflow.so", "start.c"], cwd=tmp_path / "lib", check=True)
    done = tfconform("check", tmp_path, "-k", CHECK)
    assert done.results[CHECK]["outcome"] == ("failed" if keys else "passed")
    assert [finding["key"] for finding in done.results[CHECK]["findings"]] == keys
