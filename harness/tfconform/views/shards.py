"""Merge the shards of a run into the run that they split."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tfconform.errors import UserError
from tfconform.results import Outcome, Result, Run, add_part
from tfconform.views.verdict import target_label

# One file checked under other values of these is another run.
_DEFINING_OPTIONS = ("run_in", "image", "cpu", "require_device", "strict")


def is_shard(run: Run) -> bool:
    return bool(run.selected)


def merge_shards(shards: Iterable[Run]) -> list[Run]:
    """One run for each target among them."""
    sets: dict[str, list[Run]] = {}
    for shard in shards:
        target = shard.target.get("sha256") or target_label(shard.target)
        sets.setdefault(repr([target, *map(shard.options.get, _DEFINING_OPTIONS)]), []).append(shard)
    return [_merged(sorted(each, key=lambda shard: shard.options["shard"])) for each in sets.values()]


def _merged(shards: list[Run]) -> Run:
    first = shards[0]
    missing = _missing_numbers(shards)
    gap = f"Missing shard{'s' * (len(missing) > 1)}: {', '.join(missing)}."
    results = {result.id: result for shard in shards for result in shard.results}
    run = replace(
        first,
        # Only a shard that loads the library may know its TF_Version.
        target=max((shard.target for shard in shards), key=lambda target: bool(target.get("tf_version"))),
        results=[
            results.get(check) or Result(check, check.partition(".")[0], Outcome.NOT_RUN, gap)
            for check in first.selected
        ],
        coverage=_united([shard.coverage for shard in shards]),
        facts={label: value for shard in shards for label, value in shard.facts.items()},
        inventory={},
        defects={name: record for shard in shards for name, record in shard.defects.items()},
        notes=list(dict.fromkeys(note for shard in shards for note in shard.notes)) + [gap] * bool(missing),
        options={**first.options, "shard": [1, 1]},
        selected=[],
        started=min(shard.started for shard in shards),
        seconds=max(shard.seconds for shard in shards),
        complete=not missing and all(shard.complete for shard in shards),
    )
    for shard in shards:
        for part, data in shard.inventory.items():
            add_part(run.inventory, part, data)
    return run


def _missing_numbers(shards: list[Run]) -> list[str]:
    label = target_label(shards[0].target)
    given = ["{}/{}".format(*shard.options["shard"]) for shard in shards]
    count = shards[0].options["shard"][1]
    if any(each.selected != shards[0].selected or each.options["shard"][1] != count for each in shards):
        raise UserError(
            f"The shards of {label} ({', '.join(given)}) do not split the same checks in the same way.",
            "Run every shard with the same tfconform, the same selection and the same N.",
        )
    if twice := next((name for name in given if given.count(name) > 1), None):
        raise UserError(f"Shard {twice} of {label} is given twice.", "Leave one of them out.")
    return [name for number in range(1, count + 1) if (name := f"{number}/{count}") not in given]


def _united(values: list[Any]) -> Any:
    """Lists of names, at any depth of mappings."""
    if not isinstance(values[0], dict):
        return sorted(set().union(*values))
    keys = dict.fromkeys(key for value in values for key in value)
    return {key: _united([value[key] for value in values if key in value]) for key in keys}
