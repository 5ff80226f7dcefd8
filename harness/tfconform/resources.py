"""Data folders that live at the top of the checkout and ship inside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def data_folder(name: str) -> Path:
    """`envs`, `dockerfiles` or `ci`: the checkout's own in an editable install, so that edits count."""
    return _PACKAGE.parents[1] / name if _PACKAGE.parent.name == "harness" else _PACKAGE / "data" / name
