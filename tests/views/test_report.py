"""`tfconform report`: shards, and several runs."""

import json
import re

import pytest

from tests.support.packages import make_wheel
from tests.support.suites import make_suite
from tests.views.runs import failed, make_run, passed, save, without_findings
from tfconform.errors import UserError
from tfconform.results import Outcome
from tfconform.views.collection import write_collection
from tfconform.views.plots import plot

AUDIT = """
def test_files(record):
    record.fact("Files", 1)
    record.inventory("needed", ["libc.so.6"])
"""
CAPI = """
@pytest.mark.parametrize("number", range(7))
def test_case(number, record, findings):
    record.cover("ops.values", [f"Op{number}"])
    record.inventory("op_table", {f"Op{number}": {"float32": "passed"}})
    record.note(f"Note {number // 2}")
    if number in (2, 4):
        findings.add(f"key{number}", "it is wrong")
"""
DEFECTS = "- {check: '*', keys: [key4], reason: It always was.}"


def shard(number, count=3, selected=("capi.a.a", "capi.a.b", "capi.a.c"), **target):
    run = make_run(passed(selected[number - 1]), target=target)
    run.options, run.selected = {"shard": [number, count]}, list(selected)
    return run


def report(tmp_path, *runs):
    paths = [save(run, tmp_path / "saved" / str(number)) for number, run in enumerate(runs)]
    return write_collection(paths, tmp_path / "out")


def without_times(run):
    results = [{**result, "seconds": 0} for result in run["results"]]
    return {**run, "results": results, "started": "", "seconds": 0, "notes": sorted(run["notes"])}


def test_merged_shards_equal_an_unsharded_run(tfconform, tmp_path, private_cache):
    wheel, env = make_wheel(tmp_path), make_suite(tmp_path / "suite", DEFECTS, audit=AUDIT, capi=CAPI)
    whole = tfconform("check", wheel, "--out", "whole", env=env)
    for number in (1, 2, 3):
        tfconform("check", wheel, "--shard", f"{number}/3", "--out", f"shards/{number}", env=env)
    merged = tfconform("report", "shards", "--out", "merged")
    assert merged.status == whole.status == 1
    assert without_times(merged.run) == without_times(whole.run)
    assert (merged.out / "junit.xml").exists()


def test_a_missing_shard_makes_the_run_incomplete(tmp_path, capsys):
    assert report(tmp_path, shard(3), shard(1)) == 2
    assert "Missing shard: 2/3." in capsys.readouterr().out
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert [result["outcome"] for result in results] == ["passed", "not-run", "passed"]


def test_a_shard_of_another_file_fills_no_gap(tmp_path):
    assert report(tmp_path, shard(1), shard(2), shard(3, sha256="other")) == 2


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (shard(1), "given twice"),
        (shard(2, count=4), "same way"),
        (shard(2, selected=("a.b", "c.d")), "same way"),
    ],
)
def test_shards_that_do_not_fit_together_are_refused(tmp_path, other, cause):
    with pytest.raises(UserError, match=cause):
        report(tmp_path, shard(1), other)


def test_merging_twice_into_the_folder_of_the_shards_gives_the_same(tmp_path):
    for number in (1, 2, 3):
        save(shard(number), tmp_path / str(number))
    for _ in range(2):
        assert write_collection([tmp_path], tmp_path) == 0
        assert "3 passed" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert not (tmp_path / "runs").exists()


def test_the_worst_run_decides_and_versions_are_in_order(tmp_path, capsys):
    runs = [
        make_run(passed("capi.a.b"), target={"version": "2.10.0"}),
        make_run(failed("capi.a.b", "key"), target={"version": "2.9.0"}),
        make_run(without_findings("capi.a.b", Outcome.NOT_RUN, "why"), target={"version": "2.11.0"}),
    ]
    assert report(tmp_path, *runs) == 1
    assert re.findall(r"^(\w+) .* (2\.\d+)\.0:", capsys.readouterr().out, re.M) == [
        ("FAIL", "2.9"),
        ("PASS", "2.10"),
        ("INCOMPLETE", "2.11"),
    ]


def test_only_the_newest_of_many_runs_get_pages(tmp_path):
    report(tmp_path, *(make_run(passed("capi.a.b"), target={"version": f"2.{n}"}) for n in range(40)))
    pages = {path.name for path in (tmp_path / "out/runs").iterdir()}
    assert len(pages) == 30 and "40-2.39" in pages and "1-2.0" not in pages


def test_links_to_a_build_still_lead_to_its_files(tmp_path):
    built = make_run(passed("capi.a.b"))
    built.build = {"log": "build.log"}
    report(tmp_path, built, make_run(passed("capi.a.b"), target={"version": "3"}))
    page = tmp_path / "out/runs/1-2.21.0/index.html"
    link = re.search(r'href="([^"]*build\.log)"', page.read_text(encoding="utf-8"))[1]
    assert (page.parent / link).resolve() == tmp_path / "saved/0/build.log"


def test_a_run_with_no_result_is_a_gap_in_a_plot_and_not_a_zero():
    drawn = plot("Checks passed", {"passed": [900, 901, None, 902]}, str)
    assert [label for _, label in drawn.ticks] == ["900", "902"]
    assert drawn.lines[0].path.count("M") == 2


@pytest.mark.parametrize("name", ["missing.json", "empty", "text.json"])
def test_what_is_no_result_gets_a_message(tmp_path, name):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.json").write_text("[]")
    with pytest.raises(UserError, match=name):
        write_collection([tmp_path / name], tmp_path / "out")
