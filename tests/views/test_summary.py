"""Root causes, the terminal summary, and the output folder."""

from pathlib import Path

import pytest

from tests.views.runs import failed, known, make_run, passed
from tfconform.errors import UserError
from tfconform.results import Outcome, Run
from tfconform.views import show_summary, write_report
from tfconform.views.causes import hits_of, known_causes, new_causes
from tfconform.views.folder import remove_files


def crash(check, message):
    return failed(check, "float32", message=message, outcome=Outcome.CRASHED)


def causes(*results):
    return [(cause.headline, len(cause.hits)) for cause in new_causes(hits_of(make_run(*results)))]


@pytest.fixture
def summary(capsys):
    def show(run):
        show_summary(run, Path("out"))
        return capsys.readouterr().out

    return show


def test_one_crash_in_a_hundred_checks_is_one_cause():
    message = (
        "case {0}: SIGABRT; the last C call was TFE_Execute\n"
        "2027-01-01 00:00:{0:02}.1: F tensor.cc:7] Check failed: IsAligned() ptr = 0x7f00000{0:03}"
    )
    assert causes(*(crash(f"capi.a.b{n}", message.format(n)) for n in range(100))) == [
        ("SIGABRT in TFE_Execute: Check failed: IsAligned() ptr = 0x...", 100)
    ]


def test_crashes_with_another_signal_call_or_reason_stay_apart():
    messages = [
        "SIGABRT; the last C call was TFE_Execute\nF0000 00:00:1.2 77 a.cc:1] one reason",
        "SIGABRT; the last C call was TFE_Execute\nF0000 00:00:1.2 77 a.cc:2] another",
        "SIGSEGV; the last C call was TFE_Execute",
        "SIGSEGV; the last C call was TF_SessionRun",
    ]
    assert len(causes(*(crash(f"capi.a.b{n}", message) for n, message in enumerate(messages)))) == 4


def test_an_error_that_several_checks_meet_is_one_cause_but_a_bare_assertion_is_not():
    error = "StatusError: TF_NewGraph gave INTERNAL"
    assert causes(
        failed("capi.a.one", "x", message=f"2x2: {error}\n(at a.py:1)"),
        failed("capi.b.two", "y", message=f"{error}\n(at b.py:2)"),
        failed("capi.c.three", "assertion", message="assert 1 == 2"),
        failed("capi.d.four", "assertion", message="assert 1 == 2"),
    ) == [(error, 2), ("Not met: What capi.c.three requires.", 1), ("Not met: What capi.d.four requires.", 1)]


def test_the_variants_of_a_check_are_one_cause():
    assert len(causes(failed("capi.a.b[sync]", "int8", "int16"), failed("capi.a.b[async]", "int8"))) == 1


def test_a_faulty_op_is_one_cause_until_so_many_fail_that_the_check_says_more():
    assert causes(failed("ops.values.a", "Exp float32"), failed("ops.shapes.a", "Exp float64: empty")) == [
        ("The op Exp does not behave as required.", 2)
    ]
    assert len(causes(failed("ops.values.a", *(f"Op{n} float32" for n in range(50))))) == 1


def test_a_known_defect_is_one_item_across_checks():
    run = make_run(known("capi.a.b", "string"), known("python.a.b", "string"))
    assert [len(cause.by_check) for cause in known_causes(hits_of(run), run)] == [2]
    assert not new_causes(hits_of(run))


def test_the_summary_stays_short_with_a_hundred_known_defects(summary):
    run = make_run(*(failed(f"capi.a.b{n}", "key", defect=str(n)) for n in range(100)))
    run.defects = {str(n): {"reason": f"Defect {n}. " * 40, "link": ""} for n in range(100)}
    lines = summary(run).splitlines()
    assert "100 known defects:" in lines and "  ... and 90 more in the report." in lines
    assert len(lines) < 20 and max(map(len, lines)) <= 110


def test_a_failure_is_shown_with_evidence_and_a_rerun_command(summary):
    text = summary(
        make_run(*(crash(f"capi.a.b{n}", "SIGSEGV\x1b[2J") for n in range(100)), passed("capi.c.d"))
    )
    assert text.count("CRASHED") == 1 and "float32: SIGSEGV\\x1b[2J" in text
    assert "and 96 more" in text and "Rerun: tfconform check my.whl -k capi.a.b0" in text
    assert "FAIL  tensorflow_cpu 2.21.0 (manylinux_2_27_x86_64): 100 crashed, 1 passed" in text


def test_strict_shows_known_defects_as_failures(summary):
    run = make_run(known("capi.a.b", "string"))
    assert "Rerun:" not in summary(run)
    run.options["strict"] = True
    assert "Rerun:" in summary(run)


def test_a_failed_build_has_a_report_with_its_log(tmp_path, summary):
    run = Run({"name": "tensorflow"}, [failed("build/wheel_builds", "//:wheel")])
    run.build = {"log": "build.log", "uncommitted edits": False}
    write_report(run, tmp_path)
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert '<a href="build.log">' in page and "Uncommitted edits" in page
    assert "FAIL  tensorflow: 1 failed" in summary(run)


def test_files_of_others_are_neither_replaced_nor_removed(tmp_path):
    write_report(make_run(), tmp_path)
    (tmp_path / "index.html").write_text("my home page")
    with pytest.raises(UserError, match="did not write it"):
        write_report(make_run(), tmp_path)
    remove_files(tmp_path, ["index.html", "results.json", "junit.xml"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my home page"]
