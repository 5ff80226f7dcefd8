"""The python group on small wheels, with an index on loopback."""

import os
import sys

import pytest

from tests.support.index import serving
from tests.support.packages import ENTRY, LIBRARY, make_wheel, make_zip, tar_bytes
from tfconform.platforms import Platform

PYTHON = f"cp3{sys.version_info.minor}"
VERSION = "3.0.0"  # no known defect concerns it alone
INIT = f'__version__ = "{VERSION}"\n'
NO_COMPUTING = "not (computation or dlpack or cpu or shutdown or neighbours)"


def dist_info(name, version, *lines, scripts=""):
    folder = f"{name}-{version}.dist-info"
    return {
        f"{folder}/METADATA": "\n".join(
            ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *lines]
        ),
        f"{folder}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
        f"{folder}/entry_points.txt": f"[console_scripts]\n{scripts}",
        f"{folder}/RECORD": "",
    }


@pytest.fixture
def index(tmp_path, private_cache):
    with serving() as served:
        served.credentials = "user:hunter2"

        class Handler(served.RequestHandlerClass):
            def do_HEAD(self):  # uv asks whether it may fetch a part of a wheel
                self.send_response(200)
                self.end_headers()

        served.RequestHandlerClass = Handler

        def publish(name, code="", version="1.0"):
            members = {f"{name}.py": code, **dist_info(name, version)}
            served.add(make_zip(tmp_path / f"{name}-{version}-py3-none-any.whl", members))

        served.publish = publish
        publish("numpy")
        yield served


@pytest.fixture
def check(tmp_path, tfconform, index):
    def run(keyword, files=None, *metadata, scripts="", flags=(), **tags):
        members = {
            "tensorflow/__init__.py": INIT,
            **dist_info("tensorflow_cpu", VERSION, *metadata, scripts=scripts),
            **(files or {}),
        }
        members = {name: content for name, content in members.items() if content is not None}
        wheel = make_wheel(tmp_path, members, version=VERSION, **{"python": PYTHON, **tags})
        arguments = ("--only", "python", "--thorough", "-k", keyword, *flags)
        done = tfconform("check", wheel, *arguments, env={**index.environment, "PIP_RETRIES": "0"})
        assert "hunter2" not in done.output + (done.out / "results.json").read_text()
        return done

    return run


def findings(done, check_id):
    return {each["key"]: each["message"] for each in done.results[check_id]["findings"]}


def test_a_sound_wheel_passes_and_then_passes_with_the_index_out_of_reach(check, index, private_cache):
    index.publish("helper")
    files = {
        "tensorflow/__init__.py": f"import helper\n{INIT}",
        "tensorflow/_api/v2/io/__init__.py": "",
        "tensorflow/io/__init__.py": "",
        "tensorflow/python/not_a_module.so": LIBRARY,
        "tensorflow/python/_cffi_backend.so": LIBRARY,
        "tensorflow/tool.py": "import argparse\ndef main(): argparse.ArgumentParser().parse_args()",
    }
    metadata = ("Requires-Dist: helper", "Provides-Extra: more", 'Requires-Dist: numpy; extra == "more"')
    done = check(NO_COMPUTING, files, *metadata, scripts="tool = tensorflow.tool:main")
    assert {result["outcome"] for result in done.results.values()} <= {"passed", "fixed"}, done.output

    index.shutdown()
    index.server_close()
    for stamp in private_cache.glob("downloads/tools/uv/asked/*"):
        os.utime(stamp, (0, 0))
    assert check("python.import.succeeds", files, *metadata).status == 0


def test_each_fault_of_a_wheel_that_imports_is_named(check):
    logged = (
        "E0000 00:00:1.5   77 cuda_dnn.cc:8579] Unable to register\\nI0000 00:00:1.5   77 port.cc:1] Fine"
    )
    files = {
        "tensorflow/__init__.py": f'__version__ = "2.6.0"\nprint("{logged}")',
        "tensorflow/_api/v2/io/__init__.py": "",
        "tensorflow/_api/v2/io/gfile/__init__.py": "",
        "tensorflow/python/_damaged.so": LIBRARY[:100],
        "tensorflow/tools.py": "from os import abort as aborts\ndef needs(argv): 0\ndef quits(): return 3",
    }
    scripts = "\n".join(f"{name} = tensorflow.tools:{name}" for name in ("aborts", "needs", "quits"))
    done = check(
        NO_COMPUTING,
        files,
        "Provides-Extra: and-cuda",
        'Requires-Dist: numpy==9; extra == "and-cuda"',
        scripts=scripts,
    )
    assert done.status == 1
    assert list(findings(done, "python.import.logs_no_errors")) == ["cuda_dnn.cc"]
    assert "2.6.0" in findings(done, "python.import.version")["__version__"]
    assert "numpy==9" in findings(done, "python.install.extras_resolve")["and-cuda"]
    assert list(findings(done, "python.modules.public_packages_import")) == ["tensorflow.io"]
    assert list(findings(done, "python.modules.native_modules_import")) == ["tensorflow.python._damaged"]
    started = findings(done, "python.scripts.start")
    assert done.results["python.scripts.start"]["outcome"] == "crashed"
    assert "SIGABRT" in started["aborts"]
    assert "TypeError" in started["needs"]
    assert "exits with 3" in started["quits"]


