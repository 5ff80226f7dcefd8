import re

import pytest

from tfconform.errors import UserError

BEFORE_2_18 = (
    "build:release_gpu_linux --repo_env TF_NEED_CUDA=1 --repo_env=TF_CUDA_COMPUTE_CAPABILITIES=sm_80"
)


@pytest.fixture
def toolkit(tmp_path):
    (tmp_path / "cuda/include").mkdir(parents=True)
    (tmp_path / "cuda/include/cuda.h").write_text("#define CUDA_VERSION 12080\n")
    return tmp_path / "cuda"


def test_the_checkouts_architectures_are_the_default(plan):
    assert plan("cuda").cuda_architectures == ("sm_60", "sm_70", "sm_80", "sm_89", "compute_90")
    assert plan("cuda13").cuda_architectures[-1] == "compute_120"
    assert plan("cpu").cuda_architectures == ()


def test_settings_and_cuda_wheel_follow_every_config(plan):
    command = plan(
        "cuda", "cuda_version=12.6.3", "cudnn_version=9.5.1", "bazel_args=--config=cuda_nvcc"
    ).command
    assert command[-5:-1] == (
        "--config=cuda_nvcc",
        "--repo_env=HERMETIC_CUDA_VERSION=12.6.3",
        "--repo_env=HERMETIC_CUDNN_VERSION=9.5.1",
        "--config=cuda_wheel",
    )


def test_a_new_card_gets_nvcc_since_clang_cannot_target_it(plan):
    assert "--config=cuda_nvcc" in plan("cuda", "cuda_architectures=sm_120", "cuda_version=12.8.1").command
    assert "--config=cuda_nvcc" not in plan("cuda", "cuda_architectures=sm_90a").command


def test_compute_capabilities_are_read_as_tensorflow_reads_them(plan):
    assert plan("cuda13", "cuda_architectures=12.0, 8.6").cuda_architectures == ("compute_120", "sm_86")
    assert plan("cuda", "cuda_architectures=SM_75,8.6").cuda_architectures == ("sm_75", "compute_86")


@pytest.mark.parametrize(
    ("env", "setting", "words"),
    [
        ("cuda", "cuda_architectures=sm_120", "12.5.1 cannot target sm_120, which needs CUDA 12.8"),
        ("cuda", "bazel_args=--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=sm_100", "cannot target sm_100"),
        ("cuda", "cuda_version=13.0.0", "cannot target sm_60: CUDA 13 dropped it"),
        ("cuda13", "cuda_architectures=sm_99", "cannot target sm_99"),
        ("cuda", "cuda_architectures=ampere", "not a CUDA architecture"),
        ("cpu", "cuda_architectures=sm_80", "no config enables CUDA"),
    ],
)
def test_an_impossible_architecture_is_refused(plan, env, setting, words):
    with pytest.raises(UserError, match=re.escape(words)):
        plan(env, setting)


def test_a_cuda_newer_than_the_table_may_have_new_architectures(plan):
    assert plan("cuda13", "cuda_version=14.0.0", "cuda_architectures=sm_140").cuda_architectures == (
        "sm_140",
    )


def test_a_local_toolkit_is_mounted_and_its_own_version_counts(plan, toolkit):
    local = plan("cuda", f"cuda_path={toolkit}", "cuda_architectures=sm_120")
    assert "--repo_env=LOCAL_CUDA_PATH=/usr/local/cuda" in local.command
    assert (toolkit, "/usr/local/cuda", False) in local.container.mounts
    with pytest.raises(UserError, match=r"CUDA 12\.8 cannot target sm_121"):
        plan("cuda", f"cuda_path={toolkit}", "cuda_architectures=sm_121")


def test_a_line_before_2_18_needs_a_toolkit_and_takes_the_old_names(plan, workspace, toolkit):
    workspace.write(".bazelrc", BEFORE_2_18)
    with pytest.raises(UserError, match="cuda_path"):
        plan("cuda")
    command = plan("cuda", f"cuda_path={toolkit}", "cuda_architectures=sm_86").command
    assert command[-3:-1] == (
        "--repo_env=TF_CUDA_COMPUTE_CAPABILITIES=sm_86",
        "--repo_env=TF_CUDA_PATHS=/usr/local/cuda,/usr",
    )
