"""Whether a GPU is due, decided without TensorFlow."""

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


@pytest.mark.parametrize(
    ("present", "sections", "is_due"),
    [({"NVIDIA"}, b".nv_fatbin\0", True), ({"AMD"}, b".nv_fatbin\0", False), ({"NVIDIA"}, b".text\0", False)],
)
def test_a_gpu_is_due_only_to_a_build_for_it(tmp_path, monkeypatch, present, sections, is_due):
    monkeypatch.setattr(gpus, "gpus_present", lambda: present)
    (tmp_path / "library").write_bytes(sections)
    assert bool(gpus.why_a_gpu_is_due([str(tmp_path / "library")], "")) == is_due
