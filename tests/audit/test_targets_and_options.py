import json

import pytest

from tests.audit.made import CC, FRAMEWORK, INFO, VERSION, archive, cc, cuda, framework, linux
from tests.support.binaries import elf
from tests.support.packages import write_files
from tfconform.targets.opening import open_target
from tfconform_checks import release_lines
from tfconform_checks.audit.reporting import stable

NEEDED = "linking.needed_libraries_are_found"


def conda_files():
    files = {name: data for name, data in archive().contents.items() if name.startswith("include/")}
    entry = cc(soname="libtensorflow.so.2", needed=["libprotobuf.so.31"])
    return {**files, "lib/libtensorflow.so.2": entry, "lib/libtensorflow_framework.so.2": framework()}


def test_size_limit(audit):
    assert audit(linux(), "size_limit", size_limit_mb=1).findings == {}
    assert CC in audit(linux(), "size_limit", size_limit_mb=0.001).findings["files.size_limit", "size"]


def test_external_libraries(audit):
    package = linux().put({CC: cc(needed=["libamdhip64.so.6", "libother.so"])})
    assert list(audit(package, external_libraries=("libamd*",)).findings) == [(NEEDED, "libother.so")]


@pytest.mark.parametrize(
    ("package", "asked", "keys"),
    [
        (cuda(), ("sm_80", "compute_90"), []),
        (cuda(), ("8.0", "9.0"), []),
        (cuda(), ("sm_80", "compute_90", "sm_120"), ["sm_120"]),
        (linux(), ("sm_80",), ["sm_80"]),
    ],
)
def test_architectures_that_the_build_asked_for(audit, package, asked, keys):
    assert [key for _, key in audit(package, "gpu_architectures", cuda_architectures=asked).findings] == keys


def test_facts_and_inventory(audit):
    record = audit(cuda()).record
    assert record.facts["Oldest tag that fits"] == "manylinux_2_27_x86_64"
    assert record.parts["gpu_architectures"] == ["sm_80", "sm_90", "compute_90"]
    assert record.parts["glibc"] == {"GLIBC": "2.27"}
    assert record.parts["needed"] == ["libc.so.6"]
    assert record.parts["requirements"]["tb-nightly"] == "<3,>=2"
    assert record.parts["exports"] == sorted(record.parts["declarations"])
    assert record.parts["declarations"]["TF_Version"]["signature"] == "const char* (void)"
    assert record.parts["enums"] == {"TF_DataType": {"TF_FLOAT": 1, "TF_DOUBLE": 2}}
    assert record.parts["structs"]["TF_Buffer"] == [["data", "const void*"], ["length", "size_t"]]
    json.dumps([record.facts, record.parts])


def test_installed_wheel(audit, tmp_path):
    package = linux().recorded()
    package.members[f"{INFO}RECORD"] += "../../../bin/tool,sha256=x,1\ntensorflow/__pycache__/a.pyc,,\n"
    write_files(tmp_path / "venv", {"pyvenv.cfg": ""})
    site = write_files(tmp_path / "venv/lib/python3.11/site-packages", package.contents)
    assert audit(tmp_path / "venv").findings == {}
    (site / "tensorflow/tool.py").write_text("def main(): changed")
    assert list(audit(tmp_path / "venv").findings) == [("files.record_hashes", "tensorflow/tool.py")]


def test_conda_prefix_is_judged_by_its_own_files_and_promises(audit, tmp_path):
    def prefix(glibc):
        record = {
            "name": "libtensorflow",
            "version": VERSION,
            "files": list(conda_files()),
            "depends": [glibc],
        }
        others = {"conda-meta/tf.json": json.dumps(record), "lib/libprotobuf.so.31": elf(stack="RWE")}
        return write_files(tmp_path / "prefix", conda_files() | others)

    assert audit(prefix("__glibc >=2.28,<3")).findings == {}
    assert list(audit(prefix("__glibc >=2.17,<3")).findings) == [
        ("binaries.symbol_versions_fit_tag", "GLIBC")
    ]


def test_conda_package_may_leave_libraries_to_its_dependencies(audit):
    package = archive().named("libtensorflow.tar.bz2")
    package.members, package.links = conda_files() | {"lib/libtensorflow_framework.so.2": None}, {}
    results = audit(package)
    assert results.findings == {}
    assert "not a wheel" in results.skipped["files.record_hashes"]


def test_single_library_finds_its_neighbours(audit, tmp_path):
    write_files(tmp_path, linux().put({CC: cc(runpath=str(tmp_path / "tensorflow"))}).contents)
    assert audit(tmp_path / CC).findings == {}
    (tmp_path / FRAMEWORK).unlink()
    assert list(audit(tmp_path / CC).findings) == [(NEEDED, "libtensorflow_framework.so.2")]


def test_library_with_no_headers_is_held_to_its_release_line(audit, tmp_path):
    path = (
        write_files(tmp_path, {"libtensorflow.so": elf(["TF_Version"], returns="2.21.0")})
        / "libtensorflow.so"
    )
    with open_target(str(path)) as (target, _, _):
        functions = release_lines.expected_functions(target)
    path.write_bytes(elf(sorted(functions - {"TF_NewTensor"}), returns="2.21.0"))
    assert list(audit(path).findings) == [("headers.declared_functions_are_exported", "TF_NewTensor")]


@pytest.mark.parametrize(
    ("path", "key"),
    [
        ("lib/libtensorflow.so.2.19.1", "lib/libtensorflow.so.2"),
        ("lib/libtensorflow.2.19.1.dylib", "lib/libtensorflow.2.dylib"),
        ("a/m.cpython-311-x86_64-linux-gnu.so", "a/m.so"),
        ("a/m.cp312-win_amd64.pyd", "a/m.pyd"),
        ("tensorflow-2.21.0.dist-info/METADATA", ".dist-info/METADATA"),
    ],
)
def test_keys_do_not_vary_with_versions(path, key):
    assert stable(path) == key
