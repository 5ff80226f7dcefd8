"""Whatever a check or its target does, it is one result, and the run goes on."""

import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.packages import ENTRY, LIBRARY, make_wheel, write_files
from tfconform.suite import PACKAGE
from tfconform.supervisor.pool import MAX_TIMEOUTS

EVERY_ENDING = """
    def test_passes(): pass
    def test_asserts(): assert 1 + 1 == 3
    def test_raises(): raise KeyError("lost")
    def test_skips(): pytest.skip("does not apply")
    def test_cannot_run(): cannot_run("no compiler")
    def test_disk_full(): Path("/dev/full").write_text("x")
    def test_segfault(): ctypes.string_at(0)
    def test_exits(): os._exit(0)
    def test_hangs(): time.sleep(600)
    def test_eats_memory():
        eaten = b"x" * (600 << 20)
        time.sleep(600)
    test_eats_memory = pytest.mark.timeout_factor(60)(test_eats_memory)
    def test_floods_and_aborts(findings):
        findings.add("before", "found before the crash")
        for _ in range(50): os.write(1, b'{"event": "done"}\\n' * 60_000)
        os.write(2, b"last words\\n")
        os.abort()
    test_floods_and_aborts = pytest.mark.timeout_factor(60)(test_floods_and_aborts)
    def test_killed_parent(): os.kill(os.getppid(), signal.SIGKILL); time.sleep(600)
    def test_killed_once():
        if not (mark := Path(os.environ["KILLED"])).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
    def test_after(): pass
"""


@pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and signals")
def test_every_ending(check, tmp_path):
    variables = {"KILLED": str(tmp_path / "killed")}
    done = check("--timeout", "2", "--memory-limit-mb", "400", capi=EVERY_ENDING, env=variables)
    results = {name.removeprefix("capi.made."): result for name, result in done.results.items()}
    assert {name: result["outcome"] for name, result in results.items()} == {
        **dict.fromkeys(["passes", "killed_once", "after"], "passed"),
        **dict.fromkeys(["asserts", "raises"], "failed"),
        **dict.fromkeys(["cannot_run", "disk_full"], "not-run"),
        **dict.fromkeys(
            ["segfault", "exits", "eats_memory", "floods_and_aborts", "killed_parent"], "crashed"
        ),
        "skips": "skipped",
        "hangs": "timeout",
    }
    assert done.status == 1
    assert "assert (1 + 1) == 3" in results["asserts"]["message"]
    assert "SIGSEGV" in results["segfault"]["message"]
    assert "over 400 MB" in results["eats_memory"]["message"]
    flooded = results["floods_and_aborts"]
    assert flooded["stderr"].endswith("last words") and len(flooded["stderr"]) < 20_000
    assert [finding["key"] for finding in flooded["findings"]] == ["process", "before"]


SWEEP = """
    def test_sweep(findings):
        for case in findings.sweep(range(6), detail=lambda n: f"size {n}"):
            with case as n:
                if n in (1, 4): os.abort()
                if n == 2: pytest.skip("not this one")
                assert n != 5
    def test_sweep_of_skips(findings):
        for case in findings.sweep("ab"):
            with case: pytest.skip("none applies")
    def test_slow_but_moving(findings):
        for case in findings.sweep(range(12)):
            with case: time.sleep(0.25)
"""
WITHOUT_FORK = "import tfconform.worker.server as server; server.CAN_FORK = False"


@pytest.mark.parametrize("can_fork", [True, False])
def test_a_crash_in_a_sweep_hides_no_other_case(check, tmp_path, can_fork):
    if not can_fork:
        write_files(tmp_path / "suite", {"sitecustomize.py": WITHOUT_FORK})
    results = check("--timeout", "2", capi=SWEEP, ops="def test_in_another_module(): pass").results
    assert results["ops.made.in_another_module"]["outcome"] == "passed"
    findings = {
        each["key"]: (each["outcome"], each["message"]) for each in results["capi.made.sweep"]["findings"]
    }
    assert findings.keys() == {"1", "4", "5"}
    assert findings["4"] == ("crashed", "size 4: SIGABRT")
    assert findings["5"][0] == "failed"
    assert results["capi.made.sweep_of_skips"]["outcome"] == "skipped"
    assert results["capi.made.slow_but_moving"]["outcome"] == "passed"


def test_a_worker_that_cannot_fork_shares_a_folders_fixtures_among_its_modules(check, tmp_path):
    folder = {
        "conftest.py": "import pytest\n@pytest.fixture(scope='session')\ndef seen(): return []",
        "test_one.py": "def test_crashes(): __import__('os').abort()\ndef test_first(seen): seen.append(1)",
        "test_two.py": "def test_second(seen): assert seen == [1]",
    }
    write_files(tmp_path / "suite" / PACKAGE / "python", folder)
    write_files(tmp_path / "suite", {"sitecustomize.py": WITHOUT_FORK})
    assert [result["outcome"] for result in check().results.values()] == ["crashed", "passed", "passed"]


def test_lanes_and_isolation(check):
    done = check(
        "--jobs",
        "1",
        env={"TF_ENABLE_ONEDNN_OPTS": "7"},
        capi="""
        seen = []
        def test_default(): seen.append(1); assert os.environ["TF_ENABLE_ONEDNN_OPTS"] == "0"
        def test_shares_its_process(): assert seen
        @pytest.mark.isolated
        def test_isolated(): assert not seen; seen.append(2)
        def test_after_isolated(): assert not seen
        @pytest.mark.environment(TF_ENABLE_ONEDNN_OPTS="1")
        def test_other_lane(): assert os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
        """,
    )
    assert (done.status, len(done.results)) == (0, 5), done.output


