"""One night of one track: find the build, check it, and judge it against the last good night."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from tfconform.console import say
from tfconform.diff import Diff, Impact, compare
from tfconform.diff.showing import DIFF
from tfconform.errors import UserError, from_os_error
from tfconform.nightly.history import Night, State, Track
from tfconform.nightly.supply import Build, Supply
from tfconform.results import Outcome, Run, load_run
from tfconform.views.causes import hits_of, new_causes
from tfconform.views.folder import RESULTS
from tfconform.views.terminal import clipped
from tfconform.views.verdict import counted, some_of

# Each step of a bisection may download a whole wheel.
_CAUSES_BISECTED = 3
_TOPICS_NAMED = 8
_SUBJECTS_NAMED = 4


@dataclass(frozen=True)
class Settings:
    today: date
    ignore_later_builds: bool = False
    stale_after_days: int = 2
    backfill: int = 0
    accept: bool = False


def run_track(supply: Supply, track: Track, settings: Settings) -> list[Night]:
    """Tonight's night last, after any that were filled in."""
    try:
        *earlier, newest = _builds(supply, settings)
    except (UserError, OSError) as error:
        return [track.add(_not_run(settings.today, "", error), {})]
    judged = {night.version for night in track.nights() if night.is_judged}
    missed = [build for build in earlier[::-1][: settings.backfill][::-1] if build.version not in judged]
    filled_in = [
        _night(supply, track, build, replace(settings, today=_day_of(build, settings), accept=False))
        for build in missed
    ]
    return [*filled_in, _night(supply, track, newest, settings)]


def _builds(supply: Supply, settings: Settings) -> list[Build]:
    builds = supply.builds()
    if settings.ignore_later_builds:
        builds = [build for build in builds if not build.made or build.made <= settings.today]
    if not builds:
        raise UserError(f"The index has no nightly from {settings.today} or before.", "Give a later --date.")
    return builds


def _day_of(build: Build, settings: Settings) -> date:
    return min(build.made or settings.today, settings.today)


def _night(supply: Supply, track: Track, build: Build, settings: Settings) -> Night:
    today = settings.today
    past = [night for night in track.nights() if night.is_judged and night.date <= str(today)]
    same = [night for night in past if night.version == build.version]
    age = (today - (build.made or (date.fromisoformat(same[0].date) if same else today))).days
    staleness = f"The newest build is {counted(age, 'day')} old." if age > settings.stale_after_days else ""

    if same and not (settings.accept and same[-1].breaks):
        if same[-1].date == str(today):
            return same[-1]
        state = State.STALE if staleness else State.UNCHANGED
        earlier = f"On {same[-1].date}: {same[-1].summary}"
        return track.add(Night(str(today), state, staleness or "No new build.", build.version, [earlier]), {})

    say(f"{track.name}: {build.version}")
    try:
        run, files = (load_run(track.folder / same[-1].name), {}) if same else supply.check(build)
    except (UserError, OSError) as error:
        return track.add(_not_run(today, build.version, error), {})
    files[RESULTS] = run.to_json()
    night = _on_its_own(run, today, build.version)
    baseline = next((each for each in reversed(past) if each.is_good), None)
    if baseline and run.coverage:  # a build that gave no wheel has nothing to compare
        diff = compare(load_run(track.folder / baseline.name), run)
        files[DIFF] = diff.to_json()
        if not settings.accept:
            night = _against(night, diff, baseline, past[-1], supply)
        elif diff.breaking and night.is_judged:
            night = replace(night, summary=f"Accepted with {counted(len(diff.breaking), 'breaking change')}.")
    if staleness and night.state.exit_status == 0:
        night = replace(night, state=State.STALE, summary=staleness, details=[night.summary, *night.details])
    return track.add(replace(night, details=[*night.details, *run.notes]), files)


def _on_its_own(run: Run, today: date, version: str) -> Night:
    if not run.coverage:
        return Night(str(today), State.NOT_RUN, f"The build gave no wheel. {run.results[0].message}", version)
    stopped = [result for result in run.results if result.outcome is Outcome.NOT_RUN]
    faults = new_causes(hits_of(run))
    details = [clipped(cause.headline) for cause in faults[:_TOPICS_NAMED]]
    if stopped:
        state, summary = State.NOT_RUN, f"{counted(len(stopped), 'check')} did not run. {stopped[0].message}"
    elif faults:
        state, summary = State.FAILING, f"{counted(len(faults), 'fault')}, but no regression."
    else:
        state, summary = State.GOOD, "No new faults."
    counts = {str(outcome): count for outcome, count in run.counts.items()}
    return Night(str(today), state, summary, version, details, counts, run.target["size"], not stopped)


def _against(night: Night, diff: Diff, baseline: Night, previous: Night, supply: Supply) -> Night:
    """What the previous night has reported already is no new regression."""
    reported = set(previous.breaks)
    new = [change for change in diff.breaking if change.identity not in reported]
    night = replace(night, breaks=[change.identity for change in diff.breaking])
    since = f"since {baseline.version}, the last good build."
    if new:
        details = list(_regressions(replace(diff, changes=new), supply, previous.version, night.version))
        summary = f"{counted(len(new), 'new regression')} {since}"
        return replace(night, state=State.REGRESSED, summary=summary, details=details, is_judged=True)
    if night.breaks and night.is_judged:
        summary = f"Nothing new, but {counted(len(night.breaks), 'regression')} left {since}"
        return replace(night, state=State.FAILING, summary=summary)
    return night


def _regressions(new: Diff, supply: Supply, good: str, bad: str) -> Iterator[str]:
    topics = sorted(new.topics(Impact.BREAKING), key=lambda topic: not topic.changes[0].check)
    bisected: list[str] = []
    for topic in topics[:_TOPICS_NAMED]:
        yield f"{topic.area}: {clipped(topic.summary)} ({some_of(topic.subjects, _SUBJECTS_NAMED)})"
        check = topic.changes[0].check
        # A check that is now skipped has itself as its subject, and no finding to look for.
        if check not in ("", topic.subjects[0], *bisected) and len(bisected) < _CAUSES_BISECTED:
            bisected.append(check)
            try:
                yield supply.first_bad(good, bad, check)
            except (UserError, OSError) as error:
                yield f"Could not bisect {check}: {error}"
    if len(topics) > _TOPICS_NAMED:
        yield f"... and {len(topics) - _TOPICS_NAMED} more."


def _not_run(today: date, version: str, error: UserError | OSError) -> Night:
    reason = error if isinstance(error, UserError) else from_os_error(error)
    return Night(str(today), State.NOT_RUN, str(reason), version)
