"""The checks that only --thorough runs raise no false alarm on the pinned release."""

import pytest


@pytest.mark.real
def test_a_kernels_known_defects_are_known_in_other_modes(tfconform, real_target):
    keyword = "ops.modes.asynchronous or ops.modes.function"
    done = tfconform("check", real_target.target.location, "--only", "ops", "--thorough", "-k", keyword)
    assert done.status == 0, done.output
    assert {result["outcome"] for result in done.results.values()} == {"passed", "known"}
