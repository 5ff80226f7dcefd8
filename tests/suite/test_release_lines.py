"""What a build is expected to have, from the records of official ones."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfconform.binding import declarations
from tfconform.platforms import Platform
from tfconform.targets.model import Target
from tfconform_checks import absences, release_lines
from tfconform_checks.release_lines import store
from tfconform_checks.release_lines.store import Build

RECORDS = {
    Build(*build.split()): frozenset(names.split())
    for build, names in {
        "2.13.0 linux x86_64 wheel": "core posix python old",
        "2.14.0 linux x86_64 wheel": "core posix python new",
        "2.15.0 linux x86_64 wheel": "core posix python new newest",
        "2.13.0 windows x86_64 wheel": "core python old windows",
        "2.14.0 linux x86_64 libtensorflow": "core posix new extra",
    }.items()
}
WHEEL = Target("wheel", "tf", "2.22.1", "", Platform("linux", "x86_64"), "", "", upstream_version="2.22.1")


@pytest.mark.parametrize(
    ("build", "is_prerelease", "names"),
    [
        ("2.14.0 linux x86_64 wheel", False, "core posix python new"),
        ("2.14.0 linux x86_64 wheel", True, "core posix python"),
        ("2.14.7 linux x86_64 wheel", False, "core posix python new"),
        ("2.30.0 linux x86_64 wheel", False, "core posix python new"),
        ("2.12.0 linux x86_64 wheel", False, ""),
        ("2.13.0 windows x86_64 wheel", False, "core python old windows"),
        ("2.15.0 windows x86_64 wheel", False, "core python new newest"),
        ("2.14.0 linux x86_64 libtensorflow", False, "core posix new"),
        ("2.15.0 windows x86_64 libtensorflow", False, "core new newest"),
        ("2.15.0 linux s390x wheel", False, "core new newest"),
    ],
)
def test_only_what_the_records_vouch_for_is_expected(build, is_prerelease, names):
    assert release_lines.derive(RECORDS, Build(*build.split()), is_prerelease) == set(names.split())


@given(
    st.lists(st.frozensets(st.sampled_from(["A", "A T=x", "A T=y", "B", "B T=x"])), min_size=1, max_size=4)
)
def test_records_survive_storage(sets):
    recorded = {
        Build(f"2.{minor}.0", "linux", "arm64", "wheel"): names for minor, names in enumerate(sets, 8)
    }
    assert store.decode(store.encode(recorded)) == recorded


def test_the_shipped_records_cover_every_line():
    for part in ("functions", "kernels"):
        lines = {build.line for build in store.load(part) if build.flavour == release_lines.REFERENCE}
        assert lines >= {(2, minor) for minor in range(13, 23)}
    assert frozenset().union(*store.load("functions").values()) <= declarations.forms().keys()


def test_a_c_package_may_lack_a_whole_header_but_not_a_part():
    library = replace(WHEEL, kind="library")
    assert "TFE_HandleToDLPack" in release_lines.expected_functions(WHEEL)
    assert "TFE_HandleToDLPack" not in release_lines.expected_functions(library)
    assert "TFE_HandleToDLPack" in release_lines.expected_functions(library, {"TFE_HandleFromDLPack"})


def test_an_unknown_version_expects_nothing():
    assert not release_lines.expected_functions(replace(WHEEL, upstream_version=""))


def test_missing_kernels_are_named_by_op_and_dtype():
    kernels = {
        "Abs": {"CPU": [{"T": ["float32"]}]},
        "Neg": {"CPU": [{}]},
        "Sin": {"GPU": [{"T": ["float32"]}]},
    }
    missing = absences.missing_kernels(WHEEL, kernels)
    assert "T=float64" in missing["Abs"] and "T=float32" not in missing["Abs"]
    assert "Neg" not in missing
    assert missing["Sin"] == []
