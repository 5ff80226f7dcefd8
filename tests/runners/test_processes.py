import subprocess
import sys
import time
from contextlib import ExitStack

from tfconform.runners.processes import family, recent_family

# Each waits for the end of its input, and the innermost says that all have started.
LEAF = "import sys; print(flush=True); sys.stdin.read()"
PARENT = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {LEAF!r}])"


def test_the_shared_scan_keeps_the_families_of_two_workers_apart():
    with ExitStack() as running:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        workers = [
            running.enter_context(subprocess.Popen([sys.executable, "-c", PARENT], **pipes)) for _ in "ab"
        ]
        for worker in workers:
            worker.stdout.readline()
        time.sleep(0.3)  # past any earlier scan
        for worker in workers:
            assert len(family(worker.pid)) > 1
            assert recent_family(worker.pid) == family(worker.pid)
