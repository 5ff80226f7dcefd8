"""`tfconform bisect`, against a local index."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfconform.bisect import narrowed

CHECK = "audit.made.no_faults"


@pytest.fixture
def bisect(tfconform, index):
    def run(good, bad, check=CHECK):
        return tfconform("bisect", "tf-nightly", "--good", good, "--bad", bad, "--check", check)

    return run


@given(st.integers(2, 60), st.data())
def test_the_search_keeps_the_first_bad_and_leaves_only_what_cannot_be_tested(count, data):
    first_bad = data.draw(st.integers(1, count - 1))
    untestable = data.draw(st.sets(st.integers(0, count)))
    asked = []

    def is_bad(version):
        asked.append(version)
        return None if version in untestable else version >= first_bad

    last_good, *between, found = narrowed(range(count), is_bad)
    assert last_good < first_bad <= found and set(between) <= untestable
    assert len(set(asked)) == len(asked) <= math.ceil(math.log2(count)) + len(untestable)


def test_it_steps_over_what_cannot_be_fetched_and_reuses_the_cache(bisect, index):
    for version, *members in [["1"], ["2"], ["4"], ["5rc1", "fault"], ["5", "fault"]]:
        index.publish(version, *members)
    del index.files[index.publish("3")]
    index.yanked.add(index.publish("4.1", "fault"))
    done = bisect("1", "5")
    assert done.status == 0 and "\nLast good: tf-nightly 4\nFirst bad: tf-nightly 5\n" in done.output
    assert "3: stepped over" in done.output and "fault: it must not be there" in done.output

    index.requests.clear()
    assert "First bad: tf-nightly 5\n" in bisect("4", "5").output
    assert not [path for path in index.requests if path.startswith("/files")]


def test_it_says_when_an_untested_version_may_be_the_first(bisect, index):
    index.publish("1"), index.publish("2", "unrunnable"), index.publish("3", "fault")
    assert "First bad: tf-nightly 3 (or 2, which could not be tested)" in bisect("1", "3").output


def test_findings_that_the_good_end_has_too_are_left_aside(bisect, index):
    index.publish("1", "fault-old"), index.publish("2", "fault-old", "fault-passing")
    index.publish("3", "fault-old", "fault-new")
    assert "First bad: tf-nightly 3\n  fault-new" in bisect("1", "3").output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("1", "2"), "passes on tf-nightly 2, the bad end"),
        (("4", "5"), "fails on tf-nightly 4, the good end"),
        (("3", "4"), "The good end, 3, cannot be verified"),
        (("4", "1"), "is not older than"),
        (("1", "9"), "The nearest versions are 3, 4, 5"),
        (("1", "latest"), "is not a version"),
        (("1", "4", "no_faults"), f"Did you mean {CHECK}?"),
    ],
)
def test_wrong_ends_or_ids_are_refused(bisect, index, arguments, cause):
    for version, *members in [["1"], ["2"], ["3", "unrunnable"], ["4", "fault"], ["5", "fault"]]:
        index.publish(version, *members)
    done = bisect(*arguments)
    assert done.status == 2 and cause in done.output and "First bad" not in done.output
