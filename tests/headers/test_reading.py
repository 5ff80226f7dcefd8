import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfconform.headers import follow_includes, parse_declarations
from tfconform.headers.expressions import evaluate
from tfconform.headers.tokens import tokenize
from tfconform.platforms import Platform

LINUX = Platform("linux", "x86_64")


def follow(text, platform=LINUX, **others):
    texts = {"dir/a.h": text, **{f"dir/{name}.h": each for name, each in others.items()}}
    return follow_includes(["dir/a.h"], {name: each.encode() for name, each in texts.items()}.get, platform)


def declared(text):
    closure = follow(text)
    return parse_declarations(closure.code, closure.macros)


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ('#include "gone.h"', ["gone.h"]),
        ('\ufeff  #  include "gone.h"\r\n', ["gone.h"]),
        ("#include <tensorflow/gone.h>\n#include <vector>", ["tensorflow/gone.h"]),
        ('#include "/etc/hostname"\n#include "../../x.h"', ["/etc/hostname", "../../x.h"]),
        ('#include "b.h"\n#include "dir/b.h"\n#include "a.h"\n#include "stdint.h"', []),
        ('/* \n#include "gone.h"\n*/ // #include "gone.h"', []),
        ('#ifdef __APPLE__\n#include "gone.h"\n#else\n#include "else.h"\n#endif', ["else.h"]),
        ('#if 1\n#elif 1\n#include "gone.h"\n#else\n#include "gone.h"\n#endif', []),
        ('#if 0\n#if 1\n#include "gone.h"\n#endif\n#endif', []),
        ('#include "b.h"\n#if B > 2 && \\\n !defined(C)\n#include "gone.h"\n#endif', ["gone.h"]),
        ('#include "b.h"\n#undef B\n#if B\n#include "gone.h"\n#endif', []),
        ('#if __has_include("x.h")\n#include "x.h"\n#else\n#include "y.h"\n#endif', []),
        ('#if F(1)\n#define D\n#endif\n#ifndef D\n#include "gone.h"\n#endif', []),
        ('#if F(1) || 1\n#include "gone.h"\n#endif', ["gone.h"]),
    ],
)
def test_missing_includes(text, missing):
    assert [include.name for include in follow(text, b="#define B (1 + 2)").missing] == missing


def test_conditions_follow_the_platform_and_lines_are_counted():
    text = '/* one\n two */\n#define A \\\n 1\n#ifdef _WIN32\n#include "gone.h"\n#endif'
    assert follow(text, Platform("windows", "x86_64")).missing == [("dir/a.h", 6, "gone.h")]


def test_header_first_read_in_doubt_is_read_again():
    guarded = '#ifndef B_H\n#define B_H\n#include "gone.h"\n#endif'
    closure = follow('#if F(1)\n#include "b.h"\n#endif\n#include "b.h"', b=guarded)
    assert closure.missing == [("dir/b.h", 3, "gone.h")]


@pytest.mark.parametrize("text", ["#ifndef A\nint a;", "#endif", "int\0a;"])
def test_damaged_headers(text):
    assert list(follow(text).malformed) == ["dir/a.h"]


def test_deep_includes_and_growing_macros_end():
    chain = {f"h{index}": f'#include "h{index + 1}.h"' for index in range(1000)}
    assert follow('#include "h0.h"', **chain).malformed
    doubling = "".join(f"#define M{index} M{index + 1} M{index + 1}\n" for index in range(99))
    assert list(declared(doubling + "#if M0\n#endif\nvoid f(M0);").functions) == ["f"]


@pytest.mark.parametrize(
    ("text", "value"),
    [("1 + 2 * 3", 7), ("(1 << 4) | 0x1u", 17), ("010 - 1 - 1", 6), ("!0 && -1 < 0", 1), ("1 / 0", None)],
)
def test_expressions(text, value):
    assert evaluate(tokenize(text), {}.get) == value


def test_declarations():
    found = declared("""
        #define TF_Bool unsigned char
        extern "C" {
        typedef struct S S;
        typedef enum E { A = 2, B, C = A << 2, D = sizeof(int) } E;
        typedef struct T { int version = 4; char name[8]; void (*free)(void* data); } T;
        typedef void (*Callback)(S* s);
        TF_CAPI_EXPORT extern const char* Plain(const S* s, TF_Bool, unsigned int n, int dims[]);
        __attribute__((visibility("default"))) void Takes(void (*done)(S*, size_t len), void* arg);
        static inline int Helper(void) { return Plain(0); }
        }
        namespace tensorflow { const char* const kName = "x;"; void* InNamespace(); }
    """)
    assert {name: str(function.type) for name, function in found.functions.items()} == {
        "Plain": "const char* (const S*, unsigned char, unsigned int, int*)",
        "Takes": "void (void (*)(S*, size_t), void*)",
        "InNamespace": "void* (void)",
    }
    assert found.enums == {"E": {"A": 2, "B": 3, "C": 8, "D": None}}
    assert {name: str(each) for name, each in found.structs["T"].items()} == {
        "version": "int",
        "name": "char[8]",
        "free": "void (*)(void*)",
    }


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("const Alias* a", "struct S* b", True),
        ("Callback c", "void (*c)(S*)", True),
        ("E e", "int32_t e", True),
        ("const S& s", "S* s", True),
        ("int64_t* dims", "int* dims", False),
        ("S* a, int b", "int b, S* a", False),
        ("S* a", "S** a", False),
        ("Callback c", "void (*c)(S*, int)", False),
    ],
)
def test_same_abi(one, other, same):
    found = declared(
        "typedef struct S S; typedef struct S Alias; typedef enum { A } E; typedef void (*Callback)(S*);"
        f"void f({one}); void g({other});"
    )
    assert (len({function.type.abi(found.typedefs) for function in found.functions.values()}) == 1) is same


PIECES = [
    *"(){}[];,*=:ab1'?",
    *["typedef", "struct", "enum", "namespace", "const", "void", "__attribute__", "/*", "*/"],
    *['"C"', '"', "\n", "\n#if ", "\n#else", "\n#endif\n", "\n#define a ", "\n#include ", "defined", "<<"],
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_can_be_read(pieces):
    found = declared(" ".join(pieces))
    for function in found.functions.values():
        assert function.type.abi(found.typedefs).startswith("function(")
