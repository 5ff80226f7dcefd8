"""The generated declarations, and their generator."""

import shutil

import pytest

from tfconform.binding import Code, DType, declarations, ffi
from tools import declarations as generator

needs_cpp = pytest.mark.skipif(not shutil.which("cpp"), reason="needs the C preprocessor")


def test_the_ffi_module_has_every_declaration():
    for forms in declarations.forms().values():
        for form in forms:
            assert ffi.typeof(form.pointer_type).kind == "function"
    assert len(ffi.typeof("TF_SessionRun_fn").args) == 12
    assert ffi.sizeof("TF_TString") == 24


def test_no_type_has_a_size_that_depends_on_the_system():
    assert " long" not in declarations.cdef()


def test_enums_agree_with_the_headers():
    assert {f"TSL_{code.name}": code.value for code in Code} == ffi.typeof("TF_Code").relements
    assert set(DType) == set(ffi.typeof("TF_DataType").elements)
    assert ffi.integer_const("TF_UINT16") == DType.uint16


@pytest.mark.parametrize(("version", "has_flag"), [("2.16.2", False), ("2.17.0-rc1", True), ("", True)])
def test_a_changed_signature_follows_the_version(version, has_flag):
    declaration = declarations.functions(version)["TFE_ContextSetServerDefWithTimeout"]
    assert ("clear_existing_contexts" in declaration.prototype) == has_flag
    assert declaration.header == "tensorflow/c/eager/c_api_experimental.h"


@pytest.mark.rig
@needs_cpp
def test_the_generator_keeps_old_functions_and_reads_cpp():
    def release(version, text):
        return generator.read_release(version, lambda name: text if name == "tensorflow/c/ops.h" else "")

    old = release("2.13.0", "void TF_Gone();\nvoid TF_Grew(int a);\n")
    new = release(
        "2.14.0", "// Prose.\nstruct TF_T;\nvoid TF_Grew(int a, const TF_T& b);\nvoid TF_InitKernel();\n"
    )
    lines = generator.render([old, new]).partition("tensorflow/c/ops.h\n")[2].partition("\n\n")[0]
    assert lines.splitlines() == [
        "void TF_Grew(int a, const TF_T *b);",
        "void TF_Gone(void);",
        "// before 2.14: void TF_Grew(int a);",
    ]


@pytest.mark.real
@pytest.mark.rig
@needs_cpp
def test_the_declarations_agree_with_the_pinned_headers(real_target):
    release = generator.read_target(real_target.target.location)
    declared = declarations.functions(real_target.target.tf_version)
    assert {name: generator.as_c(node) for name, node in release.functions.items()} == {
        name: declared[name].prototype for name in release.functions
    }
    # The one export that no header declares is a helper that upstream left visible.
    assert real_target.library.symbols.keys() - release.functions.keys() <= {"TF_FinishWhileHelper"}
