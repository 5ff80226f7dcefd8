"""One fault at a time: the whole audit must report it, and nothing else."""

import shutil
import zipfile

import pytest

from tests.audit.made import (
    BUILD_INFO,
    C_API,
    CC,
    CUDA_CONFIG,
    CUDA_RUNPATH,
    DLL,
    DYLIB,
    ENTRY_POINTS,
    FRAMEWORK,
    FUNCTIONS,
    HEADERS,
    INCLUDE,
    METADATA,
    RECORD,
    STATUS,
    VERSION,
    WHEEL,
    archive,
    build_info,
    cc,
    cuda,
    dll,
    dylib,
    framework,
    gpu_sections,
    linux,
    macos,
    windows,
)
from tests.support.binaries import elf, macho, pe, universal

MODULE = "tensorflow/python/_pywrap_x.so"
LARGE = bytes(range(256)) * 4096
TOO_MANY = [f"_ZN4llvm3Use{index}Ev" for index in range(260)]


def linked(package, **links):
    package.links.update({f"lib/{name.replace('__', '.')}": to for name, to in links.items()})
    return package


def without_link(package, name):
    del package.links[name]
    return package


def module(**changes):
    return {MODULE: elf(["PyInit__pywrap_x"], **changes)}


def headers_gone(prefix):
    return {prefix + name: None for name in HEADERS}


