import pytest

from tfconform import names


@pytest.mark.parametrize(
    ("paths", "groups"),
    [
        (["a/README", "a/readme", "a/ReadMe"], [["a/README", "a/ReadMe", "a/readme"]]),
        (["Lib/x", "lib/y"], [["Lib", "lib"]]),
        (["Lib/x", "lib/x", "Lib/d/y", "lib/d/y"], [["Lib", "lib"]]),
        (["Lib/X", "lib/x"], [["Lib", "lib"], ["Lib/X", "lib/x"]]),
        (["BUILD", "build/x"], [["BUILD", "build"]]),
        (["caf\u00e9", "cafe\u0301"], [["cafe\u0301", "caf\u00e9"]]),
        (["\u00c4", "a\u0308"], [["a\u0308", "\u00c4"]]),
        (["\u212a", "k"], [["k", "\u212a"]]),
        (["a/x", "b/X", "a/x", "a", "cafe", "caf\u00e9"], []),
    ],
)
def test_case_collisions(paths, groups):
    assert names.case_collisions(paths) == groups


def test_spellings_that_print_alike_are_escaped():
    assert names.describe_collision(["A", "a"]) == "A and a differ only in letter case"
    assert "'e\\u0301' and '\\xe9'" in names.describe_collision(["e\u0301", "\u00e9"])


def test_windows_problems_name_the_part_at_fault():
    bad = ["a/aux.h", "a/NUL", "a/com1.tar.gz", "a/b:c", "a/b\\c", "a/b?", "a/dot.", "a/space ", "a/\t"]
    good = ["a/auxiliary.h", "a/com10", "a/.hidden", "a/b c", "a/x.aux"]
    assert set(names.windows_problems([*bad, *good, "con/x", "con/y"])) == {*bad, "con"}
