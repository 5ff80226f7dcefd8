"""`git bisect run` and the nightly job on the small workspace, with a real engine and real Bazel."""

import shlex
import sys

import pytest

from tests.nightly.test_command import broken_links
from tests.rig.building import HOST_ENV

pytestmark = pytest.mark.rig

CHECK = "audit.binaries.no_executable_stack"


def plant_an_executable_stack(workspace):
    build = (workspace.path / "tensorflow/c/BUILD").read_text()
    assert "linkshared = True," in build
    flag = 'linkshared = True, linkopts = ["-Wl,-z,execstack"],'
    workspace.write("tensorflow/c/BUILD", build.replace("linkshared = True,", flag))
    return workspace.commit("Plant the fault")


def test_git_bisect_finds_a_planted_commit_and_skips_one_that_does_not_build(
    workspace, rig_env, private_cache
):
    good = workspace.git("rev-parse", "HEAD")
    planted = plant_an_executable_stack(workspace)
    workspace.break_the_compile()
    broken = workspace.commit("Break the build")
    workspace.git("revert", "--no-edit", "HEAD")
    workspace.write("NOTES", "harmless")
    workspace.commit()

    workspace.git("bisect", "start", "HEAD", good)
    step = ["tfconform", "build", f"{HOST_ENV},{rig_env}", "--source", ".", "--git-bisect", "-k", CHECK]
    output = workspace.git("bisect", "run", sys.executable, "-m", *step)
    assert f"{planted} is the first bad commit" in output
    assert f"git bisect skip {broken}" in workspace.git("bisect", "log")


def test_nights_built_from_source(tfconform, workspace, rig_env, private_cache):
    env = f"{HOST_ENV},{rig_env}"

    def night(day):
        arguments = ["--build", env, "--source", workspace.path, "-k", CHECK, "--date", f"2027-01-0{day}"]
        return tfconform("nightly", *arguments)

    good = workspace.git("rev-parse", "HEAD")
    assert night(1).status == 0
    assert "UNCHANGED" in night(2).output

    bad = plant_an_executable_stack(workspace)
    done = night(3)
    step = shlex.join(["tfconform", "build", env, "--source", ".", "--git-bisect", "-k", CHECK])
    assert (
        done.status == 1
        and f"git bisect start {bad[:12]} {good[:12]} && git bisect run {step}" in done.output
    )

    workspace.break_the_compile()
    workspace.commit()
    done = night(4)
    assert done.status == 2 and "The build gave no wheel" in done.output
    assert "undeclared_name" in next(done.out.glob("*/2027-01-04/build.log")).read_text()
    assert broken_links(done.out) == []
