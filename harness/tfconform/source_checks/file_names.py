"""`python -m tfconform.source_checks.file_names RULE ALL SELECTED`: the audit's name rules, for bats.

ALL and SELECTED are files of NUL-separated paths. It prints a finding for each fault of a selected path.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tfconform import names
from tfconform.console import printable


def case_collisions(paths: list[str], selected: list[str]) -> Iterator[tuple[str, str]]:
    concerned = names.with_folders(selected)
    for group in names.case_collisions(paths):
        if not concerned.isdisjoint(group):
            yield names.folded(group[0]), names.describe_collision(group)


def windows_problems(_paths: list[str], selected: list[str]) -> Iterator[tuple[str, str]]:
    yield from names.windows_problems(selected).items()


def main(rule: str, *lists: str) -> None:
    paths, selected = (os.fsdecode(Path(each).read_bytes()).split("\0")[:-1] for each in lists)
    for finding in {"case": case_collisions, "windows": windows_problems}[rule](paths, selected):
        print(
            "finding",
            *(printable(text).replace("\n", r"\n").replace("\t", r"\t") for text in finding),
            sep="\t",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
