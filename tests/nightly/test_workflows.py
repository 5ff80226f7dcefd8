"""The GitHub workflows, the action, and the script that keeps the history on a branch."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.rig.building import provided
from tests.support.packages import make_wheel, write_files

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "ci/nightly/history.sh"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())

pytestmark = pytest.mark.skipif(
    not (shutil.which("git") and shutil.which("bash")), reason="needs git and bash"
)


def run(*command, cwd, check=True, **env):
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **env}, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@pytest.mark.rig
def test_actionlint_and_shellcheck_find_nothing(tmp_path):
    tools = Path(provided("RIG_ACTIONLINT", "actionlint and shellcheck")) / "bin"
    # actionlint reads an action's inputs and outputs but not its steps, so those are linted as a job.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    as_workflow = tmp_path / "action-steps.yml"
    as_workflow.write_text(
        yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})
    )
    workflows = [*ROOT.glob(".github/workflows/*.yml"), as_workflow]
    run(tools / "actionlint", "-shellcheck", tools / "shellcheck", *workflows, cwd=ROOT)
    run(tools / "shellcheck", SCRIPT, cwd=ROOT)


def test_the_action_checks_each_target_and_reports_the_status(tmp_path, suite, private_cache):
    make_wheel(tmp_path / "my wheels", {"fault": ""})
    (tmp_path / "tfconform").symlink_to(sys.prefix)
    (script,) = (step["run"] for step in ACTION["runs"]["steps"] if step.get("id") == "check")
    done = run(
        *("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script),
        cwd=tmp_path,
        check=False,
        TARGETS="my wheels/*.whl\n",
        ARGS="--only audit\n--strict",
        OUT="the report",
        RUNNER_TEMP=str(tmp_path),
        GITHUB_OUTPUT="output",
        GITHUB_STEP_SUMMARY="summary",
    )
    assert done.returncode == 1 and (tmp_path / "output").read_text() == "status=1\n", done.stderr
    assert "\n    FAIL  tensorflow_cpu" in (tmp_path / "summary").read_text()
    assert (tmp_path / "the report/index.html").exists()


def test_the_history_gathers_the_nights_of_separate_jobs(tmp_path):
    run("git", "init", "--quiet", "--bare", "origin", cwd=tmp_path)

    def job(name):
        run("git", "clone", "--quiet", (tmp_path / "origin").as_uri(), name, cwd=tmp_path)
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        run("git", *identity, "commit", "--quiet", "--allow-empty", "-m", "Code", cwd=tmp_path / name)
        run(SCRIPT, "fetch", cwd=tmp_path / name)
        return tmp_path / name

    for night, tracks in enumerate([["linux", "macos"], ["linux"]]):
        for track in ("linux", "macos"):
            clone = job(f"{track}-{night}")
            files = {f"{track}/{night}/night.json": "{}"} if track in tracks else {}
            write_files(clone / "tfconform-history", {**files, f"{track}/.staging/results.json": "{"})
            run(SCRIPT, "pack", tmp_path / f"{track}.tar", cwd=clone)
        run(SCRIPT, "push", *tmp_path.glob("*.tar"), "none-*.tar", cwd=job(f"publish-{night}"))
    stored = run("git", "ls-tree", "-r", "--name-only", "nightly-history", cwd=tmp_path / "origin").stdout
    assert stored.split() == ["linux/0/night.json", "linux/1/night.json", "macos/0/night.json"]


def test_a_remote_that_does_not_answer_is_not_an_empty_history(tmp_path):
    run("git", "init", "--quiet", cwd=tmp_path)
    run("git", "remote", "add", "origin", tmp_path / "gone", cwd=tmp_path)
    assert run(SCRIPT, "fetch", cwd=tmp_path, check=False).returncode != 0
    assert not (tmp_path / "tfconform-history").exists()