@pytest.mark.parametrize(
    ("code", "outcome", "evidence"),
    [
        ("import undeclared", "failed", "No module named 'undeclared'\n(at tensorflow/__init__.py:1)"),
        (None, "failed", "needs an __init__.py"),
        ("import os; os.write(2, b'last words'); os.abort()", "crashed", "SIGABRT\nlast words"),
        ("import time; time.sleep(600)", "timeout", "no answer"),
    ],
)
def test_a_failed_import_is_the_only_finding(check, code, outcome, evidence):
    files = {"tensorflow/__init__.py": code, "tensorflow/other.py": ""}
    done = check("import or computation", files, flags=("--timeout", "1") * (outcome == "timeout"))
    failed = {name: each["outcome"] for name, each in done.results.items() if each["outcome"] != "skipped"}
    assert failed == {"python.import.succeeds": outcome}
    assert evidence in findings(done, "python.import.succeeds")["tensorflow"]


@pytest.mark.parametrize(
    ("requirement", "statement", "key", "later_check"),
    [
        ("numpy", "pass", "newest NumPy", "passed"),
        ("numpy", "import undeclared", "tensorflow", "skipped"),
        ("numpy>=2.6", "pass", "tensorflow", "skipped"),
    ],
)
def test_a_fault_with_the_newest_numpy_hides_no_other(check, index, requirement, statement, key, later_check):
    index.publish("numpy", "raise AttributeError('too new')", "2.6.0")
    files = {"tensorflow/__init__.py": f"import numpy\n{statement}\n{INIT}"}
    done = check("succeeds or python.import.version", files, f"Requires-Dist: {requirement}")
    assert done.status == 1
    assert list(findings(done, "python.import.succeeds")) == [key]
    assert done.results["python.import.version"]["outcome"] == later_check


def test_a_fork_may_number_itself(check):
    files = {"tensorflow/__init__.py": '__version__ = "2.22.1"'}
    assert check("python.import.version", files, flags=("--upstream-version", "2.22.1")).status == 0
    assert check("python.import.version", files, flags=("--upstream-version", "2.21.0")).status == 1


def test_a_crash_beside_a_neighbour_names_the_order(check, index):
    index.publish("triton", "import os, sys\nif 'tensorflow' in sys.modules: os.abort()")
    index.publish("pyarrow")
    done = check("neighbours")
    assert list(findings(done, "python.neighbours.imports_beside[triton]")) == ["tensorflow then triton"]
    assert done.results["python.neighbours.imports_beside[pyarrow]"]["outcome"] == "passed"


@pytest.mark.parametrize(
    ("line", "files", "key"),
    [
        ("Requires-Dist: numpy>=9", {}, "requirements"),
        ("Requires-Python: <3", {}, "Requires-Python"),
        ("", {f"tensorflow_cpu-{VERSION}.dist-info/WHEEL": None}, "wheel"),
    ],
)
def test_a_wheel_that_does_not_install_is_one_finding(check, line, files, key):
    done = check("python.install.wheel or succeeds", files, line)
    assert list(findings(done, "python.install.wheel")) == [key]
    assert done.results["python.import.succeeds"]["outcome"] == "skipped"


@pytest.mark.parametrize("fault", ["unreachable", "wrong password", "empty"])
def test_a_fault_of_the_index_is_not_a_finding(check, index, fault, monkeypatch):
    if fault == "unreachable":
        index.shutdown()
        index.server_close()
    elif fault == "wrong password":
        monkeypatch.setattr(type(index), "url", index.url)
        index.credentials = "user:other"
    else:
        index.listed_hashes.clear()
    done = check("python.install.wheel", {}, "Requires-Dist: numpy")
    assert done.status == 2
    assert "pip config list" in done.output


@pytest.mark.parametrize(
    ("tags", "next_step"),
    [
        ({"python": "cp399"}, "uv python install 3.99"),
        (
            {
                "platform": Platform.host()
                .tag.replace("linux", "manylinux_2_99")
                .replace("macosx", "macosx_99_0")
            },
            "newer system",
        ),
    ],
)
def test_a_wheel_that_this_machine_cannot_install_is_not_run(check, tags, next_step):
    done = check("python.install.wheel", **tags)
    assert done.status == 2
    assert next_step in done.output


def test_a_target_with_no_python_package_skips(tmp_path, tfconform, private_cache):
    archive = tmp_path / "libtensorflow.tar.gz"
    archive.write_bytes(tar_bytes({ENTRY: LIBRARY}))
    done = tfconform("check", archive, "--only", "python")
    assert {result["outcome"] for result in done.results.values()} == {"skipped"}
