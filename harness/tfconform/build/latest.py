"""The record of the latest build, which a check without a target reads."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tfconform import cache
from tfconform.errors import UserError
from tfconform.files import write_text
from tfconform.options import CheckOptions

_NEXT_STEP = "Build again, or name a target to check."


@dataclass(frozen=True)
class BuiltWheel:
    """A wheel, with what its env asks of the check."""

    path: Path
    size_limit_mb: float
    external_libraries: tuple[str, ...]
    cuda_architectures: tuple[str, ...]
    build: dict[str, Any]  # the facts for the report, without links to files

    def options(self, given: CheckOptions) -> CheckOptions:
        return replace(
            given,
            size_limit_mb=given.size_limit_mb or self.size_limit_mb,
            external_libraries=(*given.external_libraries, *self.external_libraries),
            cuda_architectures=given.cuda_architectures or tuple(self.cuda_architectures),
        )


def latest_wheels() -> list[BuiltWheel] | None:
    """The wheels of the latest build command; None if nothing was ever built."""
    try:
        stored = json.loads(_record().read_bytes())
        unbuilt = stored["unbuilt"]
        wheels = [BuiltWheel(**{**item, "path": Path(item["path"])}) for item in stored["wheels"]]
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{_record()}, the record of the latest build, is damaged.", _NEXT_STEP) from None
    if unbuilt:
        raise UserError(f"The latest build gave no wheel for {' or '.join(unbuilt)}.", _NEXT_STEP)
    for wheel in wheels:
        if not wheel.path.is_file():
            raise UserError(f"The latest build's wheel, {wheel.path}, is gone.", _NEXT_STEP)
    return wheels


def record(wheels: dict[str, BuiltWheel | None]) -> None:
    """Store each env's wheel, or None where it has none yet, so that a killed build counts as failed."""
    stored = {
        "unbuilt": [name for name, wheel in wheels.items() if wheel is None],
        "wheels": [vars(wheel) for wheel in wheels.values() if wheel],
    }
    write_text(_record(), json.dumps(stored, default=str))


def has_record() -> bool:
    return _record().exists()


def _record() -> Path:
    return cache.root() / "latest-build.json"
