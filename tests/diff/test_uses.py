"""`--uses`, and the command around the diff."""

import json
import shutil
import subprocess

import pytest

from tests.support.packages import make_wheel, write_files
from tests.support.suites import make_suite
from tests.views.runs import failed, known, make_run, passed, save
from tfconform.diff import compare
from tfconform.diff.uses import narrow, read_mentions
from tfconform.errors import UserError
from tfconform.files import CHUNK_BYTES

OP = {"inputs": [], "outputs": [], "attrs": {}}
KEPT = ["TF_Version", "TF_GetCode", "TFE_HandleToDLPack"]
DECLARED = {"TF_GetCode": {"signature": "TF_Code (void)", "header": "c_api.h"}}
OLD = make_run(
    passed("capi.dlpack.export"),
    passed("audit.headers.valid_c"),
    exported=[*KEPT, "TF_AssignVariable", "TF_Log"],
    ops={"Abs": OP, "Exp": OP},
    declarations=DECLARED,
    enums={"TF_Code": {"TF_OK": 0}},
    glibc={"GLIBC": "2.17"},
)
NEW = make_run(
    known("capi.dlpack.export", "string"),
    failed("audit.headers.valid_c", "ops.h", defect="abort"),
    exported=KEPT,
    ops={},
    declarations=DECLARED,
    enums={"TF_Code": {"TF_OK": 1}},
    glibc={"GLIBC": "2.27"},
)


def breaks(path, old=OLD, new=NEW):
    diff = compare(old, new)
    narrow(diff, read_mentions(path), old, new)
    return {change.subject for change in diff.breaking}


@pytest.mark.parametrize(
    "content",
    [
        b"TF_AssignVariable\nAbs\n",
        b"\xef\xbb\xbf# TF_Log is gone\r\n\r\n tf_assignvariable(), ABS\r\nTF_Typo",
    ],
)
def test_a_list_as_people_type_it(tmp_path, content):
    assert breaks(write_files(tmp_path, {"uses.txt": content}) / "uses.txt") == {"TF_AssignVariable", "Abs"}


@pytest.mark.parametrize(
    ("names", "expected"),
    [("TF_Version", set()), ("TF_GetCode", {"TF_OK"}), ("TFE_HandleToDLPack", {"string"})],
)
def test_a_function_brings_its_types_and_its_findings(tmp_path, names, expected):
    assert breaks(write_files(tmp_path, {"uses": names}) / "uses") == expected


def test_a_new_fault_that_names_nothing_is_kept(tmp_path):
    old, new = (
        make_run(result, exported=KEPT) for result in (passed("capi.a.b"), failed("capi.a.b", "load"))
    )
    assert breaks(write_files(tmp_path, {"uses": "TF_Version"}) / "uses", old, new) == {"load"}


def test_source_counts_but_not_a_copy_of_tensorflow(tmp_path):
    files = {
        "src/plugin.go": 'C.TF_AssignVariable(); op("Abs"); Exp(x)',
        "vendor/logging.h": "TF_CAPI_EXPORT extern void TF_Log();",
        "vendor/libtensorflow.so.2": b"\0TF_Log\0",
        ".git/old": "TF_Log",
    }
    assert breaks(write_files(tmp_path, files)) == {"TF_AssignVariable", "Abs"}


def test_a_name_on_the_edge_of_a_chunk_is_found(tmp_path):
    write_files(tmp_path, {"plugin.so": bytes(CHUNK_BYTES - 5) + b"TF_AssignVariable\0"})
    assert breaks(tmp_path / "plugin.so") == {"TF_AssignVariable"}


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_a_compiled_plugin(tmp_path):
    source = """
        extern "C" void TF_AssignVariable(const char*);
        namespace tensorflow { void TFE_HandleToDLPack(int*); }
        void run() { TF_AssignVariable("Abs"); tensorflow::TFE_HandleToDLPack(0); }
    """
    write_files(tmp_path, {"plugin.cc": source})
    subprocess.run(["c++", "-shared", "-fPIC", "-O2", "plugin.cc", "-o", "plugin"], cwd=tmp_path, check=True)
    assert breaks(tmp_path / "plugin") == {"TF_AssignVariable", "Abs", "string"}


@pytest.mark.parametrize("content", ["", "printf\nTF_Typo"])
def test_finding_no_use_is_an_error(tmp_path, content):
    with pytest.raises(UserError, match="names no TensorFlow function or op"):
        breaks(write_files(tmp_path, {"uses.txt": content}) / "uses.txt")


def test_the_command_on_saved_results(tfconform, tmp_path):
    save(OLD, tmp_path / "old"), save(NEW, tmp_path / "new")
    done = tfconform("diff", "old", "new/results.json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.status == 1 and "BREAKING" in done.output and "TF_AssignVariable" in done.output
    assert "numpy" not in done.output and "tfconform.binding" not in done.output
    assert json.loads((done.out / "diff.json").read_text())["verdict"] == "breaking"
    assert sorted(path.name for path in done.out.iterdir()) == ["diff.json", "index.html"]

    write_files(tmp_path, {"uses.txt": "TF_Version"})
    done = tfconform("diff", "old", "new", "--uses", "uses.txt")
    assert done.status == 0 and "uses 1 function and 0 ops" in done.output


def test_the_command_on_targets_keeps_their_reports(tfconform, tmp_path, private_cache):
    env = make_suite(tmp_path / "suite", audit="def test_fault(files): assert 'fault' not in files.by_name")
    old, new = make_wheel(tmp_path), make_wheel(tmp_path, {"fault": ""}, version="2.22.0")
    done = tfconform("diff", old, new, "--out", "diff", env=env)
    assert done.status == 1 and "audit.made.fault" in done.output
    same = tfconform("diff", "diff/new", new, env=env)
    assert same.status == 0 and "SAME" in same.output and "no changes" in same.output
