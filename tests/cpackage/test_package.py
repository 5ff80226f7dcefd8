"""The C package, from a small wheel that is split as TensorFlow's is, and from the pinned one."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support.packages import ENTRY, make_wheel, tar_bytes, write_files
from tfconform.cpackage import make_package
from tfconform.targets.opening import open_target

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the package is for Linux")

PROGRAM = """
#include <stdio.h>
#include <tensorflow/c/c_api.h>
int main(void) {
  const char* (*by_address)(void) = TF_Version;
  printf("%s %d", by_address(), TF_NewStatus() != NULL);
}
"""
HEADERS = {
    "tensorflow/c/c_api.h": '#include "tsl/status.h"\n#define TF_CAPI_EXPORT\nconst char* TF_Version(void);',
    "tsl/status.h": "void* TF_NewStatus(void);",
    "tensorflow/c/internal.h": "",
    "tensorflow/core/op.h": "",
    "LICENSE": "Apache",
}


def needs(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}")


def shell(command, folder, **variables):
    environment = {**os.environ, **variables}
    return subprocess.check_output(command, shell=True, cwd=folder, env=environment, text=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    needs("cc")
    sources = {
        "helper.c": "int helper_state;",
        "framework.c": "extern int helper_state; void* TF_NewStatus(void) { return &helper_state; }",
        "cc.c": 'const char* TF_Version(void) { return "2.21.0"; }',
    }
    folder = write_files(tmp_path_factory.mktemp("wheel"), sources)
    libraries = {
        "tensorflow_cpu.libs/libhelper.so": "helper.c",
        "tensorflow/libtensorflow_framework.so.2": "framework.c libhelper.so",
        ENTRY: "cc.c libtensorflow_framework.so.2",
    }
    members = {f"tensorflow/include/{name}": text for name, text in HEADERS.items()}
    for member, inputs in libraries.items():
        name = member.partition("/")[2]
        flags = f"-Wl,--no-as-needed,-soname,{name},-rpath,'$ORIGIN:$ORIGIN/../tensorflow_cpu.libs'"
        shell(f"cc -O2 -shared -fPIC {flags} -o {name} {inputs}", folder)
        members[member] = (folder / name).read_bytes()
    return make_wheel(folder, {**members, "tensorflow/THIRD_PARTY_NOTICES.txt": "Notices"})


def package(wheel, out):
    with open_target(str(wheel)) as opened:
        return make_package(opened, out)


def unpack_and_move(archive, folder):
    (folder / "first").mkdir()
    subprocess.run(["tar", "-xzf", archive], cwd=folder / "first", check=True)
    (folder / "first").rename(folder / "moved")
    return write_files(folder, {"main.c": PROGRAM})


@pytest.fixture
def moved(wheel, tmp_path, private_cache):
    return unpack_and_move(package(wheel, tmp_path), tmp_path)


def test_it_holds_what_the_c_api_needs_and_no_more(wheel, tmp_path, private_cache):
    archive = package(wheel, tmp_path)
    assert archive.name.startswith("libtensorflow-cpu-2.21.0-linux-")
    with tarfile.open(archive) as tar:
        assert [member.name for member in tar if member.isfile()] == [
            "LICENSE",
            "THIRD_PARTY_TF_C_LICENSES",
            "include/tensorflow/c/c_api.h",
            "include/tsl/status.h",
            "lib/cmake/tensorflow/tensorflow-config-version.cmake",
            "lib/cmake/tensorflow/tensorflow-config.cmake",
            "lib/libtensorflow.so.2.21.0",
            "lib/libtensorflow_cc.so.2",
            "lib/libtensorflow_framework.so.2",
            "lib/pkgconfig/tensorflow.pc",
            "tensorflow_cpu.libs/libhelper.so",
        ]


def test_another_time_place_and_umask_give_the_same_bytes(wheel, tmp_path, private_cache, monkeypatch):
    first = package(wheel, tmp_path / "one").read_bytes()
    monkeypatch.setenv("TFCONFORM_CACHE", str(tmp_path / "another"))
    monkeypatch.setattr("time.time", lambda: 2e9)
    umask = os.umask(0o077)
    try:
        assert package(wheel, tmp_path / "two").read_bytes() == first
    finally:
        os.umask(umask)


@pytest.mark.parametrize("flags", ["", "-no-pie -fno-pic", "-Wl,--as-needed,-z,now", "-fuse-ld=gold"])
def test_a_bare_link_reaches_both_libraries(moved, flags):
    needs(*["ld.gold"] * ("gold" in flags))
    command = f"cc {flags} -Imoved/include main.c -Lmoved/lib -ltensorflow && ./a.out"
    assert shell(command, moved, LD_LIBRARY_PATH="moved/lib") == "2.21.0 1"


def test_dlopen_reaches_both_libraries(moved):
    code = "t = ctypes.CDLL('moved/lib/libtensorflow.so'); t.TF_Version.restype = ctypes.c_char_p"
    command = f'"{sys.executable}" -c "import ctypes; {code}; print(t.TF_Version(), t.TF_NewStatus() != 0)"'
    assert shell(command, moved) == "b'2.21.0' True\n"


def test_pkg_config(moved):
    needs("pkg-config")
    command = "cc main.c $(pkg-config --cflags --libs 'tensorflow >= 2.21') && ./a.out"
    assert shell(command, moved, PKG_CONFIG_PATH=str(moved / "moved/lib/pkgconfig")) == "2.21.0 1"


def test_cmake(moved):
    needs("cmake", "make")
    (moved / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.19)
        project(program C)
        foreach(unfit 2.22 1.15 2.16...2.20 2.16...<2.21.0)
          find_package(TensorFlow ${unfit} QUIET)
          if(TensorFlow_FOUND)
            message(FATAL_ERROR "2.21.0 passes for ${unfit}")
          endif()
        endforeach()
        find_package(TensorFlow 2.16 REQUIRED)
        add_executable(program main.c)
        target_link_libraries(program tensorflow::tensorflow)
    """)
    command = "cmake -B build -DCMAKE_PREFIX_PATH=$PWD/moved >&2 && cmake --build build >&2 && build/program"
    assert shell(command, moved) == "2.21.0 1"


def test_what_cannot_be_packaged_is_refused(tmp_path, tfconform, private_cache):
    (tmp_path / "old.tar.gz").write_bytes(tar_bytes({ENTRY: b"damaged"}))
    causes = {
        tmp_path / "old.tar.gz": "is not a wheel",
        make_wheel(tmp_path, {ENTRY: b"damaged"}, platform="win_amd64"): "is for windows",
        make_wheel(tmp_path): "does not export the C API",
    }
    for target, cause in causes.items():
        done = tfconform("package", target)
        assert (done.status, cause in done.output) == (2, True), done.output
        assert not done.out.exists()


@pytest.mark.real
def test_the_pinned_wheel_gives_a_package_that_passes_and_links(real_target, tmp_path, tfconform):
    needs("cc")
    done = tfconform("package", real_target.target.location, "--only", "audit,capi", "-k", "audit or library")
    assert done.status == 0, done.output
    (archive,) = done.out.glob("*.tar.gz")
    command = "cc -Imoved/include main.c -Lmoved/lib -ltensorflow && ./a.out"
    try:
        output = shell(command, unpack_and_move(archive, tmp_path), LD_LIBRARY_PATH="moved/lib")
    finally:  # pytest would keep more than a gigabyte
        shutil.rmtree(tmp_path)
    assert output == f"{real_target.target.version} 1"
