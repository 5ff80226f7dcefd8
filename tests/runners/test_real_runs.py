"""Published wheels under each runner."""

import shutil
import subprocess

import psutil
import pytest

from tests.audit import made
from tests.support.packages import make_zip
from tests.support.suites import make_suite
from tfconform import cache
from tfconform.runners.exits import MISSING_IN_WINE

pytestmark = [pytest.mark.real, pytest.mark.rig]
RUNNERS = ["wine", "qemu", "docker"]

PLANTED = """
    def test_crash(loaded_api): loaded_api.TF_GetCode(None)
    def test_after(loaded_api): assert loaded_api.version.startswith("2.")
    def test_temporary_files(scratch): assert os.path.samefile(__import__("tempfile").gettempdir(), scratch)
    @pytest.mark.timeout_factor(0.01)
    def test_hang(): time.sleep(600)
"""


def left_over(runner):
    if runner == "docker":
        listing = ["docker", "ps", "--all", "--quiet", "--filter", "label=tfconform"]
        return subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split()
    ours = str(cache.root() / "runners")
    return [
        process.info
        for process in psutil.process_iter(["cmdline", "environ"])
        if ours in f"{process.info['cmdline']} {(process.info['environ'] or {}).get('WINEPREFIX')}"
    ]


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_slice_of_the_real_suite_passes(tfconform, run_in, runner):
    done = tfconform("check", *run_in(runner), "-k", "capi.library.loads")
    assert done.status == 0, done.output
    assert runner in done.run["host"]["ran_in"].lower()
    assert left_over(runner) == []


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_crash_and_a_hang_are_one_result_each(tfconform, run_in, runner, tmp_path):
    done = tfconform("check", *run_in(runner), env=make_suite(tmp_path / "suite", capi=PLANTED))
    outcomes = [result["outcome"] for result in done.results.values()]
    assert outcomes == ["crashed", "passed", "passed", "timeout"], done.output
    assert "SIGSEGV" in done.results["capi.made.crash"]["message"]
    assert "TF_GetCode" in done.results["capi.made.crash"]["message"]
    assert left_over(runner) == []


def test_a_stub_of_wine_is_not_blamed_on_the_wheel(tfconform, run_in, tmp_path):
    _, _, platform, *flags = run_in("wine")
    as_a_stub_ends = f"import ctypes; ctypes.windll.kernel32.ExitProcess({MISSING_IN_WINE})"
    members = {"tensorflow/__init__.py": as_a_stub_ends, made.DLL: made.dll()}
    wheel = make_zip(tmp_path / f"tensorflow-2.21.0-cp311-cp311-{platform}.whl", members)
    done = tfconform("check", wheel, *flags, "-k", "python.import.succeeds")
    result = done.results["python.import.succeeds"]
    assert result["outcome"] == "not-run", done.output
    assert "A fault of the emulator" in result["message"]


WRITER = r"""
#include <stdio.h>
#include <stdlib.h>
const char* TF_Version(void) { return "2.21.0"; }
__attribute__((constructor)) static void write_everywhere(void) {
  const char* folders[] = {HERE, getenv("PYTHONPATH"), "/tmp", "/var/tmp", "/dev/shm", "/", getenv("TMPDIR")};
  for (unsigned i = 0; i < sizeof folders / sizeof *folders; i++) {
    char path[4096];
    int length = 0;
    while (folders[i][length] && folders[i][length] != ':') length++;
    snprintf(path, sizeof path, "%.*s/planted", length, folders[i]);
    if (fopen(path, "w")) fprintf(stderr, "wrote %s\n", path);
  }
}
"""
CONFINED = """
    def test_wrote_only_to_scratch(load_log, scratch): assert load_log == f"wrote {scratch}/planted"
    def test_library_is_read_only(library): assert not os.access(library.path, os.W_OK)
    def test_no_network(): assert os.listdir("/sys/class/net") == ["lo"]
    def test_not_root(): assert os.getuid() != 0
    def test_no_secrets(): assert "DEPLOY_TOKEN" not in os.environ
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_docker_confines_a_library(tfconform, run_in, tmp_path):
    _, *flags = run_in("docker")
    folder = tmp_path / "a, b"
    folder.mkdir()
    library = folder / "libwriter.so"
    compile_it = ["cc", "-shared", "-fPIC", f'-DHERE="{folder}"', "-o", library, "-xc", "-"]
    subprocess.run(compile_it, input=WRITER, text=True, check=True)
    for path in (folder, library):
        path.chmod(0o777)
    env = {**make_suite(tmp_path / "suite", capi=CONFINED), "DEPLOY_TOKEN": "secret"}
    done = tfconform("check", library, *flags, env=env)
    assert (done.status, len(done.results)) == (0, 5), done.output
    assert list(folder.iterdir()) == [library]
