import re
import shutil
import subprocess

import pytest

from tests.audit.made import C_API, CC, FRAMEWORK, INCLUDE, METADATA, VERSION, linux, windows
from tests.support.index import _Handler, serving
from tests.support.packages import make_zip
from tfconform.platforms import Platform
from tfconform.targets.http import client
from tfconform.targets.pip_settings import pip_settings

OP_HEADERS = [
    *(
        f"tensorflow/core/framework/{name}.h"
        for name in ("op", "op_kernel", "shape_inference", "common_shape_fns")
    ),
    *(
        f"tensorflow/core/{name}.h"
        for name in ("framework/register_types", "framework/resource_mgr", "util/work_sharder")
    ),
]
OP_HEADER = f"{INCLUDE}{OP_HEADERS[0]}"
# Just enough of the C++ API for the custom op to compile. It leaves `Register` to the library.
FAKE_OP_API = """#pragma once
namespace tensorflow {
struct Builder {
  template <class T> Builder Input(T) { return *this; }
  template <class T> Builder Output(T) { return *this; }
  template <class T> Builder SetShapeFn(T) { return *this; }
};
namespace shape_inference { const int UnchangedShape = 0; }
struct OpKernelContext { int input(int) { return 0; } void set_output(int, int) {} };
struct OpKernel { virtual void Compute(OpKernelContext*) = 0; };
}
extern "C" int Register(void);
#define REGISTER_OP(name) static auto op = tensorflow::Builder()
#define REGISTER_KERNEL_BUILDER(...) static int kernel = Register()
"""
needs_compilers = pytest.mark.skipif(
    Platform.host().os != "linux" or not (shutil.which("cc") and shutil.which("c++")),
    reason="needs C and C++ compilers for Linux",
)


class RangeHandler(_Handler):
    def do_GET(self):
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if not wanted:
            return super().do_GET()
        content, (first, last) = self.server.files[self.path.rpartition("/")[2]], map(int, wanted.groups())
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
        self.end_headers()
        return self.wfile.write(content[first : last + 1])


@pytest.fixture
def index(monkeypatch):
    with serving() as server:
        server.RequestHandlerClass = RangeHandler
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        pip_settings.cache_clear(), client.cache_clear()
        yield server
        pip_settings.cache_clear(), client.cache_clear()


def with_op_headers(package):
    return package.put({INCLUDE + name: f'#include "{OP_HEADERS[0]}"' for name in OP_HEADERS}).put(
        {OP_HEADER: FAKE_OP_API}
    )


def compiled(tmp_path, *functions):
    source = "".join(f"void {name}(void) {{}}\n" for name in functions)
    path = tmp_path / "compiled.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path], input=source, text=True, check=True
    )
    return path.read_bytes()


def test_requirements_against_the_index(audit, index, tmp_path):
    offered = [
        "tb_nightly-2.1-py3-none-any",
        "stable_abi-1.0-cp38-abi3-manylinux2014_x86_64",
        "linux_only-1.0-cp311-cp311-manylinux2014_x86_64",
        "old_python-1.0-cp39-cp39-manylinux2014_x86_64",
        "pinned-9.0-py3-none-any",
        "withdrawn-1.0-py3-none-any",
    ]
    for name in offered:
        index.add(make_zip(tmp_path / "index" / f"{name}.whl", {}))
    index.yanked.add("withdrawn-1.0-py3-none-any.whl")
    package = linux().requiring(
        "stable-abi",
        'linux-only; sys_platform != "darwin" and platform_machine != "aarch64"',
        "old-python",
        'pinned==8.6.1; extra == "and-cuda"',
        "withdrawn>=1",
        'absent; python_version < "3.10"',
    )
    findings = {key: message for (_, key), message in audit(package, "can_be_met").findings.items()}
    assert set(findings) == {"linux-only", "old-python", "pinned", "withdrawn"}
    assert findings["linux-only"].endswith("on windows-x86_64")
    assert findings["pinned"].endswith("the index has 9.0")


def test_wheels_of_a_release_against_each_other(audit, index, tmp_path):
    def outcome(sibling):
        index.add(sibling.write(tmp_path / "index"))
        return audit(own, "same_dependencies")

    own = linux().requiring("ml_dtypes (>=0.5)").write(tmp_path)
    assert "not on the index" in str(outcome(windows()).skipped)
    index.add(own)
    same = outcome(windows().requiring("ml-dtypes>=0.5").edit(METADATA, "\n", "\r\n"))
    assert (same.findings, same.skipped) == ({}, {})
    (message,) = outcome(windows().requiring(f"tensorflow-intel=={VERSION}")).findings.values()
    assert f"without ml-dtypes>=0.5 and with tensorflow-intel=={VERSION}" in message


def test_includes_of_other_headers(audit):
    package = with_op_headers(linux()).put({f"{INCLUDE}tensorflow/c/inner.h": '#include "c_api.h"'})
    assert audit(package, "development and includes").findings == {}
    package.edit(f"{INCLUDE}tensorflow/c/inner.h", "c_api", "gone")
    package.edit(OP_HEADER, "#pragma once", '#include "llvm/ADT/ArrayRef.h"')
    assert list(audit(package, "development and includes").findings) == [
        ("development.internal_c_includes_resolve", "gone.h"),
        ("development.custom_op_includes_resolve", "llvm/"),
    ]


@pytest.mark.rig
@needs_compilers
@pytest.mark.parametrize(
    ("left_out", "failing"),
    [
        ("", []),
        ("TF_DeleteGraph", ["development.c_program_links"]),
        ("Register", ["development.custom_op_links"]),
    ],
)
def test_linking(audit, tmp_path, left_out, failing):
    functions = {"TF_Version", "TF_NewGraph", "TF_DeleteGraph", "TF_NewStatus", "TF_DeleteStatus", "Register"}
    package = with_op_headers(linux(Platform.host().tag))
    package.edit(C_API, "void TF_Init", "void TF_DeleteGraph(void*);void TF_DeleteStatus(void*);void TF_Init")
    package.put({CC: None, FRAMEWORK: compiled(tmp_path, *functions - {left_out})})
    results = audit(package, "development and links")
    assert ([check for check, _ in results.findings], results.skipped) == (failing, {})
    assert all(left_out in message for message in results.findings.values())
