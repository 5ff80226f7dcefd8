"""Compare two runs, part by part."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tfconform.diff import c_api, ops, package
from tfconform.diff.model import Change, Diff
from tfconform.diff.outcomes import compare_outcomes
from tfconform.errors import UserError
from tfconform.options import GROUPS
from tfconform.results import Run

Parts = dict[str, Any]


class _Comparison(NamedTuple):
    part: str
    groups: tuple[str, ...]  # any of these selects it
    changes: Callable[[Parts, Parts], Iterable[Change]]
    same_platform_only: bool = False


_COMPARISONS = (
    _Comparison("exports", ("audit", "capi"), c_api.exports),
    _Comparison("declarations", ("audit",), c_api.declarations),
    _Comparison("typedefs", ("audit",), c_api.typedefs),
    _Comparison("enums", ("audit",), c_api.enums),
    _Comparison("structs", ("audit",), c_api.structs),
    _Comparison("ops", ("capi", "ops"), ops.definitions),
    _Comparison("kernels", ("capi", "ops"), ops.kernels),
    _Comparison("requirements", ("audit",), package.requirements),
    _Comparison("needed", ("audit",), package.needed, same_platform_only=True),
    _Comparison("glibc", ("audit",), package.system_versions, same_platform_only=True),
    _Comparison("gpu_architectures", ("audit",), package.gpu_architectures),
    _Comparison("sizes", ("audit",), package.sizes),
)


def compare(old: Run, new: Run, only: Sequence[str] = GROUPS) -> Diff:
    diff = Diff(old.target, new.target)
    old_parts, new_parts = parts_of(old), parts_of(new)
    same_platform = all(old.target.get(key) == new.target.get(key) for key in ("os", "arch"))
    if _packaging(old) != _packaging(new) and (headers := _drop_unshared_headers(old_parts, new_parts)):
        diff.not_compared["Only one of the two kinds of package ships this header."] = headers
    compared = 0
    for part, groups, changes, same_platform_only in _COMPARISONS:
        if set(groups).isdisjoint(only) or (part not in old_parts and part not in new_parts):
            continue
        if part not in old_parts or part not in new_parts:
            reason = f"Only {'OLD' if part in old_parts else 'NEW'} records this part."
            diff.not_compared.setdefault(reason, []).append(part)
        elif same_platform_only and not same_platform:
            diff.not_compared.setdefault("The platforms differ.", []).append(part)
        else:
            compared += 1
            try:
                diff.changes += changes(old_parts, new_parts)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise UserError(
                    f"The {part!r} of one of the results is damaged ({type(error).__name__}: {error}).",
                    "Check that target again.",
                ) from None
    left_out = set(GROUPS).difference(only)
    compared += compare_outcomes(old, new, left_out, same_platform, diff)
    diff.complete = diff.complete and compared > 0
    return diff


def _packaging(run: Run) -> str:
    return str(run.target.get("kind")).replace("venv", "wheel")


def _drop_unshared_headers(old: Parts, new: Parts) -> list[str]:
    """A C package ships fewer headers than a wheel, by design. Returns those that only one side has."""
    if "declarations" not in old or "declarations" not in new:
        return []
    was, now = ({each["header"] for each in side["declarations"].values()} for side in (old, new))
    if was != now:
        types = {part: old.get(part, {}).keys() & new.get(part, {}).keys() for part in ("enums", "structs")}
        for side in (old, new):
            declared = side["declarations"].items()
            side["declarations"] = {name: each for name, each in declared if each["header"] in was & now}
            for part in types.keys() & side.keys():
                side[part] = {name: each for name, each in side[part].items() if name in types[part]}
    return sorted(was ^ now)


def parts_of(run: Run) -> Parts:
    """What a build holds. A part that is absent was not looked at; one that is empty has nothing."""
    exported = run.coverage.get("functions", {}).get("exported")
    return {**run.inventory, **({} if exported is None else {"exports": exported})}
