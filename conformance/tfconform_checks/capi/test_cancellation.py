"""Cancellation managers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from tfconform.binding import Api, CData, Code, Context, Owned, ffi
from tfconform_checks.capi.building import owned
from tfconform_checks.capi.executors import Queue
from tfconform_checks.capi.expect import same
from tfconform_checks.expect import refused


@pytest.fixture
def manager(api: Api) -> Iterator[Owned]:
    with owned(api, "TFE_CancellationManager") as made:
        yield made


def register(manager: Owned, on_cancel: Callable[[int], object], number: int = 0) -> int | None:
    """The token, if the manager took the callback. The callback gets `number` as its context."""
    api = manager.api

    def callback(context: CData) -> None:
        on_cancel(int(ffi.cast("intptr_t", context)))

    token: int = api.TFE_CancellationManagerGetToken(manager)
    wrapped = ffi.new(
        "TFE_CancelCallback *", [api.callback("void(void *)", callback), ffi.cast("void *", number)]
    )
    return token if api.TFE_CancellationManagerRegisterCallback(manager, token, wrapped, "") else None


@pytest.mark.upstream("eager/c_api_experimental_test.CancellationManager")
def test_callbacks(api: Api, manager: Owned) -> None:
    """Cancelling runs each callback that is still registered, once, and no later one is taken."""
    ran: list[int] = []
    tokens = [register(manager, ran.append, number) for number in (1, 2, 3)]
    assert len({None, *tokens}) == 4
    assert api.TFE_CancellationManagerDeregisterCallback(manager, tokens[0])
    assert api.TFE_CancellationManagerTryDeregisterCallback(manager, tokens[2])
    for _ in range(2):
        api.TFE_CancellationManagerStartCancel(manager)
    assert register(manager, ran.append, 4) is None
    assert not api.TFE_CancellationManagerDeregisterCallback(manager, tokens[1])
    assert not api.TFE_CancellationManagerTryDeregisterCallback(manager, tokens[1])
    assert ran == [2]


@pytest.mark.upstream("eager/c_api_experimental_test.CancellationManager")
def test_is_cancelled(api: Api, manager: Owned) -> None:
    """A manager is cancelled once it has been told to cancel, and not before."""
    assert not api.TFE_CancellationManagerIsCancelled(manager)
    api.TFE_CancellationManagerStartCancel(manager)
    assert api.TFE_CancellationManagerIsCancelled(manager)


def test_is_cancelling(api: Api, manager: Owned) -> None:
    """A manager is cancelling only while its callbacks run."""
    states = [api.TFE_CancellationManagerIsCancelling(manager)]
    register(manager, lambda _: states.append(api.TFE_CancellationManagerIsCancelling(manager)))
    api.TFE_CancellationManagerStartCancel(manager)
    assert [*states, api.TFE_CancellationManagerIsCancelling(manager)] == [False, True, False]


def test_cancels_an_op(api: Api, eager: Context, manager: Owned) -> None:
    """An op that waits on another thread ends with CANCELLED when its manager is cancelled."""
    queue = Queue(eager)
    take = queue.take()
    api.checked.TFE_OpSetCancellationManager(take, manager)
    with ThreadPoolExecutor(1) as other_thread:
        taken = other_thread.submit(take.execute)
        api.TFE_CancellationManagerStartCancel(manager)
        queue.put(7)  # ends the wait even if cancelling did not
        with refused(code=Code.CANCELLED):
            taken.result()
    same(queue.take().execute()[0], 7)
