"""Several named cases in one check.

Nothing that a plug-in registers can be taken back, so its checks need processes of their own. Those are
slow to start where the system cannot fork, so related cases share one.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from tfconform.worker.checking import Findings

T = TypeVar("T")


class Scenarios(Generic[T]):
    """A decorator that collects cases. A case's name states the requirement, and keys its finding."""

    def __init__(self) -> None:
        self._cases: dict[str, Callable[[T], None]] = {}

    def __call__(self, case: Callable[[T], None]) -> Callable[[T], None]:
        self._cases[case.__name__] = case
        return case

    def run(self, findings: Findings, argument: T) -> None:
        for case in findings.sweep(self._cases):
            with case as scenario:
                scenario(argument)