# By check: the package, the key of its one finding, and the evidence that the message must hold.
FAULTS = {
    "names.no_case_collisions": [
        (linux().put({"tensorflow/Tool.py": ""}), "tensorflow/Tool.py", "Tool.py and tensorflow/tool.py"),
        (archive().put({"LIB/a": "", "LIB/b": ""}), "LIB", "LIB and lib"),
    ],
    "names.no_duplicate_members": [
        (linux().put({"tensorflow/tool.py/x": ""}), "tensorflow/tool.py", "both a file and a folder"),
    ],
    "names.windows_accepts_them": [(linux().put({"tensorflow/aux.py": ""}), "tensorflow/aux.py", "AUX")],
    "names.path_length": [
        (windows().put({"tensorflow/" + "d/" * 70 + "x.h": ""}), "Microsoft Store Python", "154 characters"),
        (windows().put({"tensorflow/" + "d/" * 90 + "x.h": ""}), "python.org Python", "leaves 64"),
    ],
    "files.holds_code": [
        (
            linux().put({CC: None, FRAMEWORK: None}).requiring(f"other=={VERSION}"),
            "library",
            "may be in other",
        ),
        (linux().put({"tensorflow/__init__.py": None}), "__init__.py", "is missing"),
    ],
    "files.record_is_complete": [
        (linux().recorded().put({"tensorflow/new.py": ""}), "tensorflow/new.py", "not in RECORD"),
        (linux().put({"a.txt": ""}).recorded().put({"a.txt": None}), "a.txt", "not in the package"),
        (
            linux().recorded().put({f"tensorflow/x/{index}.py": "" for index in range(50)}),
            "files in tensorflow/x that are not in RECORD",
            "50 files",
        ),
    ],
    "files.record_hashes": [
        (linux().recorded().edit("tensorflow/tool.py", "pass", "PASS"), "tensorflow/tool.py", "its hash is"),
        (linux().recorded().edit(RECORD, "tool.py,sha256", "tool.py,md5"), "tensorflow/tool.py", "or better"),
        (linux().recorded().edit(RECORD, ",17\n", ",18\n"), "tensorflow/tool.py", "17 bytes"),
    ],
    "files.links_resolve": [(linked(archive(), a__so="a.so.1"), "lib/a.so", "'a.so.1'")],
    "files.no_stray_build_files": [
        (archive().put({"lib/c_api.pic.o": "x"}), "lib/c_api.pic.o", "object file"),
        (
            linux().put({"tensorflow/.git/a.o": "", "tensorflow/.git/b": ""}),
            "tensorflow/.git",
            "private file",
        ),
        (
            linux().put({"tensorflow/a.pyc": "", "tensorflow/b.pyc": ""}),
            "tensorflow/ (compiled Python files)",
            "b",
        ),
        (linux().put({"tests/test_x.py": ""}), "tests", "top of site-packages"),
    ],
    "files.no_large_duplicates": [(linux().put({"a.bin": LARGE, "b.bin": LARGE}), "a.bin", "wastes 1.0 MB")],
    "metadata.is_valid": [
        (linux().put({RECORD: None}), "RECORD", "is missing"),
        (linux().edit(METADATA, "Name: tensorflow\n", ""), "Name", "exactly one Name"),
        (linux().edit(METADATA, ">=3.9", "3.9+"), "Requires-Python", "3.9+"),
        (linux().edit(WHEEL, "1.0", "2.0"), "Wheel-Version", "2.0"),
        (linux().put({"z-1.dist-info/METADATA": ""}), ".dist-info", "z-1.dist-info"),
    ],
    "metadata.name_and_version_agree": [
        (linux().edit(METADATA, VERSION, "2.12.1"), "version", "METADATA gives 2.12.1"),
        (linux().named(linux().name.replace("tensorflow", "acme")), "name", "the file name gives acme"),
    ],
    "metadata.library_version_agrees": [
        (linux().put({CC: cc(returns="2.11.0")}), "version", "TF_Version gives 2.11.0"),
        (archive().named("libtensorflow-2.12.2.tar.gz"), "version", "package gives 2.12.2"),
    ],
    "metadata.tags_agree": [
        (linux().edit(WHEEL, "2_27", "2_28"), "Tag", "WHEEL gives cp311-cp311-manylinux_2_28"),
        (linux("any"), "any", "native code"),
        (linux().edit(METADATA, ">=3.9", ">=3.12"), "Requires-Python", ">=3.12"),
        (windows().put({DLL: dll("python312.dll")}), "python", "is for 3.12"),
        (linux().put({"tensorflow/m.cpython-39-x86_64-linux-gnu.so": elf()}), "python", "is for 3.9"),
    ],
    "metadata.build_info_is_true": [
        (linux().put({BUILD_INFO: build_info(is_cuda_build=True)}), "is_cuda_build", "0 CUDA binaries"),
        (cuda().put({BUILD_INFO: build_info(is_cuda_build=False)}), "is_cuda_build", "4 CUDA binaries"),
        (linux().put({BUILD_INFO: "build_info = ("}), "build_info.py", "plain data"),
    ],
    "metadata.requirements_are_valid": [
        (linux().requiring("numpy >= one"), "numpy", "not valid"),
        (linux().requiring("numpy>=2", "NumPy<1.26"), "numpy", "no version"),
        (linux().requiring('numpy; extra == "gcs"'), "[gcs]", "Provides-Extra"),
        (linux().requiring("numpy @ file:///build/numpy.whl"), "numpy", "build machine"),
    ],
    "metadata.entry_points_resolve": [
        (linux().put({"tensorflow/tool.py": None}), "tool", "no module tensorflow.tool"),
        (linux().edit("tensorflow/tool.py", "main", "domain"), "tool", "does not define main"),
        (linux().edit(METADATA, "tb-nightly", "numpy"), "board", "neither in the wheel nor required"),
        (linux().put({ENTRY_POINTS: "tool"}), "entry_points.txt", "cannot be read"),
    ],
    "binaries.are_readable": [
        (linux().put({CC: cc()[:600]}), CC, "a loaded segment"),
        (linux().put({FRAMEWORK: b""}), FRAMEWORK, "it is empty"),
        (linux().put({MODULE: "../real.so"}), MODULE, "../real.so"),
    ],
    "binaries.platform_matches_name": [
        (linux("manylinux_2_27_aarch64"), "linux-x86_64", "means linux-arm64"),
        (linux().put({"tensorflow/op.so": pe()}), "windows-x86_64", "tensorflow/op.so"),
        (macos("macosx_12_0_universal2"), "macos-arm64", "means macos-x86_64"),
        (archive().named("libtensorflow-cpu-darwin-x86_64.tar.gz"), "linux-x86_64", "means macos-x86_64"),
    ],
    "binaries.symbol_versions_fit_tag": [
        (linux("manylinux2014_x86_64"), "GLIBC", f"{FRAMEWORK} needs GLIBC_2.27 for expf"),
        (linux("musllinux_1_2_x86_64"), "GLIBC", "no glibc"),
        (
            linux().put(module(imports=[("_Zf", "GLIBCXX_3.4.29", "libstdc++.so.6")])),
            "GLIBCXX",
            "fits manylinux_2_34_x86_64",
        ),
    ],
    "binaries.macos_minimum_fits_tag": [
        (macos().put({DYLIB: dylib(minimum=(12, 3))}), "macOS", "macOS 12.3")
    ],
    "binaries.no_executable_stack": [(linux().put({CC: cc(stack="RWE")}), CC, "executable stack")],
    "binaries.no_stub_libraries": [
        (windows().put({"tensorflow/tensorflow_cc.2.dll": pe()}), "tensorflow/tensorflow_cc.2.dll", "a stub"),
        (linux().put({MODULE: elf(["PyInit_other"])}), MODULE, "PyInit__pywrap_x"),
    ],
    "binaries.no_leaked_symbols": [
        (linux().put({FRAMEWORK: framework(TOO_MANY)}), "LLVM", f"260 by {FRAMEWORK}"),
        (linux().put({"tensorflow/op.so": elf(["SSL_new"])}), "TLS in op.so", "1 by tensorflow/op.so"),
    ],
    "linking.needed_libraries_are_found": [
        (linux().put({CC: cc(needed=["libomp.so.5"])}), "libomp.so.5", "neither bundled nor part"),
        (linux().put({FRAMEWORK: None}), "libtensorflow_framework.so.2", "neither bundled nor part"),
        (linux().put({CC: cc(runpath="$ORIGIN/..")}), "libtensorflow_framework.so.2", "does not lead there"),
        (linux().put(module(needed=["libtensorflow_cc.so.2"])), "libtensorflow_cc.so.2", MODULE),
        (
            windows().put({DLL: dll("VCRUNTIME140_THREADS.dll")}),
            "VCRUNTIME140_THREADS.dll",
            "msvcp_dll_names",
        ),
        (macos().put({DYLIB: dylib(needed=["/opt/homebrew/lib/libz.dylib"])}), "libz.dylib", "/opt/homebrew"),
    ],
    "linking.no_build_paths": [
        (linux().put({CC: cc(runpath="$ORIGIN:/home/ci/out")}), "search path under /home", "/home/ci/out"),
        (linux().put({CC: cc(runpath="$ORIGIN:")}), "search path under .", "''"),
        (
            macos().put({DYLIB: dylib(soname="bazel-out/bin/libtensorflow_cc.2.dylib")}),
            "install name of libtensorflow_cc.2.dylib under bazel-out",
            "bazel-out/bin",
        ),
    ],
    "linking.sonames_are_shipped": [
        (without_link(archive(), "lib/libtensorflow.so.2"), "lib/libtensorflow.so.2", "there is no"),
    ],
    "cuda.libraries_are_reachable": [
        (
            cuda().put(
                {
                    FRAMEWORK: framework(runpath=CUDA_RUNPATH.replace("cudnn", "x")),
                    **module(runpath=CUDA_RUNPATH),
                }
            ),
            "cudnn",
            "nvidia/cudnn/lib",
        ),
    ],
    "cuda.extra_matches_build": [
        (cuda().edit(CUDA_CONFIG, '"9"', '"8"'), "cudnn", "version 8"),
        (cuda().edit(METADATA, "cufft-cu12", "cufft-cu11"), "CUDA", "nvidia-cufft-cu11"),
        (cuda().edit(METADATA, "cusolver", "other"), "cusolver", "does not install it"),
        (cuda().edit(BUILD_INFO, "12.5", "11.8"), "cuda_version", "11.8"),
    ],
    "cuda.gpu_architectures": [
        (cuda().put({CC: cc(sections=gpu_sections("compute_90"))}), "sm_80", "0 of the 4"),
        (cuda().put({CC: cc(sections=gpu_sections("sm_80", "sm_90"))}), "compute_90", "build_info claims"),
        (cuda().edit(CUDA_CONFIG, "80, 90", "90"), "sm_80", "3 of the 4"),
    ],
    "cuda.no_hard_link_to_driver": [(linux().put({CC: cc(needed=["libcuda.so.1"])}), "libcuda.so.1", CC)],
    "headers.are_shipped": [
        (linux().put({C_API: None}), "tensorflow/c/c_api.h", "is missing"),
        (linux().put({C_API: ""}), "tensorflow/c/c_api.h", "does not declare TF_Version"),
        (archive().put(headers_gone("include/")), "include/", "no include folder"),
    ],
    "headers.includes_resolve": [
        (linux().put({STATUS: None}), "tensorflow/c/tf_status.h", "c_api.h:2 includes"),
        (linux().edit(C_API, "<stddef.h>", '"tsl/a.h"\n#include "tsl/b.h"'), "tsl/", "1 more"),
        (linux().put({STATUS: bytes(range(256))}), "tensorflow/c/tf_status.h", "not C text"),
    ],
    "headers.declared_functions_are_exported": [
        (linux().put({CC: elf(FUNCTIONS[::2], returns=VERSION)}), "TF_NewGraph", "in tensorflow/c/c_api.h"),
    ],
    "headers.agree_with_binding": [
        (linux().edit(C_API, "TF_NewGraph(void)", "TF_NewGraph(int)"), "TF_NewGraph", "TF_Graph* (int)"),
        (linux().edit(C_API, "TF_DOUBLE = 2", "TF_DOUBLE = 3"), "TF_DataType", "TF_DOUBLE is 3, not 2"),
        (linux().edit(C_API, "size_t length", "int length"), "TF_Buffer", "int length"),
    ],
    "headers.compile_alone[c]": [
        (linux().edit(STATUS, "typedef", "class A;\ntypedef"), "tensorflow/c/tf_status.h", "tf_status.h:2"),
    ],
    "headers.compile_alone[c++]": [
        (linux().edit(C_API, "* data", "* new"), "tensorflow/c/c_api.h", "c_api.h:7"),
    ],
}

