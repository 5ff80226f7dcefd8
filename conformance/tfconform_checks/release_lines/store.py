"""The recorded data on disk. Each name is stored once, under the set of builds that have it.

A file lists `builds`, and under `names` maps a string with one 0 or 1 for each build to names. Those are
grouped by what follows their first word: `{"T=int32 T=int64": "Abs Neg"}` stands for four kernels.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

Part = Literal["functions", "kernels"]
_ITSELF = "."  # as a suffix: the first word alone


class Build(NamedTuple):
    version: str  # X.Y.Z
    os: str
    arch: str
    package: str  # wheel or libtensorflow

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")))

    @property
    def line(self) -> tuple[int, ...]:
        return self.release[:2]

    @property
    def flavour(self) -> tuple[str, ...]:
        return self[1:]


def path_of(part: Part) -> Path:
    return Path(__file__).with_name(f"{part}.json")


@cache
def load(part: Part) -> dict[Build, frozenset[str]]:
    return decode(path_of(part).read_text(encoding="utf-8"))


def decode(text: str) -> dict[Build, frozenset[str]]:
    stored = json.loads(text)
    groups = {
        mask: frozenset(
            word if suffix == _ITSELF else f"{word} {suffix}"
            for suffixes, words in by_suffixes.items()
            for word in words.split()
            for suffix in suffixes.split()
        )
        for mask, by_suffixes in stored["names"].items()
    }
    return {
        Build(*build.split()): frozenset().union(
            *(names for mask, names in groups.items() if mask[index] == "1")
        )
        for index, build in enumerate(stored["builds"])
    }


def encode(recorded: Mapping[Build, frozenset[str]]) -> str:
    builds = sorted(recorded, key=lambda build: (build.flavour, build.release))
    suffixes_by_word: dict[tuple[str, str], list[str]] = {}
    for name in sorted(frozenset().union(*recorded.values())):
        mask = "".join("01"[name in recorded[build]] for build in builds)
        word, _, suffix = name.partition(" ")
        suffixes_by_word.setdefault((mask, word), []).append(suffix or _ITSELF)
    names: dict[str, dict[str, str]] = {}
    for (mask, word), suffixes in sorted(suffixes_by_word.items()):
        group, key = names.setdefault(mask, {}), " ".join(suffixes)
        group[key] = f"{group[key]} {word}" if key in group else word
    return json.dumps({"builds": [" ".join(build) for build in builds], "names": names}, indent=1) + "\n"
