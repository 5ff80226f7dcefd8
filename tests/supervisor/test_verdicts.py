"""Known defects, waivers and baselines, through the command."""

from tests.support.packages import make_wheel

DEFECTS = """
    - check: capi.made.old*
      keys: [int8]
      versions: ">=2.20,<2.22"
      reason: int8 is wrong.
"""
KNOWN = "def test_old(findings): findings.add('int8', 'wrong')\n"
NEW = "def test_old(findings): findings.add('int8', 'wrong'); findings.add('half', 'wrong')\n"


def test_a_known_defect_passes_unless_strict(check):
    done = check(defects=DEFECTS, capi=KNOWN)
    assert (done.status, done.results["capi.made.old"]["outcome"]) == (0, "known")
    assert "int8 is wrong." in done.output
    assert check("--strict", defects=DEFECTS, capi=KNOWN).status == 1


def test_the_upstream_version_decides_and_the_name_does_not(check, tmp_path):
    fork = make_wheel(tmp_path / "fork", name="acme", version="2.21.0.dev0+selfbuilt")
    assert check(target=fork, defects=DEFECTS, capi=KNOWN).status == 0
    assert check("--upstream-version", "2.22", target=fork, defects=DEFECTS, capi=KNOWN).status == 1


def test_drafted_waivers_waive_and_keep_what_the_file_had(check, tmp_path):
    waivers = tmp_path / "waivers.yaml"
    waivers.write_text("# ours\n- {check: other, keys: x, reason: kept}\n")
    assert check("--write-known", waivers, defects=DEFECTS, capi=NEW).status == 1
    assert waivers.read_text().startswith("# ours\n") and "- half" in waivers.read_text()
    assert check("--known", waivers, defects=DEFECTS, capi=NEW).status == 0


def test_a_baseline_fails_only_what_is_new(check):
    check("--out", "before", capi=KNOWN)
    assert check("--baseline", "before/results.json", capi=KNOWN).status == 0
    done = check("--baseline", "before", capi=NEW)
    assert done.status == 1
    assert [(f["key"], f["known"]) for f in done.results["capi.made.old"]["findings"]] == [
        ("int8", True),
        ("half", False),
    ]
