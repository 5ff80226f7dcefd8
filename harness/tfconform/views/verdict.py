"""The verdict of a run, in the words that every view uses."""

from tfconform.results import Run

_WORDS = {0: "PASS", 1: "FAIL", 2: "INCOMPLETE"}


def verdict(run: Run) -> str:
    return _WORDS[run.exit_status]


def tally(run: Run) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in run.counts.items())


def target_label(run: Run) -> str:
    return f"{run.target['name']} {run.target['version']} ({run.target['platform']})"
