"""The source checks that need no Bazel."""

import shutil

import pytest

pytestmark = pytest.mark.rig

PYLINTRC = "[MESSAGES CONTROL]\ndisable=W,R,C,I,an-old-message\nenable=unused-import\n"
LINK = "https://www.tensorflow.org/code"


@pytest.fixture
def tree(workspace):
    workspace.write("tensorflow/tools/ci_build/pylintrc", PYLINTRC)
    workspace.write("tensorflow/old.py", "import sys\n")
    workspace.commit()
    return workspace


def add_to_index(tree, *names):
    """With no file on disk, as on a file system that cannot hold the name."""
    blob = tree.git("rev-parse", "HEAD:WORKSPACE")
    for name in names:
        tree.git(
            "-c", "core.protectNTFS=false", "update-index", "--add", "--cacheinfo", f"100644,{blob},{name}"
        )


def test_sound_changes_pass_and_the_tree_is_left_alone(tree, source_checks):
    tree.append("tensorflow/old.py", f"# {LINK}/tensorflow/c/ and {LINK}/tensorflow/c/c_api.cc.\n")
    tree.write("tensorflow/new/BUILD", 'filegroup(\r\n    name = "new",\r\n)\r\n')
    tree.write("third_party/vendored.txt", f"{LINK}/their/own.cc")
    before = {path: path.stat().st_mtime_ns for path in tree.path.rglob("*")}
    done = source_checks()
    assert done.status == 0, done.output
    assert list(done.outcomes.values())[:5] == ["passed"] * 5
    assert {path: path.stat().st_mtime_ns for path in tree.path.rglob("*")} == before


def test_each_fault_is_found(tree, source_checks):
    add_to_index(tree, "tensorflow/C/other.cc", "tensorflow/aux.h")
    tree.append("tensorflow/old.py", f"import os\n# {LINK}/tensorflow/gone.py\n")
    tree.write("tensorflow/my folder/BUILD", 'filegroup(name="untidy", srcs=[])\n')
    tree.write("-broken.BUILD", "filegroup(\n")
    done = source_checks()
    assert done.status == 1
    assert {check: sorted(found) for check, found in done.findings.items()} == {
        "code_links_resolve": ["tensorflow/gone.py"],
        "case_collisions": ["tensorflow/c"],
        "windows_can_check_out": ["tensorflow/aux.h"],
        "buildifier": ["-broken.BUILD", "tensorflow/my folder/BUILD"],
        "pylint": ["tensorflow/old.py"],
    }
    assert done.findings["pylint"]["tensorflow/old.py"] == "line 2: Unused import os (unused-import)"
    assert "tensorflow/old.py:3" in done.findings["code_links_resolve"]["tensorflow/gone.py"]
    assert "git mv" in (done.out / "index.html").read_text()
    assert "source.names.case_collisions" in (done.out / "junit.xml").read_text()


def test_changed_leaves_out_faults_from_before_the_base(tree, source_checks):
    tree.write("tensorflow/workspace", "")
    tree.write("workspace", "")
    base = tree.commit()
    tree.write("tensorflow/OLD.py", "")
    tree.commit()
    done = source_checks("--changed", "--base", base, "-k", "case")
    assert list(done.findings["case_collisions"]) == ["tensorflow/old.py"]


def test_a_tree_with_no_git_gets_the_checks_that_need_no_history(tree, source_checks):
    shutil.rmtree(tree.path / ".git")
    tree.write("tensorflow/what?.h", "")
    done = source_checks()
    assert list(done.findings) == ["windows_can_check_out"]
    assert done.outcomes["pylint"] == "skipped"


@pytest.mark.parametrize(
    ("folder", "arguments", "cause"),
    [
        ("third_party", (), "not a TensorFlow source tree"),
        (".", ("--base", "no-such-branch"), "no-such-branch is not a commit"),
        (".", ("-k", "source.style.pylnt"), "Did you mean 'source.style.pylint'?"),
        (".", ("--bazel", "no-such-bazel"), "no-such-bazel is not a program"),
    ],
)
def test_bad_input_is_refused(tree, source_checks, folder, arguments, cause):
    done = source_checks(*arguments, path=tree.path / folder)
    assert done.status == 2
    assert cause in done.output
