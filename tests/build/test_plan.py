import os
import re
import shlex

import pytest

from tfconform.build.checkout import UnbuildableError
from tfconform.build.layers import load_env, shipped_envs
from tfconform.build.plan import Machine, make_plan
from tfconform.build.source import find_source
from tfconform.errors import UserError

# The shape of the release configs from 2.17 to 2.20.
NEEDS_UPSTREAMS_IMAGE = """
build:avx_linux --copt=-mavx
build:release_cpu_linux --config=avx_linux
build:release_cpu_linux --repo_env=TF_SYSROOT="/dt9"
"""


def configs(plan):
    return [flag.removeprefix("--config=") for flag in plan.command if flag.startswith("--config=")]


@pytest.mark.parametrize(
    ("cores", "memory_gb", "settings", "jobs"),
    [(8, 64, [], 8), (64, 16, [], 6), (8, 4, [], 1), (64, 256, ["memory_gb=11"], 4), (2, 4, ["jobs=9"], 9)],
)
def test_jobs_fit_the_memory(plan, cores, memory_gb, settings, jobs):
    assert f"--jobs={jobs}" in plan("cpu", *settings, cores=cores, memory_gb=memory_gb).command


def test_the_checkout_is_mounted_read_only_and_commands_get_a_copy(plan, workspace):
    assert plan("cpu").container.mounts[0] == (workspace.path, "/src", False)
    edited = plan("cpu", "pre_build=git apply fix.patch")
    assert edited.builds_a_copy
    assert not any(m.writable for m in edited.container.mounts if m.source.is_relative_to(workspace.path))


def test_a_release_config_that_needs_upstreams_image_is_replaced(plan, workspace):
    assert configs(plan("cpu")) == ["release_cpu_linux"]
    workspace.write(".bazelrc", NEEDS_UPSTREAMS_IMAGE)
    replaced = plan("cpu")
    assert configs(replaced) == ["avx_linux"]
    assert "--repo_env=CC=/usr/lib/llvm-19/bin/clang" in replaced.command
    assert "needs TensorFlow's own image" in replaced.notes[0]
    assert configs(plan("cpu", "image=localhost/upstreams")) == ["release_cpu_linux"]


def test_a_nightly_is_versioned_by_flags_or_else_by_the_checkouts_script(plan, workspace):
    current = plan("cpu,nightly", "build_date=2027-01-31")
    assert "--repo_env=WHEEL_NAME=tf_nightly_cpu" in current.command
    assert "--repo_env=ML_WHEEL_BUILD_DATE=2027-01-31" in current.command
    assert not current.builds_a_copy
    workspace.write(".bazelrc", NEEDS_UPSTREAMS_IMAGE)
    older = plan("cpu,nightly")
    assert older.pre_build[0][-1].endswith("update_version.py --nightly")
    assert older.builds_a_copy


def test_a_release_takes_a_suffix(plan):
    flags = {"--repo_env=ML_WHEEL_TYPE=release", "--repo_env=ML_WHEEL_VERSION_SUFFIX=-rc1"}
    assert flags <= set(plan("cpu,release", "version_suffix=-rc1").command)
    with pytest.raises(UserError, match="only to a release"):
        plan("cpu", "version_suffix=-rc1")


def test_remote_execution_overrides_the_checkouts_local_strategy(plan):
    command = plan(
        "cpu,remote-execution", "remote_executor=grpc://localhost:1", "remote_instance=main"
    ).command
    wanted = [
        "remote_executor=grpc://localhost:1",
        "remote_instance_name=main",
        "spawn_strategy=remote,local",
    ]
    assert {f"--{flag}" for flag in wanted} <= set(command)


def test_two_remote_caches_are_refused(plan):
    with pytest.raises(UserError, match="one remote cache"):
        plan("cpu,public-cache,remote-cache", "remote_cache=http://localhost:1")


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        (".bazelrc", "build:release_cpu_linux2 -c opt", "Did you mean 'release_cpu_linux2'?"),
        (".bazelrc", "test:release_cpu_linux -c opt", "no config called 'release_cpu_linux'"),
        (".bazelversion", "\n", "no .bazelversion"),
        ("tensorflow/tools/pip_package/BUILD", 'sh_binary(name = "build_pip_package")', "2.17 or later"),
        ("requirements_lock_3_9.txt", "", "only for 3.9"),
    ],
)
def test_a_checkout_that_cannot_be_built_is_refused(plan, workspace, file, text, words):
    workspace.write(file, text)
    with pytest.raises(UnbuildableError, match=re.escape(words)):
        plan("cpu")


