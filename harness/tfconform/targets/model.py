"""What is known of a target before any check runs."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tfconform.platforms import Platform

Kind = Literal["wheel", "archive", "folder", "conda", "venv", "library"]


@dataclass(frozen=True)
class Target:
    """Plain data, so that it can be sent to a worker. `open_tree` gives its files."""

    kind: Kind
    name: str
    version: str  # as the package states it; empty if it states none
    platform_tag: str  # a wheel's own tag, or else one made from `platform`
    platform: Platform  # of the entry library's content; of the tag when there is no entry library
    origin: str  # what the user typed, without credentials
    location: str  # the local file or folder
    entry: str = ""  # the member to load for the C API; empty if the package holds none
    include: str = ""  # the member folder that holds tensorflow/c; empty if there are no headers
    tf_version: str = ""  # what TF_Version returns, where that can be read without running it
    upstream_version: str = ""  # X.Y.Z of the TensorFlow that it derives from; empty if unknown
    interpreter: str = ""  # the Python of a virtual environment or conda prefix that has the package
    python_path: tuple[str, ...] = ()  # where that Python finds the package, if a runner installed it
    sha256: str = ""  # of an archive or a single library
    size: int = 0

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Target":
        tuples = {"platform": Platform(*stored["platform"]), "python_path": tuple(stored["python_path"])}
        return cls(**{**stored, **tuples})


@dataclass(frozen=True)
class Library:
    """A target's C API on disk, ready to load."""

    path: str = ""  # empty if the package holds no entry library
    # Function name to the symbol that the entry library or a dependency exports it as.
    symbols: dict[str, str] = field(default_factory=dict)
    # The entry library first, then those of its dependencies that its search paths lead to.
    files: list[str] = field(default_factory=list)
