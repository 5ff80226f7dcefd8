"""Draft known-defect records for the findings of a run."""

from pathlib import Path

import yaml

from tfconform.files import write_text
from tfconform.known import read_defects
from tfconform.results import Run
from tfconform.userfiles import read_text


def write_drafts(run: Run, path: Path) -> int:
    """Add a record for each failing check, keeping what the file has. Returns how many were added."""
    earlier = read_text(path).rstrip() + "\n\n" if path.exists() else ""
    recorded = read_defects(path) if path.exists() else []
    drafts = []
    for result in run.results:
        defects = [defect for defect in recorded if defect.concerns(result.id)]
        new = [f for f in result.findings if not f.known and not any(d.explains(f) for d in defects)]
        if new:
            record = {"check": result.id, "keys": [f.key for f in new], "reason": f"TODO: {result.message}"}
            drafts.append(yaml.safe_dump([record], sort_keys=False, allow_unicode=True, width=110))
    write_text(path, earlier + "\n".join(drafts))
    return len(drafts)
