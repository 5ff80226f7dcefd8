"""The manual's commands run, page by page and in order, on small stand-ins for what they name.

A build is only planned, and a runner only audits: tests/build and tests/runners run those for real.
"""

import os
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from tests.docs.manual import PAGES, ROOT, commands
from tests.rig.building import workspace  # noqa: F401 - a fixture
from tests.support.index import serving
from tests.support.packages import ENTRY, make_wheel, write_files
from tests.support.suites import make_suite
from tfconform.platforms import Platform
from tfconform.results import Run
from tfconform.suite import PACKAGE
from tfconform.targets.pinned import PINNED_VERSION

pytestmark = pytest.mark.skipif(
    Platform.host() != Platform("linux", "x86_64") or not (shutil.which("cc") and shutil.which("npm")),
    reason="the examples are for x86-64 Linux, and need a C compiler and npm",
)

MODULES = {
    "audit/test_files.py": "def test_one(): pass",
    "python/test_install.py": "def test_one(): pass",
    "capi/test_library.py": "def test_loads(): pass",
    "capi/test_import.py": "def test_one(): pass",
    "capi/test_plugins.py": "def test_one(): pass",
    "capi/test_cluster.py": "def test_one(): pass",
    "capi/test_dlpack.py": "def test_export_refuses_other_dtypes(target): assert '21' not in target.version",
    "ops/test_values.py": "import pytest\n@pytest.mark.parametrize('_', ['CPU-convolution'])\n"
    "def test_eager(_): pass",
}
HEADER = {
    "tensorflow/include/tensorflow/c/c_api.h": "#define TF_CAPI_EXPORT",
    "tensorflow/include/LICENSE": "",
}
ADDED_FLAGS = {
    **dict.fromkeys(("build", "build-cpu", "build-cuda"), ("--dry-run",)),
    "source-checks": ("-k", "names"),
    "tests": ("--version",),
    "mutation": ("--help",),
    "bench": ("--help",),
}


@pytest.fixture
def stage(workspace, tmp_path, private_cache):  # noqa: F811
    """The environment in which the small workspace is `.` and `~/tensorflow`, and holds the files named."""
    source = b'const char* TF_Version(void) { return ""; }'
    subprocess.run(["cc", "-shared", "-o", tmp_path / "library", "-xc", "-"], input=source, check=True)
    library = (tmp_path / "library").read_bytes()
    with serving() as index:

        def publish(name, version, **tags):
            members = {**HEADER, ENTRY: library, f"{name}-{version}.dist-info/WHEEL": repr(tags)}
            index.add(wheel := make_wheel(tmp_path, members, name=name, version=version, **tags))
            return wheel

        for version in ("2.16.2", "2.19.1", "2.21.0"):
            publish("tensorflow_cpu", version)
        for platform in ("win_amd64", "manylinux_2_27_aarch64"):
            publish("tensorflow", PINNED_VERSION, platform=platform)
        for age in range(5):
            publish("tf_nightly", f"2.23.0.dev{datetime.now(timezone.utc) - timedelta(age):%Y%m%d}")
        mine = publish("tensorflow_cpu", PINNED_VERSION)
        for name in ("my.whl", "their.whl"):
            shutil.copy(mine, workspace.path / name)
        write_files(workspace.path, {"src/binding.c": "TF_Version();", "libmy_plugin.so": library})
        for name in ("old", "new", "cpu", "cuda", "windows"):
            target = {"name": name, "version": PINNED_VERSION, "platform": "any"}
            saved = Run(target, coverage={"functions": {"exported": ["TF_Version"]}})
            write_files(workspace.path, {f"{name}/results.json": saved.to_json()})
        site = workspace.path / ".venv/lib/python3.11/site-packages"
        write_files(site, {ENTRY: library, "tensorflow-2.21.0.dist-info/RECORD": f"{ENTRY},,"})
        write_files(workspace.path, {".venv/pyvenv.cfg": ""})
        variables = make_suite(tmp_path / "suite")
        write_files(tmp_path / "suite" / PACKAGE, MODULES)
        yield {**os.environ, **variables, **index.environment, "HOME": str(tmp_path), "TOKEN": "secret"}


def run(words, folder, environment):
    name = words[2] if words[0] == "nox" else words[1]
    words = [word.replace("~", environment["HOME"]) for word in words]
    if words[0] == "nox":
        words[1:1] = ["--noxfile", str(ROOT / "noxfile.py"), "--no-venv"]
        words += ["--"] * ("--" not in words)
    words += ADDED_FLAGS.get(name, ("--only", "audit") * ("--run-in" in words))
    path = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    return subprocess.run(
        [sys.executable, "-m", *words],
        cwd=folder,
        env={**environment, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands(page, stage, workspace):  # noqa: F811
    for words in commands(page):
        done = run(words, workspace.path, stage)
        shows_a_break = "diff" in words and "BREAKING" in done.stdout
        assert done.returncode == shows_a_break, (words, done.stdout)
