"""The published release that is checked when the user names nothing."""

from tfconform.platforms import Platform

PINNED_VERSION = "2.22.1"


def pinned_requirement(version: str = PINNED_VERSION) -> str:
    # tensorflow-cpu has no arm64 wheels; there, tensorflow is the CPU build.
    return f"{'tensorflow' if Platform.host().arch == 'arm64' else 'tensorflow-cpu'}=={version}"
