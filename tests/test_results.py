import json

import pytest

from tfconform.errors import UserError
from tfconform.results import Finding, Outcome, Result, Run, load_run


def run_of(*outcomes, **fields):
    return Run(
        {"name": "tf"},
        [Result(f"capi.{n}", "capi", Outcome(each)) for n, each in enumerate(outcomes)],
        **fields,
    )


@pytest.mark.parametrize(
    ("run", "status"),
    [
        (run_of("passed", "known", "fixed", "skipped"), 0),
        (run_of("passed", "not-run"), 2),
        (run_of("passed", complete=False), 2),
        (run_of("known", options={"strict": True}), 1),
        *((run_of("not-run", failure), 1) for failure in ("failed", "crashed", "timeout")),
    ],
)
def test_exit_status(run, status):
    assert run.exit_status == status


def test_a_saved_run_opens_whole(tmp_path):
    finding = Finding("caf\u00e9\udc80", "SIGABRT", known=True, defect="d", outcome=Outcome.CRASHED)
    run = Run(
        {"name": "tf"},
        [Result("capi.a", "capi", Outcome.KNOWN, findings=(finding,))],
        facts={"glibc": "2.27"},
    )
    (tmp_path / "results.json").write_text(run.to_json())
    assert load_run(tmp_path) == run


def test_the_fixed_keys_are_enough_and_later_ones_are_ignored(tmp_path):
    finding = {"key": "TF_AssignVariable", "message": "absent", "known": False, "later": 1}
    result = {"id": "a", "group": "audit", "outcome": "failed", "message": "", "findings": [finding]}
    (tmp_path / "results.json").write_text(
        json.dumps({"format": 1, "target": {}, "results": [result], "later": 1})
    )
    assert load_run(tmp_path).results[0].findings == (Finding("TF_AssignVariable", "absent"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "not a results file"), ("[]", "not a results file"), ('{"format": 2}', "Upgrade")],
)
def test_other_files_are_refused(tmp_path, text, cause):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_run(tmp_path)
