"""Building against the package: its other headers, a C program and a custom op."""

import posixpath
from pathlib import Path

import pytest

from tfconform.binaries import Binary
from tfconform.facts.compiler import Compiler, Language
from tfconform.facts.linking import Linking
from tfconform.facts.shipped_headers import ShippedHeaders
from tfconform.headers import Closure
from tfconform.platforms import Platform
from tfconform.targets.model import Library, Target
from tfconform.worker.checking import Findings, blocked_by
from tfconform_checks.audit.reporting import add_missing_includes

pytestmark = pytest.mark.thorough

OP_HEADERS = tuple(
    f"tensorflow/core/{name}.h"
    for name in (
        "framework/op",
        "framework/op_kernel",
        "framework/shape_inference",
        "framework/common_shape_fns",
        "framework/register_types",
        "framework/resource_mgr",
        "util/work_sharder",
    )
)
XLA_OP_HEADERS = tuple(
    f"tensorflow/compiler/tf2xla/{name}.h" for name in ("xla_op_kernel", "xla_op_registry")
)
FROM_OTHER_CONDA_PACKAGES = ("absl/", "google/")

C_PROGRAM = """
#include "tensorflow/c/c_api.h"

int main(void) {
  TF_Status* status = TF_NewStatus();
  TF_DeleteGraph(TF_NewGraph());
  TF_DeleteStatus(status);
  return TF_Version() == NULL;
}
"""
CUSTOM_OP = """
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace tf = tensorflow;

REGISTER_OP("PassOn").Input("x: int32").Output("y: int32").SetShapeFn(tf::shape_inference::UnchangedShape);

struct PassOn : tf::OpKernel {
  using OpKernel::OpKernel;
  void Compute(tf::OpKernelContext* context) override { context->set_output(0, context->input(0)); }
};

REGISTER_KERNEL_BUILDER(Name("PassOn").Device(tf::DEVICE_CPU), PassOn);
"""


@pytest.fixture
def op_headers(target: Target, headers: ShippedHeaders) -> Closure:
    if target.kind not in ("wheel", "venv") and headers.names.isdisjoint(OP_HEADERS):
        pytest.skip("the package has no C++ headers, and need not")
    return headers.follow([*OP_HEADERS, *XLA_OP_HEADERS])


def test_internal_c_includes_resolve(target: Target, headers: ShippedHeaders, findings: Findings) -> None:
    """Every include of the other shipped tensorflow/c headers leads to a header in the package.

    Why: a shipped header that cannot be included is of no use, and misleads.

    Fix: ship what it includes, or leave it out.
    """
    others = sorted(
        name for name in headers.names if name.startswith("tensorflow/c/") and name.endswith(".h")
    )
    add_missing_includes(findings, headers, _beyond_public(headers.follow(others), headers, target))


def test_custom_op_includes_resolve(
    target: Target, headers: ShippedHeaders, op_headers: Closure, findings: Findings
) -> None:
    """Every include of the C++ headers for custom ops and XLA ops leads to a header in the package.

    Why: custom ops, as in Horovod or TensorFlow Text, cannot be compiled against it.

    Fix: add the missing headers to the wheel's header targets.
    """
    add_missing_includes(findings, headers, _beyond_public(op_headers, headers, target))
    for header in OP_HEADERS:
        if header not in headers.names:
            findings.add(headers.absent_part(header), f"{header} is not shipped, but custom ops include it")


@pytest.mark.usefixtures("entry")
def test_c_program_links(
    target: Target, headers: ShippedHeaders, library: Library, findings: Findings, tmp_path: Path
) -> None:
    """A C program compiles against the headers and links against the libraries.

    Why: that is what the C API is for.

    Fix: follow the compiler's message.
    """
    compiler = _compiler_for(target, "c")
    if headers.closure.missing or headers.closure.malformed:
        blocked_by("audit.headers.includes_resolve", "a public header is missing or damaged")
    # What the libraries need from the system is judged from their tables, and not by this host's versions.
    flags = (
        [*library.files, "-Wl,--allow-shlib-undefined"] if target.platform.os == "linux" else library.files
    )
    include = headers.on_disk(headers.closure.code)
    if error := compiler.build(C_PROGRAM, include, [*flags, "-o", str(tmp_path / "program")]):
        findings.add(error.file or "link", error.text)


@pytest.mark.usefixtures("op_headers")
def test_custom_op_links(
    target: Target,
    headers: ShippedHeaders,
    binaries: dict[str, Binary],
    linking: Linking,
    library: Library,
    findings: Findings,
    tmp_path: Path,
) -> None:
    """A custom op compiles and links with the flags that `tf.sysconfig` advertises.

    Why: the guide to custom ops, and every package that builds one, uses those flags.

    Fix: follow the compiler's message. An undefined symbol means that the headers and the library disagree.
    """
    compiler = _compiler_for(target, "c++")
    framework = next((name for name in linking.c_api if "tensorflow_framework" in name), None)
    if framework is None or target.kind not in ("wheel", "venv"):
        pytest.skip("only a wheel with a framework library advertises flags")
    if not headers.names.issuperset(OP_HEADERS) or headers.follow(OP_HEADERS).missing:
        blocked_by("audit.development.custom_op_includes_resolve", "a header for custom ops is missing")
    # The audit may not call tf.sysconfig, so its flags are worked out from the library.
    old_strings = binaries[framework].exports.starting_with(["_ZNSs", "_ZNKSs"])
    new_strings = binaries[framework].exports.starting_with(["_ZNSt7__cxx11", "_ZNKSt7__cxx11"])
    folder = Path(library.path).parent
    flags = [
        f"-D_GLIBCXX_USE_CXX11_ABI={int(len(new_strings) >= len(old_strings))}",
        "-DEIGEN_MAX_ALIGN_BYTES=64",
        *("-DNDEBUG", "-shared", "-fPIC", "-o", str(tmp_path / "op.so")),
        str(folder / posixpath.basename(framework)),
        *(["-Wl,--no-undefined"] if target.platform.os == "linux" else []),
    ]
    if error := compiler.build(CUSTOM_OP, headers.on_disk(headers.names), flags):
        findings.add(error.file or "link", error.text)


def _compiler_for(target: Target, language: Language) -> Compiler:
    if target.platform != Platform.host() or target.platform.os == "windows":
        pytest.skip(
            f"linking is tried only on a Linux or macOS host of the target's platform, {target.platform}"
        )
    return Compiler.find(language) or pytest.skip(f"this machine has no {language.upper()} compiler")


def _beyond_public(closure: Closure, headers: ShippedHeaders, target: Target) -> Closure:
    """Less what `audit.headers.includes_resolve` reports."""
    supplied = FROM_OTHER_CONDA_PACKAGES if target.kind == "conda" else ()
    reported = {include.name for include in headers.closure.missing}
    return Closure(
        missing=[
            each for each in closure.missing if not (each.name in reported or each.name.startswith(supplied))
        ],
        malformed={
            name: fault for name, fault in closure.malformed.items() if name not in headers.closure.malformed
        },
    )
