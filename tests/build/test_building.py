"""Builds that succeed, on a real engine with real Bazel."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.rig.building import HOST_ENV, QUICK_CHECK, make_workspace
from tfconform import cache

pytestmark = pytest.mark.rig

NGINX = """
daemon off; master_process off; user root; pid {root}/pid; error_log stderr;
events {{}}
http {{
  access_log off; client_body_temp_path {root}/upload;
  server {{
    listen 127.0.0.1:{port}; root {root}; dav_methods PUT; create_full_put_path on; client_max_body_size 0;
    if ($http_authorization != "Bearer sesame-token") {{ return 401; }}
  }}
}}
"""
OLDER_LINE = """
build:release_cpu_linux --repo_env=TF_SYSROOT=/dt9
build:avx_linux --copt=-O1
build:linux_arm64 --copt=-O1
build:mkl_aarch64_threadpool --copt=-O1
"""
VENDOR_ENV = """
extends: {platform}
dockerfile+: image/Dockerfile
bazelrc: acme.bazelrc
configs+: [acme]
target: //tensorflow/tools/pip_package:wheel_folder
wheel_name: tensorflow_acme
pre_build:
  - echo 'extern "C" int acme(), helper(); int use() {{ return acme() + helper(); }}' >> tensorflow/c/c_api.cc
size_limit_mb: 0.001
external_libraries: [libacme.so*]
"""
VENDOR_DOCKERFILE = """
ARG BASE_IMAGE
FROM $BASE_IMAGE
RUN for name in acme helper; do \
      echo "int $name() { return 1; }" | gcc -x c -shared -o /usr/lib/lib$name.so -; done
