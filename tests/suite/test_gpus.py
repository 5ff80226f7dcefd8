"""Whether a GPU is due, decided without TensorFlow."""

import shutil
import subprocess
import sys

import pytest

from tfconform_checks import gpus


@pytest.mark.parametrize(
    ("files", "visible", "vendors"),
    [
        (["nvidiactl"], None, set()),
        (["nvidiactl", "nvidia0"], None, {"NVIDIA"}),
        (["nvidia0"], "", set()),
        (["nvidia0"], "-1", set()),
        (["nvidia0", "kfd"], "0", {"NVIDIA", "AMD"}),
    ],
)
def test_gpus_present(tmp_path, monkeypatch, files, visible, vendors):
    (tmp_path / "dev").mkdir()
    for name in files:
        (tmp_path / "dev" / name).touch()
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):
        monkeypatch.delenv(variable, raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpus.gpus_present(tmp_path) == vendors


@pytest.mark.rig
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler")
@pytest.mark.parametrize(
    ("present", "section", "is_due"),
    [("NVIDIA", ".nv_fatbin", True), ("AMD", ".nv_fatbin", False), ("NVIDIA", ".other", False)],
)
def test_a_gpu_is_due_only_to_a_build_for_it(tmp_path, monkeypatch, present, section, is_due):
    # CUDA builds hold the name of AMD's section too, as text inside LLVM.
    source = f'const char code[] __attribute__((section("{section}"))) = ".hip_fatbin";'
    library = str(tmp_path / "library.so")
    subprocess.run(["cc", "-shared", "-o", library, "-xc", "-"], input=source, text=True, check=True)
    monkeypatch.setattr(gpus, "gpus_present", lambda: {present})
    assert bool(gpus.why_a_gpu_is_due([library], "")) == is_due
