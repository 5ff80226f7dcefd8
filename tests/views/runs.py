"""Runs made by hand, for the tests of whatever reads results."""

from tfconform.results import Finding, Outcome, Result, Run

DEFECT = {"reason": "Exporting a string tensor aborts.", "link": "https://example.invalid/1"}
ABORT = "SIGABRT; the last C call was TFE_HandleToDLPack"


def passed(check):
    return Result(check, check.partition(".")[0], Outcome.PASSED, title="It holds.")


def without_findings(check, outcome, message):
    return Result(check, check.partition(".")[0], outcome, message)


def failed(check, *keys, message="it is wrong", outcome=Outcome.FAILED, defect=""):
    findings = tuple(Finding(key, message, bool(defect), defect, outcome) for key in keys)
    return Result(
        check,
        check.partition(".")[0],
        Outcome.KNOWN if defect else outcome,
        f"{keys[0]}: {message}",
        findings,
        title=f"What {check.partition('[')[0]} requires.",
        rerun=f"tfconform check my.whl -k {check}",
    )


def known(check, *keys):
    return failed(check, *keys, message=ABORT, outcome=Outcome.CRASHED, defect="abort")


def make_run(*results, exported=(), target=None, started="2027-01-01T00:00:00+00:00", **inventory):
    return Run(
        {
            "name": "tensorflow_cpu",
            "version": "2.21.0",
            "platform": "manylinux_2_27_x86_64",
            "os": "linux",
            "arch": "x86_64",
            "kind": "wheel",
            "origin": "my.whl",
            "sha256": "ab" * 32,
            "size": 250 << 20,
            **(target or {}),
        },
        list(results),
        coverage={"functions": {"exported": list(exported)}},
        inventory=inventory,
        defects={"abort": DEFECT},
        started=started,
    )


def save(run, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(run.to_json())
    return folder
