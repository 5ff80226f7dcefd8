import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfconform.errors import UserError
from tfconform.judgement import Judge
from tfconform.known import Defect, read_defects, shipped_defects
from tfconform.platforms import Platform
from tfconform.results import Finding, Outcome, Result, Run

LINUX = Platform("linux", "x86_64")
RECORD = "- check: capi.a[CPU]\n  keys: [int8]\n  reason: Wrong.\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "known.yaml").write_bytes(text.encode())
        return read_defects(tmp_path / "known.yaml")

    return read


@pytest.mark.parametrize(
    ("fields", "holds", "does_not"),
    [
        ("versions: 2.20", ("2.20.1", LINUX, "wheel"), ("2.2.0", LINUX, "wheel")),
        ("versions: [2.16.2, '>=2.21']", ("2.23.0", LINUX, "wheel"), ("2.16.1", LINUX, "wheel")),
        ("versions: '>=2.13'", ("2.13.0", LINUX, "wheel"), ("", LINUX, "wheel")),
        ("platforms: Linux", ("2.20.0", LINUX, "wheel"), ("2.20.0", Platform("macos", "x86_64"), "wheel")),
        (
            "platforms: linux-x86_64",
            ("2.20.0", LINUX, "wheel"),
            ("2.20.0", Platform("linux", "arm64"), "wheel"),
        ),
        ("KINDS: wheel", ("2.20.0", LINUX, "venv"), ("2.20.0", LINUX, "conda")),
    ],
)
def test_scope(read, fields, holds, does_not):
    (defect,) = read(f"{RECORD}  {fields}\n")
    assert defect.holds_for(*holds) and not defect.holds_for(*does_not)


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read("\ufeff\r\n" + RECORD.replace("\n", "\r\n\r\n")) == read(RECORD)
    assert read("# nothing yet\n") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RECORD + "  verison: 2.20\n", "Did you mean 'versions'"),
        (RECORD + "  platforms: linx\n", "Did you mean 'linux'"),
        (RECORD + "  versions: latest\n", "not a version or a range"),
        (RECORD + "  keys: [half]\n", "given twice"),
        (RECORD.replace("Wrong.", ""), "has no `reason`"),
        (RECORD.replace("[int8]", "[{a: b}]"), "must be text"),
        ("check: a\n", "not a list of records"),
        ("- check: [", "not valid YAML"),
        ("[" * 1000, "nested deeper"),
    ],
)
def test_mistakes_are_named(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


def judged(defect, *findings, outcome=Outcome.PASSED, baseline=None):
    return Judge([defect], baseline).judge(Result("capi.a[CPU]", "capi", outcome, findings=findings)).outcome


ABORTS = Defect("id", checks=("capi.a[*]",), keys=("int*",), reason="Aborts.", evidence=("SIGABRT",))
ABORT = Finding("int8", "SIGABRT in TFE_Execute", outcome=Outcome.CRASHED)


def test_only_the_recorded_fault_is_known():
    assert judged(ABORTS, ABORT) is Outcome.KNOWN
    assert judged(ABORTS, ABORT, Finding("half", "wrong value")) is Outcome.FAILED
    assert judged(ABORTS, Finding("int8", "SIGSEGV", outcome=Outcome.CRASHED)) is Outcome.CRASHED
    assert judged(ABORTS, ABORT, outcome=Outcome.NOT_RUN) is Outcome.NOT_RUN


def test_a_pass_is_a_fix_unless_the_fault_comes_and_goes():
    assert judged(ABORTS) is Outcome.FIXED
    assert judged(ABORTS, outcome=Outcome.SKIPPED) is Outcome.SKIPPED
    assert judged(Defect("id", ("capi.*",), ("*",), "Rare.", sometimes=True)) is Outcome.PASSED


def test_a_fault_may_show_in_other_checks_but_need_not():
    defect = Defect("id", ("other",), ("int8",), "", also_in=("capi.*",))
    assert judged(defect) is Outcome.PASSED
    assert judged(defect, Finding("int8", "wrong")) is Outcome.KNOWN
    assert judged(defect, Finding("int16", "wrong")) is Outcome.FAILED


def test_a_baseline_does_not_excuse_a_wrong_value_that_became_a_crash():
    unrelated = Defect("id", ("other",), ("*",), "")
    baseline = Run({}, [Result("capi.a[CPU]", "capi", Outcome.FAILED, findings=(Finding("int8", "wrong"),))])
    assert judged(unrelated, Finding("int8", "wrong"), baseline=baseline) is Outcome.KNOWN
    assert judged(unrelated, ABORT, baseline=baseline) is Outcome.CRASHED


@given(key=st.text(min_size=1).filter(lambda text: "*" not in text), other=st.text())
def test_a_key_without_a_star_matches_only_itself(key, other):
    defect = Defect("id", ("a",), (key,), "")
    assert defect.explains(Finding(key, ""))
    assert defect.explains(Finding(other, "")) == (other == key)


def test_the_shipped_records_read():
    assert all(defect.reason for defect in shipped_defects())