"""


def files_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def wheel_of(done):
    return done.out / done.run["build"]["artifact"]


def hits(done):
    build = done.run["build"]
    return build["actions run"], build["disk cache hits"], build["remote cache hits"]


@pytest.mark.real
def test_real_libraries_go_through_bazel_to_a_passing_check(
    tfconform, build_arguments, workspace, real_target, tmp_path, request
):
    request.addfinalizer(lambda: cache.remove(tmp_path))  # it holds 2 GB
    workspace.pack(real_target.target.location)
    before = files_of(workspace.path)
    done = tfconform(*build_arguments("release"), "--only", "audit,capi")
    assert done.status == 0, done.output
    assert {result["group"] for result in done.run["results"] if result["outcome"] == "passed"} >= {
        "audit",
        "capi",
    }
    assert wheel_of(done).name == Path(real_target.target.location).name
    build = done.run["build"]
    assert build["sha256"] == hashlib.sha256(wheel_of(done).read_bytes()).hexdigest()
    assert build["commit"] == workspace.git("rev-parse", "HEAD")
    assert re.fullmatch(r"(.+@)?sha256:\w{64}", build["image digest"])
    assert build["commit"] in (done.out / "index.html").read_text(encoding="utf-8")
    assert files_of(workspace.path) == before


def test_each_cache_serves_a_later_build_and_no_secret_is_kept(
    tfconform, build_arguments, serve, tmp_path, private_cache
):
    def nginx(port):
        (tmp_path / "remote").mkdir()
        (tmp_path / "nginx.conf").write_text(NGINX.format(root=tmp_path / "remote", port=port))
        return [
            shutil.which("nginx") or pytest.skip("needs nginx"),
            "-e",
            "stderr",
            "-c",
            tmp_path / "nginx.conf",
        ]

    def build():
        done = tfconform(
            *build_arguments("disk-cache", "remote-cache"),
            *("--set", f"remote_cache=http://127.0.0.1:{port}"),
            *("--set", "remote_headers.Authorization=Bearer ${TOKEN}"),
            *("--bazel-arg=--announce_rc", *QUICK_CHECK),
            env={"TOKEN": "sesame-token"},
        )
        assert done.status == 0, done.output
        kept = [
            *done.out.iterdir(),
            private_cache / "latest-build.json",
            *private_cache.glob("bazel/*/run/*"),
        ]
        assert not any(b"sesame" in path.read_bytes() for path in kept)
        assert "sesame" not in done.output
        return done

    port = serve(nginx)
    assert hits(build()) == (4, 0, 0)
    assert hits(build()) == (0, 4, 0)
    cache.remove(private_cache / "bazel/disk-cache")
    assert hits(build()) == (0, 0, 4)


def test_an_older_line_is_built_with_the_images_clang_and_by_bazelisk(tfconform, build_arguments, workspace):
    workspace.append(".bazelrc", OLDER_LINE)
    # Bazelisk takes a path in place of a version, and then downloads nothing.
    bazel = f"environment.USE_BAZEL_VERSION={os.environ['RIG_BAZEL']}/bin/bazel-real"
    done = tfconform(*build_arguments(), "--set", "bazel=bazel", "--set", bazel, *QUICK_CHECK)
    assert done.status == 0, done.output
    library = zipfile.ZipFile(wheel_of(done)).read("tensorflow/libtensorflow_cc.so.2")
    assert b"clang version 19" in library
    assert b"Linker: Debian LLD 19" in library


def test_the_output_tree_survives_until_a_clean_build(tfconform, build_arguments):
    runs = [hits(tfconform(*build_arguments(), *QUICK_CHECK, *more))[0] for more in ([], [], ["--clean"])]
    assert runs == [4, 0, 4]


@pytest.mark.skipif(HOST_ENV != "cpu", reason="CUDA envs are for x86-64")
def test_a_matrix_goes_on_after_a_failure_and_builds_cuda_without_a_gpu(
    tfconform, rig_env, workspace, private_cache
):
    workspace.write(".tf_configure.bazelrc", "build --a_flag_for_another_host")
    workspace.run_during_the_build("echo an uncommitted edit")
    (workspace.path.parent / "fails.yaml").write_text("extends: cpu\npre_build: exit 3")
    (workspace.path.parent / "card.yaml").write_text("cuda_architectures: sm_120\ncuda_version: 12.8.1")
    envs = ["windows", "fails.yaml", "cuda,card.yaml,py313,nightly"]
    done = tfconform("build", *envs, "--env", rig_env, "--source", workspace.path, *QUICK_CHECK)

    assert done.status == 1
    assert re.findall(r"^(NO WHEEL|PASS) +(windows|fails|cuda)\b", done.output, re.MULTILINE) == [
        ("NO WHEEL", "windows"),
        ("NO WHEEL", "fails"),
        ("PASS", "cuda"),
    ]
    assert "needs an engine that runs Windows containers" in done.output
    assert "`exit 3` failed with status 3" in done.output
    (wheel,) = done.out.glob("3-cuda-*/*.whl")
    assert re.fullmatch(r"tf_nightly-2\.22\.1\.dev\d{8}-cp313-cp313-manylinux_2_\d+_x86_64\.whl", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        assert archive.read("tensorflow/hook.txt") == b"an uncommitted edit\n"
        assert json.loads(archive.read("tensorflow/settings.json"))["HERMETIC_CUDA_VERSION"] == "12.8.1"
    run = json.loads((wheel.parent / "results.json").read_text())
    assert (run["options"]["cuda_architectures"], run["build"]["uncommitted edits"]) == (["sm_120"], True)
    later = tfconform("check")
    assert (later.status, "The latest build gave no wheel" in later.output) == (2, True)


def test_a_vendors_env_sets_everything_and_a_later_check_keeps_to_it(
    tfconform, rig_env, workspace, tmp_path, private_cache
):
    (tmp_path / "acme/image").mkdir(parents=True)
    (tmp_path / "acme/env.yaml").write_text(VENDOR_ENV.format(platform=HOST_ENV))
    (tmp_path / "acme/image/Dockerfile").write_text(VENDOR_DOCKERFILE)
    (tmp_path / "acme/acme.bazelrc").write_text("build:acme --linkopt=-lacme --linkopt=-lhelper")
    before = files_of(workspace.path)
    check = ("--only", "audit", "-k", "size_limit or needed_libraries")
    built = tfconform("build", f"acme/env.yaml,{rig_env}", "--source", workspace.path, *check)

    assert files_of(workspace.path) == before
    assert wheel_of(built).name.startswith("tensorflow_acme-"), built.output
    bundled = [name for name in zipfile.ZipFile(wheel_of(built)).namelist() if ".libs/lib" in name]
    assert [re.search(r"lib([a-z]+)-", name)[1] for name in bundled] == ["helper"]
    later = tfconform("check", *check, "--out", "later")
    for done in (built, later):
        outcomes = {name.rpartition(".")[2]: result["outcome"] for name, result in done.results.items()}
        assert (done.status, outcomes) == (
            1,
            {"size_limit": "failed", "needed_libraries_are_found": "passed"},
        )


@pytest.mark.skipif(
    not shutil.which("setpriv") or os.geteuid() != 0, reason="needs root, to become another user"
)
def test_another_user_owns_all_that_their_build_leaves(rig_env, request):
    home = Path(tempfile.mkdtemp())  # pytest's own folders are closed to other users
    request.addfinalizer(lambda: shutil.rmtree(home))
    make_workspace(home / "tensorflow")
    subprocess.run(["chown", "-R", "1234:1234", home], check=True)
    socket_group = Path(os.environ["DOCKER_HOST"].removeprefix("unix://")).stat().st_gid
    # Leave to read, since the Python that runs these tests may lie in root's home. The container has none.
    may_read = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    become = ["setpriv", "--reuid=1234", "--regid=1234", f"--groups={socket_group}", *may_read]
    build = ["build", f"{HOST_ENV},disk-cache,{rig_env}", "--source=tensorflow", "--set=pre_build=touch made"]
    done = subprocess.run(
        [*become, sys.executable, "-m", "tfconform", *build, *QUICK_CHECK],
        cwd=home,
        env={**os.environ, "HOME": str(home), "TFCONFORM_CACHE": str(home / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert list(home.glob("tfconform-out/*.whl"))
    assert subprocess.check_output(["find", home, "!", "-user", "1234"], text=True) == ""
