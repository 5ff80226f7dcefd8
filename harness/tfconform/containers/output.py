"""The engine relays output in whatever pieces a program wrote it. Logs and masking need whole lines."""

from collections.abc import Iterable, Iterator


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    pending: list[str] = []
    for piece in pieces:
        whole, newline, rest = piece.rpartition("\n")
        if newline:
            yield from "".join([*pending, whole, newline]).splitlines()
            pending.clear()
        pending.append(rest)
    yield from "".join(pending).splitlines()
