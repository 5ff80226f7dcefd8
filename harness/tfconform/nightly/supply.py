"""Where a track's builds come from: the package index, or a build from source."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timezone
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfconform.bisect import bisect, versions_between
from tfconform.check import quiet_run
from tfconform.errors import UserError
from tfconform.files import safe_name
from tfconform.nightly.history import tracks_in
from tfconform.options import CheckOptions
from tfconform.platforms import Platform
from tfconform.results import Run
from tfconform.targets.index import IndexFile, project_files, wheels_for

if TYPE_CHECKING:
    from tfconform.build.source import Source

BUILD_FOLDER = "build"
# A platform that has had no wheel among this many of the newest versions has been dropped.
_RECENT_VERSIONS = 30


class Build(NamedTuple):
    version: str
    made: date | None = None


class Supply(Protocol):
    @property
    def track(self) -> str: ...

    def builds(self) -> list[Build]:
        """Oldest first, and at least one."""

    def check(self, build: Build) -> tuple[Run, dict[str, str]]:
        """The results, and any further files for the history."""

    def first_bad(self, good: str, bad: str, check: str) -> str:
        """A line that says where the check began to fail, or how to find out."""


@dataclass
class Published:
    project: str
    platform: Platform
    options: CheckOptions
    files: Sequence[IndexFile] | UserError  # what the index offers, or why it could not say

    @property
    def track(self) -> str:
        return safe_name(f"{canonicalize_name(self.project)}-{self.platform}")

    def builds(self) -> list[Build]:
        if isinstance(self.files, UserError):
            raise self.files
        wheels = wheels_for(self.files, self.platform.tag)
        if versions := sorted({wheel.version for wheel in wheels if wheel.link.yank_reason is None}):
            return [Build(str(version), _date_in(version)) for version in versions]
        raise UserError(
            f"pip's index has no wheel of {self.project} for {self.platform}.",
            "Check --project, --platform and `pip config list`.",
        )

    def check(self, build: Build) -> tuple[Run, dict[str, str]]:
        run = quiet_run(f"{self.project}=={build.version}", self._options)
        if self._options.only != self.options.only:
            run.notes.append(f"Audit only: this host cannot run a build for {self.platform}.")
        return run, {}

    def first_bad(self, good: str, bad: str, check: str) -> str:
        ends = Version(good), Version(bad)
        if len(versions_between(self.project, *ends, self._options.platform, pre=True)) == 2:
            return f"First bad: {self.project} {bad}"
        return str(bisect(self.project, *ends, check, self._options, pre=True))

    @property
    def _options(self) -> CheckOptions:
        options = self.options
        if self.platform == Platform.host():
            return options
        can_only_audit = options.run_in == "host" and "audit" in options.only
        return replace(
            options, platform=self.platform.tag, only=("audit",) if can_only_audit else options.only
        )


def published(project: str, tags: Sequence[str], options: CheckOptions, history: Path) -> list[Published]:
    """With no tags, one for each platform that the project is published for."""
    for tag in tags:
        wheels_for([], tag)  # refuses a wrong tag
    files: list[IndexFile] | UserError
    try:
        files = project_files(project)
        recent = sorted({file.version for file in files})[-_RECENT_VERSIONS:]
        offered = [tag.platform for file in files if file.version in recent for tag in file.tags]
    except UserError as error:
        files, offered = error, []
    platforms = set(filter(None, map(Platform.from_tag, tags or offered)))
    if not platforms:  # every track that there was gets its night that could not run
        pattern = re.compile(rf"{re.escape(canonicalize_name(project))}-(linux|windows|macos)-(\w+)")
        matches = (pattern.fullmatch(track.name) for track in tracks_in(history))
        platforms = {Platform(*match.groups()) for match in matches if match} or {Platform.host()}
    ordered = sorted(platforms, key=lambda platform: (platform != Platform.host(), platform))
    return [Published(project, platform, options, files) for platform in ordered]


@dataclass
class FromSource:
    """Imports the build machinery only when used, since the Docker SDK is slow to load."""

    env: str
    source: str
    ref: str
    options: CheckOptions
    site: Path

    @property
    def track(self) -> str:
        return safe_name("-".join(Path(layer).stem for layer in self.env.split(",")))

    def builds(self) -> list[Build]:
        source = self._checkout
        if source.commit and not source.edited:
            return [Build(source.commit[:12])]
        return [Build(f"{source.commit[:12] or 'tree'}+edits.{datetime.now(timezone.utc):%Y%m%d%H%M%S}")]

    def check(self, build: Build) -> tuple[Run, dict[str, str]]:
        from tfconform.build.job import LOG_NAME, NoWheel, build_wheel, plan_for
        from tfconform.build.layers import load_env
        from tfconform.containers.engine import Engine

        env, engine = load_env(self.env, ()), Engine()
        folder = self.site / self.track / BUILD_FOLDER
        built = build_wheel(plan_for(self.env, env, self._checkout, engine), engine, folder)
        log = {LOG_NAME: (folder / LOG_NAME).read_text(encoding="utf-8")}
        if isinstance(built, NoWheel):
            return built.run, log
        run = quiet_run(str(built.path), built.options(self.options))
        run.build = {**built.build, "artifact": built.path.name, "log": LOG_NAME}
        return run, log

    def first_bad(self, good: str, bad: str, check: str) -> str:
        """Each step is a whole build, which a nightly job has no time for."""
        step = ["tfconform", "build", self.env, "--source", ".", "--git-bisect", "-k", check]
        ends = " ".join(version.partition("+")[0] for version in (bad, good))
        return f"To find the commit: git bisect start {ends} && git bisect run {shlex.join(step)}"

    @cached_property
    def _checkout(self) -> "Source":
        from tfconform.build.source import find_source

        return find_source(self.source, self.ref or ("" if self.source else "HEAD"))


def _date_in(version: Version) -> date | None:
    """Nightlies are versioned X.Y.Z.devYYYYMMDD."""
    if len(digits := str(version.dev)) == 8:
        with suppress(ValueError):
            return date(int(digits[:4]), int(digits[4:6]), int(digits[6:]))
    return None