def test_a_library_that_does_not_load_is_one_failure(check, tmp_path):
    broken = make_wheel(tmp_path / "broken", {ENTRY: LIBRARY[:80]})
    done = check(
        target=broken,
        audit="def test_files(): pass",
        capi="@pytest.mark.reports_load\ndef test_loads(): pass\ndef test_other(): pass",
    )
    assert [result["outcome"] for result in done.results.values()] == ["passed", "failed", "not-run"]


def test_a_target_for_another_platform_gets_its_audit_and_a_hint(check, tmp_path):
    windows = make_wheel(tmp_path / "windows", {ENTRY: "stub"}, platform="win_amd64")
    done = check(
        target=windows, audit="def test_files(): pass", capi="def test_a(): pass\ndef test_b(): pass"
    )
    assert [result["outcome"] for result in done.results.values()] == ["passed", "not-run", "not-run"]
    assert done.status == 2
    assert done.output.count("--only audit") == 1 and "--run-in wine" in done.output


def test_a_blocked_check_passes_nothing_when_run_alone(check):
    suite = """
        def test_exports(findings): findings.add("TF_Gone", "not exported")
        def test_needs_it(): blocked_by("capi.made.exports", "TF_Gone is absent")
    """
    assert check(capi=suite).results["capi.made.needs_it"]["outcome"] == "skipped"
    assert check("-k", "needs_it", capi=suite).status == 2


def test_endless_hangs_are_given_up(check):
    done = check(
        "--timeout", "0.3", capi="@pytest.mark.parametrize('n', range(12))\ndef test_a(n): time.sleep(600)"
    )
    outcomes = [result["outcome"] for result in done.results.values()]
    assert outcomes == ["timeout"] * MAX_TIMEOUTS + ["not-run"] * (12 - MAX_TIMEOUTS)


def test_the_rerun_command_runs_just_that_check(check):
    suite = "@pytest.mark.parametrize('n', ['a b', 'c'])\ndef test_x(n): assert 0\ndef test_x_too(): pass"
    _, _, target, *arguments = shlex.split(check(capi=suite).results["capi.made.x[a b]"]["rerun"])
    assert list(check(*arguments, target=target, capi=suite).results) == ["capi.made.x[a b]"]


def test_selection(check):
    suite = {
        "audit": "def test_case(): pass",
        "capi": "def test_dlpack(): pass\n@pytest.mark.thorough\ndef test_soak(): pass",
    }
    assert list(check("--only", "AUDIT", **suite).results) == ["audit.made.case"]
    assert list(check("--thorough", "-k", "capi and not dlpack", **suite).results) == ["capi.made.soak"]
    for arguments, cause in [
        (["-k", "soak"], "Add --thorough"),
        (["-k", "nothing"], "No check"),
        (["-k", "a and"], "Wrong expression"),
        (["--only", "cap"], "Did you mean 'capi'"),
    ]:
        done = check(*arguments, **suite)
        assert (done.status, cause in done.output) == (2, True), done.output


def test_shards_share_out_every_check_once(check):
    suite = {
        "audit": "def test_a(): pass",
        "ops": "@pytest.mark.parametrize('n', range(5))\ndef test_b(n): pass",
    }
    shards = [list(check("--shard", f"{n}/2", "--shuffle", n, **suite).results) for n in (1, 2)]
    assert all(shards)
    assert sorted(shards[0] + shards[1]) == ["audit.made.a", *(f"ops.made.b[{n}]" for n in range(5))]


def test_the_users_pytest_set_up_is_ignored(check, tmp_path):
    write_files(tmp_path, {"conftest.py": "raise SystemExit", "pytest.ini": "[pytest]\naddopts = --nonsense"})
    env = {"PYTEST_ADDOPTS": "-k nothing", "PYTEST_PLUGINS": "absent", "PYTHONOPTIMIZE": "1"}
    done = check(env=env, audit="def test_a(): assert False")
    assert done.results["audit.made.a"]["outcome"] == "failed"
    assert sorted(path.name for path in done.out.iterdir()) == ["index.html", "junit.xml", "results.json"]


def test_records_reach_the_results(check):
    run = check(
        ops="""
        @pytest.mark.upstream("c_api_test.Version")
        def test_a(record): record.cover("ops.values", ["Abs"]); record.inventory("table", {"Abs": 1})
        def test_b(record): record.inventory("table", {"Neg": 2}); record.fact("glibc", "2.27")
        @pytest.mark.upstream("c_api_test.Status")
        def test_c(): pytest.skip("so it covers nothing")
        """
    ).run
    assert (run["coverage"]["ops"]["values"], run["coverage"]["upstream"]) == (
        ["Abs"],
        ["c_api_test.Version"],
    )
    assert (run["inventory"], run["facts"]) == ({"table": {"Abs": 1, "Neg": 2}}, {"glibc": "2.27"})


THREADED = """
#include <pthread.h>
#include <unistd.h>
static void* idle(void* unused) { for (;;) pause(); }
const char* TF_Version(void) { return "2.21.0"; }
__attribute__((constructor)) static void start(void) { pthread_t id; pthread_create(&id, 0, idle, 0); }
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs fork and a C compiler")
def test_a_library_that_starts_a_thread_as_it_loads_keeps_it(check, tmp_path):
    library = tmp_path / "libthreaded.so"
    compile_it = ["cc", "-shared", "-fPIC", "-pthread", "-o", library, "-xc", "-"]
    subprocess.run(compile_it, input=THREADED, text=True, check=True)
    done = check(
        target=library,
        capi="""
        def test_before(): assert len(os.listdir("/proc/self/task")) == 2
        def test_crash(): os.abort()
        def test_after(): test_before()
        @pytest.mark.isolated
        def test_isolated(): test_before()
        """,
    )
    assert [result["outcome"] for result in done.results.values()].count("passed") == 3, done.output
