import re

import pytest

from tests.audit.made import CC, cc, linux
from tfconform.facts.contents import read_binaries, scan


def test_command_reports_a_fault_with_its_evidence(tfconform, tmp_path, private_cache):
    done = tfconform("check", linux().put({CC: cc(stack="RWE")}).write(tmp_path), "--only", "audit")
    assert done.status == 1
    assert [name for name, result in done.results.items() if result["outcome"] == "failed"] == [
        "audit.binaries.no_executable_stack"
    ]
    assert f"{CC}: it asks for an executable stack" in done.output


@pytest.mark.real
def test_pinned_release_has_only_its_known_defects(tfconform, real_target):
    done = tfconform("check", real_target.target.location, "--only", "audit")
    assert done.status == 0, done.output
    exports = done.results["audit.headers.declared_functions_are_exported"]
    assert exports["outcome"] == "known"
    assert sum("next_pluggable_device/c_api.h" in each["message"] for each in exports["findings"]) == 20
    assert done.results["audit.files.record_hashes"]["outcome"] == "passed"
    assert done.run["facts"]["Public C headers"] == 18
    assert len(done.run["inventory"]["declarations"]) > 600


@pytest.mark.real
def test_every_binary_of_the_pinned_release_is_read(real_target):
    target, files, _ = real_target
    binaries = read_binaries(files, scan(target, files))
    named = {name for name in files.by_name if re.search(r"\.(so|so\.2|dylib|dll|pyd)$", name)}
    assert (set(binaries.readable), binaries.unreadable) == (named, {})
    assert binaries.readable[target.entry].returned_string("TF_Version") == target.version
