"""The source checks that ask Bazel, on the small workspace, which downloads nothing."""

from pathlib import Path

import pytest

from tests.rig.building import provided

pytestmark = pytest.mark.rig

PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'
WHEEL_BUILD = """
USED = ["png", "zlib", "excused"]
config_setting(name = "static", define_values = {"framework_shared_object": "false"})
filegroup(name = "core", srcs = select({":static": %s, "//conditions:default": %s}))
filegroup(name = "wheel", srcs = [":core"] + ["//vendor/" + each for each in USED])
filegroup(name = "licenses", srcs = %s)
"""


@pytest.fixture
def bazel(tmp_path):
    prefix = Path(provided("RIG_BAZEL", "Bazel from conda-forge"))
    install_base = next(prefix.glob("share/bazel/install/*/"))
    flags = f"--install_base={install_base} --output_user_root={tmp_path}/root"
    flags += " --host_jvm_args=-XX:TieredStopAtLevel=1"  # halves the CPU time of a short run
    script = tmp_path / "bazel"
    script.write_text(f'#!/bin/sh\nJAVA_HOME={prefix}/lib/jvm exec {prefix}/bin/bazel {flags} "$@"\n')
    script.chmod(0o755)
    return script


def lay_out(workspace, static, shared, notices):
    for name in ("png", "zlib", "excused", "unused"):
        workspace.write(f"vendor/{name}/LICENSE", "")
        rules = f'licenses(["notice"])\nexports_files(["LICENSE"])\nfilegroup(name = "{name}")\n'
        workspace.write(f"vendor/{name}/BUILD", PUBLIC + rules)
    libraries = "".join(
        f'filegroup(name = "{name}", visibility = ["//visibility:public"])\n'
        for name in ("cudart", "cudart_headers")
    )
    workspace.append("third_party/local_config_cuda/cuda/BUILD", libraries)
    exceptions = "  cat > $BATS_TEST_TMPDIR/allowed_to_be_missing <<EOF\r\n//vendor/excused\r\nEOF\r\n"
    workspace.write("ci/official/utilities/code_check_full.bats", exceptions)
    labels = (
        [f"@local_config_cuda//cuda:{static}"],
        [f"@local_config_cuda//cuda:{shared}"],
        [f"//vendor/{name}:LICENSE" for name in notices],
    )
    workspace.write("tensorflow/tools/pip_package/BUILD", WHEEL_BUILD % labels)


def test_faults_are_found_under_the_configuration_that_has_them(workspace, source_checks, bazel):
    lay_out(workspace, static="cudart", shared="cudart_headers", notices=["png", "unused"])
    done = source_checks("--bazel", bazel, "-k", "wheel")
    assert done.outcomes["no_cuda_dependency"] == "passed", done.results
    assert sorted(done.findings["licences_match"]) == ["//vendor/unused", "//vendor/zlib"]
    (path,) = done.findings["no_cuda_dependency_when_static"].values()
    assert path.endswith("pip_package:core -> @local_config_cuda//cuda:cudart")


def test_the_other_way_round(workspace, source_checks, bazel):
    lay_out(workspace, static="cudart_headers", shared="cudart", notices=["png", "zlib"])
    before = workspace.git("status", "--short", "--ignored")
    assert source_checks("--bazel", bazel, "-k", "wheel").outcomes == {
        "licences_match": "passed",
        "no_cuda_dependency": "failed",
        "no_cuda_dependency_when_static": "passed",
    }
    assert workspace.git("status", "--short", "--ignored") == before


def test_a_tree_that_does_not_load_is_skipped_with_bazels_reason(workspace, source_checks, bazel):
    workspace.append("WORKSPACE", 'fail("no such toolchain")\n')
    done = source_checks("--bazel", bazel, "-k", "licences")
    (result,) = done.results.values()
    assert result["outcome"] == "skipped"
    assert "Bazel cannot load the tree" in result["message"]
