"""Eager executors, and a way to hold an asynchronous one still without timing."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tfconform.binding import Context, DType, EagerOp, Owned
from tfconform_checks.capi.building import owned
from tfconform_checks.devices import CPU


def current_executor(context: Context) -> Owned:
    return Owned(
        context.api, context.api.TFE_ContextGetExecutorForThread(context), context.api.TFE_DeleteExecutor
    )


def is_asynchronous(context: Context) -> bool:
    return bool(context.api.TFE_ExecutorIsAsync(current_executor(context)))


@contextmanager
def executor(context: Context, *, asynchronous: bool) -> Iterator[Owned]:
    """Run this thread's ops on a new executor for a while."""
    api = context.api
    with current_executor(context) as earlier, owned(api, "TFE_Executor", asynchronous, True, 0) as new:
        api.TFE_ContextSetExecutorForThread(context, new)
        try:
            assert is_asynchronous(context) is asynchronous, (
                "the thread does not have the executor that was set"
            )
            yield new
        finally:
            api.TFE_ContextSetExecutorForThread(context, earlier)


class Queue:
    """A queue of numbers. Taking from an empty one blocks."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._handle = context.run("FIFOQueueV2", component_types=[DType.float32], device=CPU.name)

    def put(self, value: float) -> None:
        self._context.execute("QueueEnqueueV2", self._handle, [np.float32(value)])

    def take(self) -> EagerOp:
        return self._context.op("QueueDequeueV2", self._handle, component_types=[DType.float32])


@contextmanager
def stalled(context: Context) -> Iterator[None]:
    """Ops of the block are queued behind one that cannot finish before the block does."""
    assert is_asynchronous(context), "the context was asked to be asynchronous, and is not"
    queue = Queue(context)
    context.wait()
    queue.take().execute()
    try:
        yield
    finally:
        with executor(context, asynchronous=False):
            queue.put(0)