def test_a_folder_that_is_no_workspace_is_refused(plan, workspace):
    (workspace.path / "WORKSPACE").unlink()
    with pytest.raises(UnbuildableError, match="top folder"):
        plan("cpu")
    workspace.write("MODULE.bazel", "")
    assert plan("cpu")


def test_a_config_may_come_from_an_import_an_envs_rc_or_a_patch(plan, workspace, tmp_path):
    with pytest.raises(UnbuildableError):
        plan("cpu", "bazel_args=--config=vendor")
    (tmp_path / "own.rc").write_bytes(b"\xef\xbb\xbfcommon:vendor \\\r\n  -c opt # why\r\n")
    assert plan("cpu", "configs=vendor", f"bazelrc={tmp_path / 'own.rc'}")
    assert plan("cpu", "configs=vendor", "pre_build=git apply vendor.patch")
    workspace.write("vendor/rc", "build:vendor -c opt")
    assert (
        "--bazelrc=/src/vendor/rc" in plan("cpu", "configs=vendor", "bazelrc=%workspace%/vendor/rc").command
    )
    workspace.append(".bazelrc", "import %workspace%/vendor/rc\n")
    assert plan("cpu", "configs=vendor")


def test_a_config_that_names_itself_is_refused(plan, workspace):
    workspace.append(".bazelrc", "build:release_cpu_linux --config a\nbuild:a --config=release_cpu_linux\n")
    with pytest.raises(UserError, match="release_cpu_linux -> a -> release_cpu_linux"):
        plan("cpu")


def test_a_dry_run_needs_no_engine_and_prints_each_command_whole(tfconform, plan, workspace, private_cache):
    no_engine = {"DOCKER_HOST": f"unix://{workspace.path}/absent.sock", "COLUMNS": "40"}
    arguments = ["--source", workspace.path, "--set", "jobs=3", "--env", "disk-cache", "--dry-run"]
    done = tfconform("build", "cuda,py312", "windows", *arguments, env=no_engine)
    assert done.status == 0
    for spec in ("cuda,py312,disk-cache", "windows,disk-cache"):
        expected = plan(spec, "jobs=3")
        assert f"  {shlex.join(expected.command)}\n" in done.output
        assert expected.container.image in done.output
        assert all(f"{mount.source} -> {mount.target}" in done.output for mount in expected.container.mounts)
    assert not done.out.exists()
    assert not private_cache.exists()


def test_a_dry_run_of_the_pinned_release_fetches_nothing(tfconform, private_cache):
    done = tfconform("build", "cpu", "cuda", "cuda13", "--dry-run", env={"PATH": ""})
    assert done.status == 0
    assert "not fetched yet" in done.output
    assert "--config=cuda_wheel" in done.output


def test_a_dry_run_shows_no_secret(tfconform, workspace, private_cache):
    done = tfconform(
        *("build", "cpu,remote-cache", "--source", workspace.path, "--dry-run"),
        *("--set", "remote_cache=https://me:sesame1@cache.invalid/${FOLDER}?key=sesame2"),
        *("--set", "remote_headers.Authorization=Bearer sesame3"),
        *("--bazel-arg=--bes_header=x-key=sesame4", "--set", "environment.KEY=${FOLDER}"),
        env={"FOLDER": "sesame5"},
    )
    assert "--remote_header=Authorization=***" in done.output
    assert "--remote_cache=https://cache.invalid/***" in done.output
    assert "sesame" not in done.output


@pytest.mark.parametrize("layer", sorted(shipped_envs()))
def test_every_env_can_be_planned_on_a_real_checkout(layer, private_cache):
    folder = os.environ.get("TFCONFORM_TEST_CHECKOUT") or pytest.skip(
        "set TFCONFORM_TEST_CHECKOUT to run this"
    )
    source = find_source(folder, "")
    rc = source.read(".bazelrc")
    if layer == "cuda13" and ":cuda13_version" not in rc:
        pytest.skip("this checkout has no CUDA 13")
    if layer.startswith("py3") and source.read(f"requirements_lock_3_{layer[3:]}.txt") is None:
        pytest.skip("this checkout does not support that Python")
    env = load_env(
        f"cpu,{layer}", ["remote_executor=grpc://localhost:1"] + ["remote_cache=x"] * ("remote" in layer)
    )
    for config in configs(make_plan(layer, env, source, Machine.host())):
        assert re.search(rf"^(build|common):{config}\s", rc, re.MULTILINE)
