"""A run that is stopped, or that meets another, loses nothing and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.suites import make_suite
from tfconform.results import Outcome, load_run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sends signals")

HANGS = """
    def test_first(): pass
    def test_hangs():
        Path(os.environ["STARTED"]).touch()
        time.sleep(600)
    def test_never(): pass
"""


def stop_while_it_hangs(tmp_path, wheel, how):
    """Returns the exit status, and the workers that outlived the supervisor."""
    env = {**os.environ, **make_suite(tmp_path / "hanging", capi=HANGS), "STARTED": str(tmp_path / "started")}
    command = [sys.executable, "-m", "tfconform", "check", wheel, "--timeout", "600"]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as supervisor:
        while not (tmp_path / "started").exists():
            assert supervisor.poll() is None
            time.sleep(0.05)
        time.sleep(0.5)
        workers = psutil.Process(supervisor.pid).children(recursive=True)
        supervisor.send_signal(how)
    assert workers
    deadline = time.monotonic() + 20
    while (left := list(filter(is_working, workers))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return supervisor.returncode, left


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_report_marked_incomplete(tmp_path, wheel, how):
    assert stop_while_it_hangs(tmp_path, wheel, how) == (130, [])
    run = load_run(tmp_path / "tfconform-out")
    assert not run.complete
    assert [result.outcome for result in run.results] == [Outcome.PASSED, Outcome.NOT_RUN, Outcome.NOT_RUN]


def test_a_killed_supervisor_leaves_the_last_report_and_no_process(check, tmp_path, wheel, private_cache):
    earlier = check(audit="def test_a(): pass")
    before = earlier.run
    assert stop_while_it_hangs(tmp_path, wheel, signal.SIGKILL) == (-signal.SIGKILL, [])
    assert earlier.run == before
    assert check(audit="def test_a(): pass").status == 0
    assert not list(private_cache.glob("scratch/*"))


def test_two_runs_share_a_cache_and_an_output_folder(tfconform, tmp_path, wheel):
    env = make_suite(tmp_path / "suite", capi="def test_one(): pass\ndef test_two(): pass")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda word: tfconform("check", wheel, "-k", word, env=env), ["one", "two"]))
    assert [run.status for run in runs] == [0, 0]
    (winner,) = runs[0].results
    assert winner in (runs[0].out / "junit.xml").read_text()


def test_files_that_are_not_ours_stay(check, tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    done = check("--out", ".", audit="def test_a(): pass")
    assert (done.status, (tmp_path / "index.html").read_text()) == (2, "my home page")


def test_a_cache_that_cannot_be_made(check, tmp_path):
    (tmp_path / "file").touch()
    done = check(env={"TFCONFORM_CACHE": str(tmp_path / "file" / "cache")})
    assert done.status == 2 and "Set TFCONFORM_CACHE" in done.output


def test_a_run_after_every_file_of_the_cache_was_cut_short(check, private_cache):
    assert check(audit="def test_a(): pass").status == 0
    for file in filter(Path.is_file, private_cache.rglob("*")):
        file.chmod(0o600)
        os.truncate(file, file.stat().st_size // 2)
    done = check(audit="def test_a(): pass")
    assert done.status == 0, done.output


def test_a_full_disk(check, tmp_path, wheel):
    """The cache is a file system of 64 kB that only this run can see."""
    small = tmp_path / "small"
    small.mkdir()
    script = 'mount -t tmpfs -o size=64k none "$TFCONFORM_CACHE" && exec "$@"'
    if subprocess.run(
        ["unshare", "-rm", "mount", "-t", "tmpfs", "none", small], capture_output=True
    ).returncode:
        pytest.skip("this host allows no private mounts")
    earlier = check(audit="def test_a(): pass")
    before = earlier.run
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", sys.executable, "-m", "tfconform", "check", wheel],
        env={**os.environ, "TFCONFORM_CACHE": str(small)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, earlier.run) == (2, before)
    assert done.stderr.startswith("Error: The disk is full")
