"""What changed between two runs, and whether it breaks anything."""

from tfconform.diff.comparing import compare
from tfconform.diff.model import Change, Diff, Impact

__all__ = ["Change", "Diff", "Impact", "compare"]
