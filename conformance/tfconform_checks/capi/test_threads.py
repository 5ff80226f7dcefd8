"""Objects that the headers let threads share. Each result has one right value, whatever the interleaving."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

from tfconform.binding import Context, Graph
from tfconform.options import CheckOptions
from tfconform_checks.capi.building import MATRIX, cpu_session
from tfconform_checks.capi.executors import executor
from tfconform_checks.capi.expect import same
from tfconform_checks.capi.variables import new_variable, read
from tfconform_checks.expect import refused

THREADS = 4


@pytest.fixture
def rounds(options: CheckOptions) -> int:
    return 300 if options.thorough else 10


def together(work: Callable[[int], object]) -> None:
    """Start `work` on all threads at once, each with its number, and raise what any of them raised."""
    barrier = Barrier(THREADS)

    def start(number: int) -> None:
        barrier.wait()
        work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(start, range(THREADS)))


def test_share_a_context(eager: Context, rounds: int) -> None:
    """Threads that share a context and an input each get their own results and their own errors."""
    shared = eager.handle(MATRIX)

    def work(number: int) -> None:
        for step in range(rounds):
            own = MATRIX * number + step
            same(eager.run("MatMul", shared, own), MATRIX @ own)
        with refused(f"requested shape has {number + 5}", code=None):
            eager.run("Reshape", shared, np.array([number + 5], np.int32))

    together(work)


def test_share_a_variable(eager: Context, rounds: int) -> None:
    """No update of a variable is lost between threads, whichever executor each one uses."""
    total = new_variable(eager, 0)

    def work(number: int) -> None:
        with executor(eager, asynchronous=number % 2 == 1):
            for _ in range(rounds):
                eager.execute("AssignAddVariableOp", total, np.float32(1))
            eager.wait()

    together(work)
    same(read(total), THREADS * rounds)


def test_share_a_session(graph: Graph, rounds: int) -> None:
    """Threads that run one session each get the result of their own feed."""
    fed = graph.placeholder(np.float32)
    product = graph.op("MatMul", MATRIX, fed)
    with cpu_session(graph) as session:

        def work(number: int) -> None:
            for step in range(rounds):
                own = MATRIX * number + step
                same(session.run([product], {fed: own})[0], MATRIX @ own)

        together(work)


def test_grow_a_running_graph(graph: Graph, rounds: int) -> None:
    """Threads can add nodes to a graph while others run its session, and no node is lost."""
    one, steps = graph.constant(1, np.float32), rounds // 10 + 1
    with cpu_session(graph) as session:

        def work(number: int) -> None:
            total = one
            for step in range(steps):
                total = graph.op("AddV2", total, one, name=f"thread{number}/step{step}")
                same(session.run([total])[0], step + 2)

        together(work)
    assert len(graph.operations) == 1 + THREADS * steps
