"""Changes in what the checks found."""

from collections.abc import Collection

from tfconform.diff.model import Change, Diff, Impact
from tfconform.results import Finding, Outcome, Result, Run
from tfconform.views.causes import Hit, known_causes, new_causes

AREA = "checks"
_ERRATIC = "This known defect comes and goes between runs of one binary."
_CLEAN = (Outcome.PASSED, Outcome.FIXED)
# Whether a check of these groups applies depends on the kind of package.
_ABOUT_THE_PACKAGE = ("audit", "python")


def compare_outcomes(old: Run, new: Run, left_out: Collection[str], same_platform: bool, diff: Diff) -> int:
    """Add to the diff. Returns the number of checks compared."""
    before, after = ({r.id: r for r in run.results if r.group not in left_out} for run in (old, new))
    same_kind = old.target.get("kind") == new.target.get("kind")
    worse: list[Hit] = []
    better: list[Hit] = []
    newly_seen: list[Hit] = []
    compared = 0
    for check in {**before, **after}:
        was, now = before.get(check), after.get(check)
        if reason := _why_not_compared(was, now, same_platform, same_kind):
            diff.not_compared.setdefault(reason, []).append(check)
            if was and now and now.outcome is Outcome.NOT_RUN and _ran(was):
                diff.complete = False
            continue
        assert was and now
        compared += 1
        if now.outcome is Outcome.SKIPPED and was.outcome is not Outcome.SKIPPED:
            impact = Impact.BREAKING if was.outcome in _CLEAN else Impact.INFORMATIONAL
            diff.changes.append(Change(impact, AREA, "Now skipped", check, now.message, check))
            continue
        if was.outcome is Outcome.SKIPPED and now.outcome in _CLEAN:
            diff.changes.append(Change(Impact.SAFE, AREA, "No longer skipped, and passes", check, "", check))
        for finding in findings_beyond(now, new, was, old):
            # A recorded defect of a feature that OLD lacked takes nothing away.
            is_harmless = was.outcome is Outcome.SKIPPED and finding.known
            (newly_seen if is_harmless else worse).append(Hit(now, finding))
        remaining = {stable_key(finding, new) for finding in now.findings}
        if now.outcome not in (Outcome.CRASHED, Outcome.TIMEOUT):  # those may have cut the check short
            better += [Hit(was, each) for each in was.findings if stable_key(each, old) not in remaining]
    _add_by_cause(diff, Impact.BREAKING, "", worse, new)
    _add_by_cause(diff, Impact.INFORMATIONAL, "Skipped before. ", newly_seen, new)
    _add_by_cause(diff, Impact.SAFE, "Gone. ", better, old)
    return compared


def findings_beyond(result: Result, run: Run, other: Result, other_run: Run) -> list[Finding]:
    """Those that the other result lacks, or has in a lesser form."""
    others = {stable_key(finding, other_run): finding for finding in other.findings}
    same_records = run.target.get("upstream_version") == other_run.target.get("upstream_version")

    def is_beyond(finding: Finding) -> bool:
        was = others.get(stable_key(finding, run))
        if was is None or (was.outcome is Outcome.FAILED and finding.outcome is not Outcome.FAILED):
            return True
        # The record that explained this key no longer fits its evidence, so it is another fault.
        is_reworded = was.message.partition("\n")[0] != finding.message.partition("\n")[0]
        return same_records and was.known and not finding.known and is_reworded

    return list(filter(is_beyond, result.findings))


def stable_key(finding: Finding, run: Run) -> str:
    """A path such as tf_nightly-2.23.0.dev20261202.dist-info/RECORD names the same file every night."""
    version = run.target.get("version", "")
    return finding.key.replace(version, "VERSION") if "." in version else finding.key


def _ran(result: Result) -> bool:
    return result.outcome not in (Outcome.NOT_RUN, Outcome.SKIPPED)


def _why_not_compared(was: Result | None, now: Result | None, same_platform: bool, same_kind: bool) -> str:
    if not (was and now):
        return f"Only {'OLD' if was else 'NEW'} has this check."
    stopped = [side for side, result in (("OLD", was), ("NEW", now)) if result.outcome is Outcome.NOT_RUN]
    if stopped:
        why = (now if "NEW" in stopped else was).message.partition("\n")[0]
        return f"Not run on {' or '.join(stopped)}: {why}"
    if _ran(was) != _ran(now):
        if not same_platform:
            return "Applies to only one of the two platforms."
        if not same_kind and now.group in _ABOUT_THE_PACKAGE:
            return "Applies to only one of the two kinds of package."
    return ""


def _add_by_cause(diff: Diff, impact: Impact, prefix: str, found: list[Hit], run: Run) -> None:
    hits = []
    for hit in found:
        if run.defects.get(hit.finding.defect, {}).get("erratic"):
            diff.not_compared.setdefault(_ERRATIC, []).append(f"{hit.result.id}: {hit.finding.key}")
        else:
            hits.append(hit)
    for cause in new_causes(hits) + known_causes(hits, run):
        summary = f"{prefix}{'Known defect: ' * (cause.outcome is Outcome.KNOWN)}{cause.headline}"
        for result, finding in cause.hits:
            key = stable_key(finding, run)
            diff.changes.append(Change(impact, AREA, summary, key, finding.message, result.id, finding.known))
