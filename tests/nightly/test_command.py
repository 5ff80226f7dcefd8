"""`tfconform nightly`, against a local index."""

import re
import subprocess
import sys
from urllib.parse import unquote

from tfconform.platforms import Platform

TRACK = f"tf-nightly-{Platform.host()}"


def broken_links(site):
    links = [
        page.parent / unquote(link)
        for page in site.rglob("*.html")
        for link in re.findall(r'<a href="([^"#]+)', page.read_text(encoding="utf-8"))
    ]
    assert links
    return [link for link in links if not link.exists()]


def test_a_week_of_nights(tfconform, index, tmp_path):
    def night(day):
        return tfconform("nightly", "--date", f"2027-01-0{day}")

    for day, *members in [[1], [2], [3, "fault"], [4, "fault"]]:
        index.publish(f"2.0.dev2027010{day}", *members)
    first = night(1)
    assert first.status == 0 and f"GOOD       2027-01-01 {TRACK} 2.0.dev20270101: 2 passed" in first.output

    broken = night(4)
    assert broken.status == 1 and "First bad: tf-nightly 2.0.dev20270103" in broken.output
    assert "    REGRESSED" in (broken.out / "summary.md").read_text(encoding="utf-8")

    stale = night(7)
    assert stale.status == 2 and "STALE" in stale.output and "3 days old" in stale.output

    index.credentials = "user:password"
    refused = night(8)
    assert refused.status == 2 and "NOT-RUN" in refused.output

    site = tfconform("nightly", "--site-only", "--date", "2027-01-08", "--out", "site").out
    page = (site / "index.html").read_text(encoding="utf-8")
    assert all(state in page for state in ("badge good", "badge regressed", "badge stale", "badge not-run"))
    assert broken_links(site) == []


def test_each_platform_is_a_track_and_a_foreign_one_gets_the_audit(tfconform, index):
    index.publish("2.0.dev1"), index.publish("2.0.dev1", platform="linux_s390x")
    done = tfconform("nightly")
    assert done.status == 0 and f"{TRACK} 2.0.dev1: 2 passed" in done.output
    assert "tf-nightly-linux-s390x 2.0.dev1: 1 passed" in done.output and "Audit only" in done.output


def test_a_killed_job_leaves_no_night_and_no_lock(tfconform, index, tmp_path):
    index.publish("2.0.dev1")
    command = [sys.executable, "-m", "tfconform", "nightly", "--only", "audit"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
        next(line for line in job.stderr if line.startswith(TRACK))
        job.kill()
    assert tfconform("nightly").status == 0
    assert len(list(tmp_path.glob("tfconform-history/*/*"))) == 1


def test_the_site_may_not_be_the_history(tfconform):
    done = tfconform("nightly", "--history", "both", "--out", "both")
    assert done.status == 2 and "a folder of its own" in done.output
