"""The page of one run."""

from collections import Counter
from collections.abc import Mapping

from tfconform.results import Outcome, Run
from tfconform.views.causes import Cause, hits_of, known_causes, new_causes
from tfconform.views.html import render
from tfconform.views.tables import behaviour_row, header_rows, op_rows
from tfconform.views.verdict import counted, verdict

_WORST_FIRST = {outcome: rank for rank, outcome in enumerate(Outcome)}


def render_run(run: Run, links: Mapping[str, str] | None = None) -> str:
    """`links` are labels of neighbouring pages, with their relative paths."""
    new, known = new_causes(hits_of(run)), known_causes(hits_of(run), run)
    return render(
        "run.html",
        run=run,
        links=links or {},
        verdict=verdict(run),
        meaning=_meaning(run, new, known),
        new=new,
        known=known,
        # A link to a check leads to the first piece of its evidence.
        first_cause={hit.result.id: cause for cause in reversed(new + known) for hit in cause.hits},
        fixed=Counter(result.message for result in run.results if result.outcome is Outcome.FIXED),
        not_run=Counter(result.message for result in run.results if result.outcome is Outcome.NOT_RUN),
        results=sorted(run.results, key=lambda result: _WORST_FIRST[result.outcome]),
        groups=list(dict.fromkeys(result.group for result in run.results)),
        headers=header_rows(run),
        behaviours=behaviour_row(run),
        ops=op_rows(run),
    )


def _meaning(run: Run, new: list[Cause], known: list[Cause]) -> str:
    defects = counted(len(known), "known defect")
    if new:
        checks = {hit.result.id for cause in new for hit in cause.hits}
        return f"{counted(len(new), 'new fault')}, seen by {counted(len(checks), 'check')}."
    if run.exit_status == 1:
        return f"Nothing new, but --strict counts {defects}." if known else "Some checks failed."
    if run.exit_status == 2:
        return f"{counted(run.counts.get(Outcome.NOT_RUN, 0), 'check')} did not run, so this is not a pass."
    return f"No new faults, and {defects}." if known else "No faults found."