HARMLESS = {
    "linux": linux(),
    "windows": windows(),
    "macos": macos(),
    "cuda": cuda(),
    "archive": archive(),
    "universal": macos("macosx_12_0_universal2").put(
        {
            DYLIB: universal(arm64=dylib(), x86_64=dylib(arch="x86_64")),
            "tensorflow/python/_pywrap_module.so": None,
        }
    ),
    "unrepaired wheel": linux("linux_x86_64").put(module(imports=[("f", "GLIBC_2.38", "libc.so.6")])),
    "CRLF and a vendor suffix": windows()
    .edit(METADATA, "\n", "\r\n")
    .edit(C_API, "\n", "\r\n")
    .put({DLL: pe(FUNCTIONS, returns=f"{VERSION}-dev0+acme")}),
    "additions to the API": linux()
    .edit(C_API, "TF_DOUBLE = 2", "TF_DOUBLE = 2, TF_ACME = 99")
    .edit(C_API, "void TF_InitPlugin", "void TF_Acme(int);\nvoid TF_InitPlugin")
    .put({CC: cc(["TF_Acme", *TOO_MANY[:20]])}),
    "long path on Linux, repeated header": linux().put(
        {f"{INCLUDE}{'d/' * 100}a.inc": LARGE, f"{INCLUDE}b.inc": LARGE}
    ),
    "RPATH serves dependencies": linux().put(
        {
            **module(needed=["liba.so"], rpath="$ORIGIN/../../tensorflow.libs"),
            "tensorflow.libs/liba.so": elf(needed=["libb.so"]),
            "tensorflow.libs/libb.so": elf(),
        }
    ),
    "loader paths on macOS": macos().put(
        {
            DYLIB: dylib(needed=["@rpath/a.dylib"], rpaths=["@loader_path/sub"]),
            "tensorflow/sub/a.dylib": macho(soname="@rpath/a.dylib", needed=["@rpath/b.dylib"]),
            "tensorflow/sub/b.dylib": macho(),
        }
    ),
    "CUDA 13 layout": cuda()
    .edit(METADATA, "-cu12", "")
    .put({FRAMEWORK: framework(runpath="$ORIGIN/../nvidia/cu13/lib")}),
    "a fork's own numbering": archive().named("acme-runtime-7.0.1.tar.gz"),
    "link to a folder": linked(archive(), headers="../include"),
}


@pytest.mark.parametrize(
    ("check", "package", "key", "evidence"),
    [
        pytest.param(check, *case, id=f"{check}-{case[1]}")
        for check, cases in FAULTS.items()
        for case in cases
    ],
)
def test_fault_gives_one_finding(audit, monkeypatch, check, package, key, evidence):
    if "compile_alone" not in check:
        monkeypatch.setenv("PATH", "")  # the compilers take longer than all the rest
    elif not (shutil.which("cc") and shutil.which("c++")):
        pytest.skip("needs C and C++ compilers")
    findings = audit(package).findings
    assert list(findings) == [(check, key)], findings
    assert evidence in findings[check, key]


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_package_gives_none(audit, name):
    assert audit(HARMLESS[name]).findings == {}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_member_listed_twice(audit, tmp_path):
    path = linux().write(tmp_path)
    with zipfile.ZipFile(path, "a") as wheel:
        wheel.writestr("tensorflow/__init__.py", "")
    assert list(audit(path).findings) == [("names.no_duplicate_members", "tensorflow/__init__.py")]
