import re
from dataclasses import fields
from pathlib import Path

import pytest

from tfconform.build.env import Env
from tfconform.build.layers import load_env, shipped_envs
from tfconform.containers.engine import Mount
from tfconform.errors import UserError

PLATFORMS = ["cpu", "cuda", "cuda13", "arm64", "windows"]


@pytest.fixture
def layer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="own.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return name

    return write


@pytest.mark.parametrize("name", PLATFORMS)
def test_a_platform_alone_is_a_complete_env(name):
    env = load_env(name)
    assert env.configs and env.size_limit_mb
    assert env.dockerfile[-1].is_file()


def test_later_layers_and_then_settings_win():
    assert load_env("cpu,py310,py312").python == "3.12"
    assert load_env("py312,cpu").python == "3.12"
    assert load_env("cpu,py312", ["python=3.13"]).python == "3.13"


def test_a_plus_adds_to_a_list_and_a_plain_key_replaces_it(layer):
    assert load_env(f"cpu,{layer('configs+: [dbg]')}").configs == ("release_cpu_linux", "dbg")
    assert load_env(f"cpu,{layer('configs: [dbg]')}").configs == ("dbg",)
    assert load_env("cpu", ["configs+=a, b"]).configs == ("release_cpu_linux", "a", "b")
    assert load_env("cpu", ["bazel_args+=--linkopt=-Wl,-s"]).bazel_args == ("--linkopt=-Wl,-s",)


def test_mappings_merge(layer):
    env = load_env(f"cpu,{layer('environment: {A: 1, B: 2}')}", ["environment.B=x=y"])
    assert env.environment == {"A": "1", "B": "x=y"}


def test_a_base_that_is_already_in_place_does_not_undo_later_layers(layer):
    assert load_env(f"cuda,{layer('extends: cpu')}").configs == ("release_gpu_linux",)


def test_files_that_extend_each_other_end(layer):
    layer("extends: [b.yaml]\njobs: 1", "a.yaml")
    layer("extends: [cpu, a.yaml]\njobs: 2", "b.yaml")
    assert load_env("a.yaml").jobs == 1


def test_paths_start_at_the_file_that_names_them(layer, tmp_path):
    layer("FROM scratch", "vendor/Dockerfile")
    env = load_env(layer("extends: cpu\ndockerfile: .\nmounts: ['.:/sdk', '..:/up:rw']", "vendor/env.yaml"))
    assert env.dockerfile == (tmp_path / "vendor/Dockerfile",)
    assert env.mounts == (Mount(tmp_path / "vendor", "/sdk"), Mount(tmp_path, "/up", True))


def test_the_later_of_image_and_dockerfile_decides(layer):
    layer("FROM scratch", "Dockerfile")
    assert load_env("cpu", ["image=mine"]).image == "mine"
    assert load_env("cpu", ["image=mine", "dockerfile=Dockerfile"]).image == ""


def test_a_file_as_people_save_it_reads_as_a_clean_one(layer):
    clean = load_env(layer('extends: cpu\npython: "3.10"\ndisk_cache: true\n'))
    assert load_env(layer("\ufeff\r\nExtends: CPU\r\n\r\npython: 3.10 \r\ndisk-cache: Yes\r\n")) == clean
    assert load_env(" CPU , py310,disk-cache,") == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("wheelname: x", ["own.yaml", "'wheelname'", "Did you mean 'wheel_name'?"]),
        ("extends: cdua", ["own.yaml", "Did you mean 'cuda'?"]),
        ("versioning: nighty", ["own.yaml", "Did you mean 'nightly'?"]),
        ("jobs: many", ["own.yaml", "jobs", "whole number"]),
        ("size_limit_mb: -1", ["size_limit_mb", "a number"]),
        ("python: [3.10]", ["python", "plain text"]),
        ("wheel_name:", ["leaves wheel_name empty"]),
        ("python: 312", ["python", "such as 3.12"]),
        ("pre_build:\n  - echo a: b", ["pre_build", "put quotes"]),
        ("environment: [A]", ["environment", "a mapping"]),
        ("python+: 3.11", ["python", "not a list"]),
        ("mounts: [/only]", ["HOST_PATH:CONTAINER_PATH"]),
        ("bazelrc: absent.rc", ["absent.rc", "no such file"]),
        ("target: C:/Program Files/Git/tensorflow:wheel", ["MSYS_NO_PATHCONV"]),
        ("- cpu", ["own.yaml", "not a mapping"]),
        ("a: [", ["own.yaml", "not valid YAML"]),
    ],
)
def test_a_wrong_file_is_named_with_the_fault(layer, text, words):
    with pytest.raises(UserError) as raised:
        load_env(f"cpu,{layer(text)}")
    assert all(word in str(raised.value) for word in words), raised.value


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("cpu,diskcache", [], "Did you mean 'disk-cache'?"),
        ("cpu,own", [], "Did you mean 'own.yaml'?"),
        ("cpu,absent.yaml", [], "Cannot read"),
        ("py312", [], "names no platform"),
        ("cpu,remote-cache", [], "--set remote_cache=VALUE"),
        ("cpu", ["jobs"], "KEY=VALUE"),
        ("cpu", ["cuda_architecture=sm_90"], "Did you mean 'cuda_architectures'?"),
    ],
)
def test_a_wrong_name_or_setting_gets_the_next_step(layer, spec, settings, words):
    layer("")
    with pytest.raises(UserError, match=re.escape(words)):
        load_env(spec, settings)


def test_the_manual_names_every_env_and_key():
    manual = (Path(__file__).parents[2] / "docs/building.md").read_text(encoding="utf-8")
    names = [*shipped_envs(), *(field.name for field in fields(Env))]
    assert [name for name in names if f"`{name}`" not in manual] == []
