import pytest

from tfconform.build.failures import Output, diagnose_bazel
from tfconform.containers.engine import Exit

COMPILE = """INFO: Found 1 target...
ERROR: /src/a/BUILD:1:1: Compiling a.cc failed: (Exit 1): clang failed
In file included from a.cc:1:
a.h:2:3: warning: unused
a.h:9:3: error: no member named 'x'
Target //:wheel failed to build
ERROR: Build did NOT complete successfully"""
DOWNLOAD = (
    "ERROR: An error occurred during the fetch of repository 'llvm':\nError in download: Error downloading "
)


def failure_of(text, *ending):
    output = Output()
    for line in text.splitlines():
        output.add(line)
    return diagnose_bazel(Exit(*ending), output, jobs=8)


def test_the_first_error_is_shown_in_the_compilers_words():
    assert failure_of(COMPILE, 1).evidence.splitlines() == [
        "ERROR: /src/a/BUILD:1:1: Compiling a.cc failed: (Exit 1): clang failed",
        "a.h:9:3: error: no member named 'x'",
    ]


@pytest.mark.parametrize(
    ("text", "ending", "kind", "words"),
    [
        (COMPILE, [1], "source", "Bazel failed"),
        (f"WARNING: Error downloading from a mirror\n{COMPILE}", [1], "source", "no member"),
        (f"{COMPILE}\n{DOWNLOAD}", [1], "source", "no member"),
        (DOWNLOAD + "[x]: Read timed out", [1], "passing", "A download failed"),
        (DOWNLOAD + "[x]: Checksum was 1 but wanted 2", [1], "source", "Checksum"),
        (DOWNLOAD + "[x]: GET returned 404 Not Found", [1], "source", "404"),
        ("could not download Bazel: i/o timeout", [1], "passing", "i/o timeout"),
        ("ERROR: Failed to query remote execution capabilities", [34], "passing", "remote"),
        ("Server terminated abruptly", [37, True], "machine", "Out of memory:"),
        ("ERROR: x: Compiling a.cc failed: (Killed): clang", [1], "machine", "--set jobs=4"),
        ("FATAL: bazel ran out of memory and crashed.", [33], "machine", "-Xmx"),
        ("ERROR: x: No space left on device", [1], "machine", "disk is full"),
        ("ERROR: --nope :: Unrecognized option: --nope", [2], "machine", "--nope"),
        ("exec bazel failed: No such file or directory", [127], "machine", "lacks a program"),
        (COMPILE, [137, False, True], "machine", "killed from outside"),
    ],
)
def test_a_failure_is_put_down_to_its_cause(text, ending, kind, words):
    failure = failure_of(text, *ending)
    assert failure.kind == kind
    assert words in str(failure)
