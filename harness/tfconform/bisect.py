"""Find the first release or nightly on the index in which a check fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from tfconform.check import list_checks, quiet_run
from tfconform.console import say
from tfconform.diff.outcomes import findings_beyond, stable_key
from tfconform.errors import UserError
from tfconform.options import CheckOptions
from tfconform.results import Outcome, Run
from tfconform.targets.index import project_files, wheels_for
from tfconform.views.causes import Hit, hits_of
from tfconform.views.verdict import counted

_NEARBY_VERSIONS = 6


@dataclass(frozen=True)
class Bisection:
    project: str
    last_good: Version
    first_bad: Version
    untested: list[Version]  # between those two: any of them may be the first
    evidence: list[Hit]  # from the first bad one

    def __str__(self) -> str:
        doubt = f" (or {' or '.join(map(str, self.untested))}, which could not be tested)"
        return f"First bad: {self.project} {self.first_bad}{doubt if self.untested else ''}"


def bisect(
    project: str, good: Version, bad: Version, check: str, options: CheckOptions, *, pre: bool = False
) -> Bisection:
    """A known defect counts as bad, so that its beginning can be found too."""
    options = replace(options, ids=_ids_of(check, options), keyword="")
    versions = versions_between(project, good, bad, options.platform, pre=pre)
    say(f"{counted(len(versions) - 2, 'version')} between {good} and {bad}.")

    def run_of(version: Version) -> Run:
        run = quiet_run(f"{project}=={version}", options)
        _require_a_result(run)
        return run

    bad_run = _end("bad", versions[-1], run_of)
    if not hits_of(bad_run):
        raise UserError(f"{check} passes on {project} {bad}, the bad end.", "Give a --bad on which it fails.")
    say(f"{bad}: bad")
    fault_in = _fault_finder(_end("good", versions[0], run_of), bad_run)
    evidence = {versions[-1]: fault_in(bad_run)}
    if not evidence[versions[-1]]:
        raise UserError(
            f"{check} fails on {project} {good}, the good end, as it does on {bad}.",
            "Give an earlier --good.",
        )
    say(f"{good}: good")

    def is_bad(version: Version) -> bool | None:
        try:
            evidence[version] = fault_in(run_of(version))
        except UserError as error:
            say(f"{version}: stepped over. {str(error).splitlines()[0]}")
            return None
        say(f"{version}: {'bad' if evidence[version] else 'good'}")
        return bool(evidence[version])

    last_good, *untested, first_bad = narrowed(versions, is_bad)
    return Bisection(project, last_good, first_bad, untested, evidence[first_bad])


def narrowed(versions: Sequence[Version], is_bad: Callable[[Version], bool | None]) -> Sequence[Version]:
    """From a good first and a bad last, the shortest such stretch. None means that it cannot tell."""
    low, high = 0, len(versions) - 1
    stepped_over: set[int] = set()
    while candidates := [index for index in range(low + 1, high) if index not in stepped_over]:
        middle = candidates[len(candidates) // 2]
        answer = is_bad(versions[middle])
        if answer is None:
            stepped_over.add(middle)
        elif answer:
            high = middle
        else:
            low = middle
    return versions[low : high + 1]


def versions_between(project: str, good: Version, bad: Version, platform: str, *, pre: bool) -> list[Version]:
    """With both ends. Pre-releases count if either end is one, and yanked files only at the ends."""
    if good >= bad:
        raise UserError(f"--good {good} is not older than --bad {bad}.", "Swap or correct them.")
    wheels = wheels_for(project_files(project), platform)
    if not wheels:
        raise UserError(
            f"pip's index has no wheel of {project} for {platform or 'this host'}.",
            "Give a project's name, such as tensorflow-cpu or tf-nightly, and check --platform.",
        )
    offered = sorted({wheel.version for wheel in wheels})
    for end in (good, bad):
        if end not in offered:
            below = sum(version < end for version in offered)
            nearby = offered[max(below - _NEARBY_VERSIONS // 2, 0) :][:_NEARBY_VERSIONS]
            raise UserError(
                f"pip's index has no wheel of {project} {end} for {platform or 'this host'}.",
                f"The nearest versions are {', '.join(map(str, nearby))}.",
            )
    pre = pre or good.is_prerelease or bad.is_prerelease
    live = {wheel.version for wheel in wheels if wheel.link.yank_reason is None}
    return [good, *sorted(v for v in live if good < v < bad and (pre or not v.is_prerelease)), bad]


def _ids_of(check: str, options: CheckOptions) -> tuple[str, ...]:
    """An id without its parameters stands for all of its variants."""
    ids = [each.id for each in list_checks(replace(options, ids=(), keyword="", thorough=True))]
    if matching := tuple(each for each in ids if check in (each, each.partition("[")[0])):
        return matching
    families = {each.partition("[")[0] for each in ids}
    similar = sorted(each for each in families if check.partition("[")[0] in each)[:_NEARBY_VERSIONS]
    hint = f"Did you mean {', '.join(similar)}?" if similar else "`tfconform list` shows the ids."
    raise UserError(f"There is no check {check!r}.", hint)


def _require_a_result(run: Run) -> None:
    """Some variants may be skipped, as those for a GPU are; one that could not run may hide the fault."""
    stopped = [result for result in run.results if result.outcome is Outcome.NOT_RUN]
    if not hits_of(run) and (stopped or all(result.outcome is Outcome.SKIPPED for result in run.results)):
        result = (stopped or run.results)[0]
        raise UserError(f"{result.id} is {result.outcome}: {result.message}", "Choose another version.")


def _end(name: str, version: Version, run_of: Callable[[Version], Run]) -> Run:
    try:
        return run_of(version)
    except UserError as error:
        raise UserError(f"The {name} end, {version}, cannot be verified.", str(error)) from None


def _fault_finder(good: Run, bad: Run) -> Callable[[Run], list[Hit]]:
    """If the good end has findings too, only those that the bad end adds to them count."""
    on_good = {result.id: result for result in good.results}

    def added(run: Run) -> list[Hit]:
        return [
            Hit(result, finding)
            for result in run.results
            for finding in findings_beyond(result, run, on_good[result.id], good)
        ]

    if not hits_of(good):
        return added
    sought = {(result.id, stable_key(finding, bad)) for result, finding in added(bad)}
    if sought:
        say(f"The good end has {counted(len(hits_of(good)), 'finding')} too; looking only for the others.")
    return lambda run: [hit for hit in added(run) if (hit.result.id, stable_key(hit.finding, run)) in sought]
