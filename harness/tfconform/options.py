"""What the user asked of a check run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfconform.errors import UserError

GROUPS = ("audit", "capi", "ops", "python")
RUNNERS = ("host", "docker", "wine", "qemu")
DEFAULT_OUT = Path("tfconform-out")


@dataclass(frozen=True)
class CheckOptions:
    """Plain data, stored in results.json and sent to the workers."""

    only: tuple[str, ...] = GROUPS
    keyword: str = ""
    ids: tuple[str, ...] = ()  # exactly these checks, in this order
    fail_fast: bool = False
    thorough: bool = False
    strict: bool = False
    baseline: str = ""
    known: tuple[str, ...] = ()
    upstream_version: str = ""
    require_device: str = ""
    platform: str = ""
    python: str = ""
    run_in: str = "host"
    image: str = ""
    cpu: str = ""
    shard: tuple[int, int] = (1, 1)
    shuffle: int | None = None
    jobs: int = 0  # 0: one for each core
    timeout: float = 30.0
    memory_limit_mb: int = 4096
    size_limit_mb: float = 0.0  # 0: no limit
    external_libraries: tuple[str, ...] = ()  # globs of libraries that the user's platform supplies
    cuda_architectures: tuple[str, ...] = ()  # those that the build asked for

    def __post_init__(self) -> None:
        for flag, value, runner in (("--image", self.image, "docker"), ("--cpu", self.cpu, "qemu")):
            if value and self.run_in != runner:
                raise UserError(
                    f"{flag} has no effect with --run-in {self.run_in}.", f"Add --run-in {runner}."
                )

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "CheckOptions":
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**values)
