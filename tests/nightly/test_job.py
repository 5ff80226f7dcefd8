"""The nightly job's verdicts and history, on builds whose results are given."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import pytest

from tests.support.packages import write_files
from tests.views.runs import failed, known, make_run, passed, without_findings
from tfconform.errors import UserError
from tfconform.nightly.history import Track
from tfconform.nightly.job import Settings, run_track
from tfconform.nightly.site import write_site
from tfconform.nightly.supply import Build
from tfconform.results import Outcome

CHECK = "capi.a.b"
GOOD, BAD, WORSE = passed(CHECK), failed(CHECK, "one"), failed(CHECK, "one", "two")
NOT_RUN = without_findings(CHECK, Outcome.NOT_RUN, "The worker did not start.")


def day(number):
    return date.fromordinal(date(2027, 1, 1).toordinal() + number - 1)


@dataclass
class Job:
    """A supply of builds, and the job around it."""

    folder: Path
    results: dict = field(default_factory=dict)
    checked: list = field(default_factory=list)
    track: str = "linux"

    def builds(self):
        return [Build(f"1.dev{number}", day(number)) for number in self.results]

    def check(self, build):
        self.checked.append(build.version)
        result = self.results[int(build.version.removeprefix("1.dev"))]
        if isinstance(result, BaseException):
            raise result
        return make_run(result, target={"version": build.version}), {}

    def first_bad(self, good, bad, check):
        return f"First bad: after {good}"

    @property
    def history(self):
        return Track(self.folder / "history", self.track)

    def night(self, number, result=None, **settings):
        if result:
            self.results[number] = result
        return run_track(self, self.history, Settings(day(number), **settings))[-1]

    def states(self, *results):
        return [self.night(number, result).state for number, result in enumerate(results, 1)]

    def site(self, number):
        latest = write_site(self.folder / "history", self.folder / "site", day(number))
        return latest, (self.folder / "site/index.html").read_text(encoding="utf-8")

    def files(self):
        return {path: path.read_bytes() for path in self.history.folder.glob("[!.]*/*")}


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def test_a_regression_is_new_only_once_and_is_measured_from_the_last_good_night(job):
    states = job.states(GOOD, GOOD, BAD, BAD, WORSE, GOOD, BAD)
    assert states == ["good", "good", "regressed", "failing", "regressed", "good", "regressed"]
    assert [state.exit_status for state in states] == [0, 0, 1, 0, 1, 0, 1]
    fifth = job.history.nights()[4]
    assert fifth.summary == "1 new regression since 1.dev2, the last good build."
    assert "First bad: after 1.dev4" in fifth.details


def test_a_new_known_defect_is_a_regression(job):
    assert job.states(GOOD, known(CHECK, "string")) == ["good", "regressed"]


def test_the_faults_of_the_first_night_are_no_regression_but_no_pass_either(job):
    assert job.states(BAD, BAD, WORSE) == ["failing", "failing", "regressed"]


def test_accepting_a_build_makes_it_the_good_one_without_checking_it_again(job):
    job.states(GOOD, known(CHECK, "string"))
    assert job.night(2, accept=True).summary == "Accepted with 1 breaking change."
    assert job.night(3, known(CHECK, "string")).state == "good"
    assert job.checked == ["1.dev1", "1.dev2", "1.dev3"]


def test_no_new_build_is_unchanged_and_then_stale(job):
    states = job.states(GOOD, None, None, None)
    assert states == ["good", "unchanged", "unchanged", "stale"] and states[-1].exit_status == 2
    assert job.checked == ["1.dev1"]


def test_an_old_build_is_checked_but_stale_and_still_serves_as_the_good_one(job):
    job.results[1] = GOOD
    assert job.night(9).state == "stale"
    assert job.night(10, BAD).state == "regressed"


@pytest.mark.parametrize("trouble", [NOT_RUN, UserError("No index.", "Wait."), OSError(28, "No space")])
def test_a_night_that_could_not_run_hides_nothing_and_gives_way_to_a_retry(job, trouble):
    assert job.states(GOOD, trouble, BAD) == ["good", "not-run", "regressed"]
    assert job.night(4, trouble).state.exit_status == 2
    assert job.night(4, GOOD).state == "good"
    assert [night.state for night in job.history.nights()] == ["good", "not-run", "regressed", "good"]


@pytest.mark.parametrize("second", [GOOD, BAD, None, UserError("No index.", "Wait.")])
def test_running_twice_changes_nothing_and_gives_the_same_verdict(job, second):
    job.night(1, GOOD)
    first, files = job.night(2, second), job.files()
    assert job.night(2) == first and job.files() == files


def test_a_failed_retry_does_not_take_the_place_of_a_verdict(job):
    job.night(1, GOOD)
    job.results[2] = UserError("No index.", "Wait.")
    assert job.night(1).state == "not-run"
    assert [night.state for night in job.history.nights()] == ["good"]


def test_a_night_killed_at_its_last_step_leaves_the_history_as_it_was(job, monkeypatch):
    job.night(1, GOOD)
    files = job.files()

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", die)
        job.night(2, BAD)
    assert job.files() == files and len(job.history.nights()) == 1
    assert job.night(2).state == "regressed"
    assert sorted(path.name for path in job.history.folder.iterdir()) == ["2027-01-01", "2027-01-02"]


def test_backfill_checks_earlier_builds_once_under_their_own_dates(job):
    job.results |= {1: GOOD, 2: GOOD, 4: BAD, 5: BAD}
    for _ in range(2):
        job.night(5, backfill=2)
    assert [(night.date[-1], night.state) for night in job.history.nights()] == [
        ("2", "good"),
        ("4", "regressed"),
        ("5", "failing"),
    ]


def test_a_damaged_record_is_named(job):
    job.night(1, GOOD)
    (job.history.folder / "2027-01-01/night.json").write_text("<<<<<<< HEAD")
    with pytest.raises(UserError, match=r"night\.json is damaged"):
        job.night(2, GOOD)


def test_the_site_shows_a_track_that_has_gone_silent(job):
    job.night(1, GOOD)
    latest, page = job.site(3)
    assert latest["linux"].state == "not-run"
    assert "<title>NOT-RUN" in page and "has not reported since 2027-01-01" in page


def test_the_site_forgets_a_track_that_never_worked(job):
    Job(job.folder, track="mistyped").night(1, UserError("No such project.", "Check it."))
    job.states(GOOD, GOOD)
    assert list(job.site(1)[0]) == ["linux", "mistyped"] and list(job.site(2)[0]) == ["linux"]


def test_the_site_keeps_the_newest_wheel_of_a_source_build(job):
    def check(build):
        run = make_run(GOOD)
        run.build = {"artifact": f"{build.version}.whl"}
        return run, {}

    job.check = check
    job.states(GOOD, GOOD)
    folder = write_files(
        job.folder / "site/linux/build", dict.fromkeys(["1.dev1.whl", "1.dev2.whl", "mine.whl"], "")
    )
    job.site(2)
    assert sorted(path.name for path in folder.iterdir()) == ["1.dev2.whl", "mine.whl"]
    pages = [path.read_text(encoding="utf-8") for path in sorted(folder.parent.glob("2027*/index.html"))]
    assert ['href="../build/' in page for page in pages] == [False, True]


def test_the_site_keeps_pages_for_the_latest_nights_and_files_of_others(job):
    job.states(GOOD, GOOD)
    job.site(2)
    (job.folder / "site/linux/2027-01-01/notes.txt").write_text("mine")
    for number in range(3, 33):
        job.night(number, GOOD)
    _, page = job.site(32)
    track = job.folder / "site/linux"
    assert [path.name for path in (track / "2027-01-01").iterdir()] == ["notes.txt"]
    assert not (track / "2027-01-02").exists() and len(list(track.glob("*/changes.html"))) == 30
    assert "2027-01-02" in page and "linux/2027-01-02/" not in page
