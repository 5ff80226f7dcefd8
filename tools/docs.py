"""Write the pages that are made from the suite: the checks, and the defects of each release."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tfconform.check import list_checks
from tfconform.known import Defect, shipped_defects
from tfconform.options import GROUPS, CheckOptions
from tfconform.suite import Check

DOCS = Path(__file__).parents[1] / "docs"
_NEWEST_PATCHES = {13: 1, 14: 1, 15: 1, 16: 2, 17: 1, 18: 1, 19: 1, 20: 0, 21: 0, 22: 1}
RELEASES = [f"2.{minor}.{patch}" for minor, patch in _NEWEST_PATCHES.items()]
_NOTICE = "<!-- Made by `nox -s docs`; edit the suite, not this page. -->"


def pages() -> dict[Path, str]:
    checks = list_checks(CheckOptions(thorough=True))
    return {
        DOCS / "checks.md": "\n".join(_checks_page(checks)) + "\n",
        DOCS / "defects-by-release.md": "\n".join(_defects_page(shipped_defects(), checks)) + "\n",
    }


def _checks_page(checks: list[Check]) -> Iterator[str]:
    yield f"# The checks\n\n{_NOTICE}\n"
    yield "Parameters such as `[CPU]` are left out. `tfconform explain ID` says more about each."
    by_name = {_name(check): check for check in checks}
    for group in GROUPS:
        yield f"\n## {group}\n\n| Id | Requires |\n|---|---|"
        for name, check in by_name.items():
            if check.group == group:
                yield _row([f"`{name}`", check.title + " (`--thorough`)" * check.thorough])


def _defects_page(defects: list[Defect], checks: list[Check]) -> Iterator[str]:
    yield f"# Defects by release\n\n{_NOTICE}\n"
    yield (
        "The faults that tfconform finds in official builds. An `x` marks the newest patch of each line that "
        "has the fault, and `?` one that has it only in some builds or on some machines. A range with no end "
        "also holds for nightlies and builds of master. [Known defects](known-defects.md) has the format."
    )
    concerned = [(defect, [each for each in checks if defect.is_chiefly_of(each.id)]) for defect in defects]
    lines = [release.rpartition(".")[0] for release in RELEASES]
    for group in GROUPS:
        yield f"\n## {group}\n\n{_row(['Fault', 'Where', *lines])}\n|---|---|{':-:|' * len(lines)}"
        for defect, its_checks in concerned:
            if its_checks and its_checks[0].group == group:
                link = f" [Report]({defect.link})." if defect.link else ""
                mark = "?" if defect.sometimes else "x"
                marks = (mark * defect.holds_in(release) for release in RELEASES)
                yield _row([f"{defect.reason}{link} (`{_name(its_checks[0])}`)", defect.scope, *marks])


def _name(check: Check) -> str:
    return check.id.partition("[")[0]


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
