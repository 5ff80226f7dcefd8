"""Records of known defects and waivers: reading them, and which of them hold for a target."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tfconform import cache
from tfconform.errors import UserError, suggestion
from tfconform.platforms import Platform
from tfconform.results import Finding
from tfconform.suite import suite_folder
from tfconform.userfiles import read_yaml

_REQUIRED = ("check", "keys", "reason")
_FIELDS = (
    *_REQUIRED,
    "also_in",
    "evidence",
    "versions",
    "platforms",
    "kinds",
    "sometimes",
    "erratic",
    "link",
)
_SYSTEMS = ("linux", "windows", "macos")
_PLATFORMS = (*_SYSTEMS, *(f"{system}-{arch}" for system in _SYSTEMS for arch in ("x86_64", "arm64")))
_KINDS = ("wheel", "archive", "folder", "conda", "venv", "library")
_TRUE, _FALSE = ("true", "yes", "on"), ("false", "no", "off")


@dataclass(frozen=True)
class Defect:
    id: str
    checks: tuple[str, ...]
    keys: tuple[str, ...]
    reason: str
    evidence: tuple[str, ...] = ()
    versions: tuple[SpecifierSet, ...] = ()
    platforms: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    sometimes: bool = False
    erratic: bool = False
    link: str = ""
    also_in: tuple[str, ...] = ()

    @property
    def scope(self) -> str:
        versions = " or ".join(sorted(map(_range_text, self.versions))) or "all versions"
        return "; ".join(filter(None, [versions, ", ".join(self.platforms), ", ".join(self.kinds)]))

    def holds_in(self, version: str) -> bool:
        return not self.versions or (bool(version) and any(version in each for each in self.versions))

    def holds_for(self, version: str, platform: Platform, kind: str) -> bool:
        kinds = {kind, "wheel"} if kind == "venv" else {kind}
        return (
            self.holds_in(version)
            and (not self.platforms or not {platform.os, str(platform)}.isdisjoint(self.platforms))
            and (not self.kinds or not kinds.isdisjoint(self.kinds))
        )

    def concerns(self, check_id: str) -> bool:
        return bool(_glob(self.checks + self.also_in).fullmatch(check_id))

    def is_chiefly_of(self, check_id: str) -> bool:
        return bool(_glob(self.checks).fullmatch(check_id))

    def is_expected_in(self, check_id: str) -> bool:
        return not self.sometimes and self.is_chiefly_of(check_id)

    def explains(self, finding: Finding) -> bool:
        has_evidence = not self.evidence or _glob(self.evidence).search(finding.message)
        return bool(has_evidence and _glob(self.keys).fullmatch(finding.key))


def shipped_defects() -> list[Defect]:
    files = sorted((suite_folder() / "known_defects").glob("*.yaml"))
    # Parsing YAML in Python is slow enough to show in a one-check run.
    parsed = cache.remember(("defects", *map(cache.identity, files)), lambda: list(map(read_yaml, files)))
    return [defect for file, records in zip(files, parsed, strict=True) for defect in _defects(records, file)]


def read_defects(path: Path) -> list[Defect]:
    return _defects(read_yaml(path), path)


@functools.cache
def _glob(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Not fnmatch: ids hold square brackets."""
    return re.compile("|".join(".*".join(map(re.escape, each.split("*"))) for each in patterns), re.DOTALL)


def _defects(records: Any, path: Path) -> list[Defect]:
    if records and not isinstance(records, list):
        raise UserError(f"{path} is not a list of records.", "Begin each record with `- check: ID`.")
    return [_defect(record, f"{path}, record {number}") for number, record in enumerate(records or (), 1)]


def _defect(record: Any, where: str) -> Defect:
    if not isinstance(record, dict):
        raise UserError(f"{where}, is not a mapping.", f"Give it the fields {', '.join(_REQUIRED)}.")
    fields = {name.lower(): _texts(value, f"{where}: `{name}`") for name, value in record.items()}
    _among(fields, _FIELDS, f"{where}: the field")
    for name in _REQUIRED:
        if not fields.get(name):
            raise UserError(f"{where}, has no `{name}`.", f"Every record needs {', '.join(_REQUIRED)}.")
    sometimes, erratic = (
        any(word in _TRUE for word in _among(fields.get(name, ()), _TRUE + _FALSE, f"{where}: `{name}`"))
        for name in ("sometimes", "erratic")
    )
    return Defect(
        id=cache.key_of(fields["check"], fields["reason"])[:12],
        checks=fields["check"],
        keys=fields["keys"],
        reason=" ".join(fields["reason"]),
        evidence=fields.get("evidence", ()),
        versions=tuple(_version_range(text, where) for text in fields.get("versions", ())),
        platforms=_among(fields.get("platforms", ()), _PLATFORMS, f"{where}: the platform"),
        kinds=_among(fields.get("kinds", ()), _KINDS, f"{where}: the kind"),
        sometimes=sometimes or erratic,
        erratic=erratic,
        link=" ".join(fields.get("link", ())),
        also_in=fields.get("also_in", ()),
    )


def _texts(value: Any, where: str) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise UserError(
            f"{where} must be text or a list of texts.", "Put quotes around text that holds `: `."
        )
    return tuple(each.strip() for each in values if each.strip())


def _among(words: Iterable[str], choices: tuple[str, ...], what: str) -> tuple[str, ...]:
    for word in words:
        if word.lower() not in choices:
            raise UserError(f"{what} {word!r} is not known.", suggestion(word, choices))
    return tuple(word.lower() for word in words)


def _version_range(text: str, where: str) -> SpecifierSet:
    is_line = re.fullmatch(r"\d+\.\d+", text)
    try:
        return SpecifierSet(f"=={text}.*" if is_line else f"=={text}" if text[0].isdigit() else text)
    except InvalidSpecifier:
        raise UserError(
            f"{where}: {text!r} is not a version or a range.", 'Write 2.21.0, 2.21 or ">=2.16,<2.22".'
        ) from None


def _range_text(versions: SpecifierSet) -> str:
    bounds = sorted(map(str, versions), reverse=True)  # the lower bound first
    return ", ".join(bound.removeprefix("==").removesuffix(".*") for bound in bounds)
