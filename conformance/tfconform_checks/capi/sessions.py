"""Partial runs, and the older kind of session that takes a GraphDef and names."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfconform.binding import Api, Array, CData, Output, Owned, Session, Tensor, ffi, sized
from tfconform.binding.session import session_options
from tfconform_checks.capi.building import cpu_config


class NamedSession(Owned):
    """A TF_DeprecatedSession."""

    def __init__(self, api: Api) -> None:
        made = api.checked.TF_NewDeprecatedSession(session_options(api, cpu_config()))
        super().__init__(api, made, api.checked.TF_DeleteDeprecatedSession)

    def extend(self, graph_def: Any) -> None:
        self.api.checked.TF_ExtendGraph(self, *sized(graph_def))

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Array]:
        exchange = _Exchange(self.api, fetches, feeds)
        self.api.checked.TF_Run(self, None, *exchange.arguments, None)
        return exchange.results()


class PartialRun(Owned):
    """A partial run of either kind of session: its feeds and fetches are Outputs or names to match."""

    def __init__(self, session: Session | NamedSession, feeds: Sequence[Any], fetches: Sequence[Any]) -> None:
        api, handle = session.api, ffi.new("char **")
        set_up, self._step = (
            (api.checked.TF_SessionPRunSetup, api.checked.TF_SessionPRun)
            if isinstance(session, Session)
            else (api.checked.TF_PRunSetup, api.checked.TF_PRun)
        )
        set_up(session, list(feeds), len(feeds), list(fetches), len(fetches), None, 0, handle)
        super().__init__(api, handle[0], api.TF_DeletePRunHandle, session)
        self._session = session

    def step(self, fetches: Sequence[Output | str], feeds: Mapping[Any, Any]) -> list[Array]:
        exchange = _Exchange(self.api, fetches, feeds)
        self._step(self._session, self, *exchange.arguments)
        return exchange.results()


class _Exchange:
    """The feeds, fetches and (no) targets of one run, in the order that every run function takes them."""

    def __init__(self, api: Api, fetches: Sequence[Any], feeds: Mapping[Any, Any]) -> None:
        self._api = api
        self._results: CData = ffi.new("TF_Tensor *[]", len(fetches))
        values = [Tensor.of(api, value) for value in feeds.values()]
        self.arguments = (
            list(feeds),
            values,
            len(feeds),
            list(fetches),
            self._results,
            len(fetches),
            None,
            0,
        )

    def results(self) -> list[Array]:
        return [Tensor(self._api, each).numpy() for each in self._results]
