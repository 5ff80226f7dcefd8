"""Changes in op definitions and kernels.

Definitions follow TensorFlow's own rules: `OpDefCompatible` and `OpDefAttrDefaultsUnchanged` in
core/framework/op_def_util.cc. As there, an op whose name starts with an underscore is no promise.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

from tfconform.diff.model import Change, Impact
from tfconform.views.verdict import some_of

Op = dict[str, Any]
Kernel = dict[str, list[str]]  # the dtypes that it allows, by attribute
_Found = tuple[Impact, str, str]  # with a summary and a detail
_ANY_TYPE = "any type"
_COMBINATIONS_SHOWN = 20


def definitions(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    before, after = old["ops"], new["ops"]
    for name in sorted(before.keys() | after.keys()):
        if name not in after:
            yield _change("ops", name, (Impact.BREAKING, "Removed", ""))
        elif name not in before:
            yield _change("ops", name, (Impact.SAFE, "Added", ""))
        elif before[name] != after[name]:
            yield from (_change("ops", name, found) for found in _op_changes(before[name], after[name]))


def kernels(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    before, after = old["kernels"], new["kernels"]
    old_ops, new_ops = old.get("ops", {}), new.get("ops", {})
    old_devices, new_devices = (
        {device for each in side.values() for device in each} for side in (before, after)
    )
    for device in sorted(old_devices ^ new_devices):
        found = (
            (Impact.SAFE, "Device added") if device in new_devices else (Impact.BREAKING, "Device removed")
        )
        yield _change("devices", device, (*found, ""), device)
    # The kernels of an op that comes or goes are no news.
    for name in sorted((before.keys() | after.keys()) - (old_ops.keys() ^ new_ops.keys())):
        was, now = before.get(name, {}), after.get(name, {})
        old_op, new_op = old_ops.get(name, {}), new_ops.get(name, {})
        for device in sorted(old_devices & new_devices) if was != now else ():
            had, has = _by_dtype(was.get(device, [])), _by_dtype(now.get(device, []))
            if lost := _unserved(had, old_op, has, new_op):
                yield _change("kernels", name, (Impact.BREAKING, f"{device} kernels removed", lost), device)
            if gained := _unserved(has, new_op, had, old_op):
                yield _change("kernels", name, (Impact.SAFE, f"{device} kernels added", gained), device)


def _change(area: str, name: str, found: _Found, device: str = "") -> Change:
    impact, summary, detail = found
    # Only TensorFlow's own graph rewrites ask for a labelled kernel, which is listed as DEVICE:label.
    if name.startswith("_") or ":" in device:
        impact, summary = Impact.INFORMATIONAL, f"{summary} (internal)"
    return Change(impact, area, summary, name, detail)


def _op_changes(old: Op, new: Op) -> Iterator[_Found]:
    for name, attr in old["attrs"].items():
        if name in new["attrs"]:
            for impact, summary, detail in _attr_changes(attr, new["attrs"][name]):
                yield impact, summary, f"{name}: {detail}"
        else:
            yield Impact.BREAKING, "Attribute removed", name
    added = {name: attr for name, attr in new["attrs"].items() if name not in old["attrs"]}
    for name, attr in added.items():
        if "default" in attr:
            yield Impact.SAFE, "Attribute added with a default", f"{name} = {attr['default']!r}"
        else:
            yield Impact.BREAKING, "Attribute added without a default", name
    defaults = {name: attr["default"] for name, attr in added.items() if "default" in attr}
    for side in ("inputs", "outputs"):
        yield from _argument_changes(side, _expanded(old[side], {}), _expanded(new[side], defaults))
    for flag in ("stateful", "deprecated"):
        if (flag in old) != (flag in new):
            yield Impact.INFORMATIONAL, f"{'Now' if flag in new else 'No longer'} {flag}", ""


def _attr_changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Found]:
    if old["type"] != new["type"]:
        yield Impact.BREAKING, "Attribute changed type", f"{old['type']} is now {new['type']}"
        return
    if lost := _beyond(old.get("allowed"), new.get("allowed")):
        yield Impact.BREAKING, "Allowed values narrowed", f"lost {lost}"
    if gained := _beyond(new.get("allowed"), old.get("allowed")):
        yield Impact.SAFE, "Allowed values widened", f"gained {gained}"
    was, now = old.get("minimum"), new.get("minimum")
    if was != now:
        detail = f"{was} is now {now}".replace("None", "none")
        is_raised = was is None or (now is not None and now > was)
        yield (
            (Impact.BREAKING, "Minimum raised", detail)
            if is_raised
            else (Impact.SAFE, "Minimum lowered", detail)
        )
    if "default" not in old and "default" in new:
        yield Impact.SAFE, "Default added", repr(new["default"])
    elif "default" in old and "default" not in new:
        yield Impact.BREAKING, "Default removed", f"it was {old['default']!r}"
    elif old.get("default") != new.get("default"):
        yield Impact.BREAKING, "Default changed", f"{old['default']!r} is now {new['default']!r}"


def _beyond(values: list[Any] | None, limit: list[Any] | None) -> str:
    """The values that the limit does not allow. None allows everything."""
    if limit is None:
        return ""
    if values is None:
        return f"all but {', '.join(map(str, limit))}"
    return ", ".join(str(value) for value in values if value not in limit)


def _expanded(arguments: list[dict[str, Any]], defaults: dict[str, Any]) -> list[tuple[str, str, bool]]:
    """Each tensor as (name, type, is a reference), as a graph made before these `defaults` sees it."""
    tensors = []
    for argument in arguments:
        if attr := argument.get("type_list_attr"):
            types = defaults.get(attr, [attr])
        else:
            kind = argument.get("type") or defaults.get(argument["type_attr"], argument["type_attr"])
            count = argument.get("number_attr")
            types = (
                [kind] * defaults[count] if count in defaults else [f"{count} * {kind}" if count else kind]
            )
        tensors += [(argument["name"], kind, bool(argument.get("is_ref"))) for kind in types]
    return tensors


def _argument_changes(
    side: str, old: list[tuple[str, str, bool]], new: list[tuple[str, str, bool]]
) -> Iterator[_Found]:
    # Functions refer to outputs by name, and to inputs by position.
    was, now = (
        ", ".join(f"{name}: {kind}" if side == "outputs" else kind for name, kind, _ in each)
        for each in (old, new)
    )
    if was != now:
        yield Impact.BREAKING, f"{side.capitalize()} changed", f"({was}) is now ({now})"
        return
    for (name, _, was_ref), (_, _, is_ref) in zip(old, new, strict=True):
        if was_ref != is_ref:
            impact = Impact.BREAKING if is_ref == (side == "inputs") else Impact.SAFE
            yield impact, "Reference changed", f"{name} is {'now' if is_ref else 'no longer'} a reference"


def _by_dtype(kernels: list[Kernel]) -> list[Kernel]:
    """A constraint on an attribute that is no type is recorded with no values."""
    return [{attr: dtypes for attr, dtypes in kernel.items() if dtypes} for kernel in kernels]


def _unserved(wanted: list[Kernel], wanted_op: Op, offered: list[Kernel], offered_op: Op) -> str:
    """The dtype combinations that a kernel in `wanted` serves and none in `offered` does."""
    wanted_attrs, offered_attrs = wanted_op.get("attrs", {}), offered_op.get("attrs", {})
    missing: list[str] = []
    for kernel in wanted:
        if kernel in offered:
            continue
        choices = dict(kernel)
        for attr in {attr for other in offered for attr in other} - kernel.keys():
            if attr in wanted_attrs:
                choices[attr] = wanted_attrs[attr].get("allowed") or [_ANY_TYPE]
            else:
                choices[attr] = [offered_attrs.get(attr, {}).get("default", _ANY_TYPE)]
        attrs = sorted(choices)
        for values in product(*map(choices.__getitem__, attrs)):
            chosen = dict(zip(attrs, values, strict=True))
            if _is_callable(chosen, wanted_attrs) and not any(
                all(chosen[attr] in dtypes for attr, dtypes in other.items()) for other in offered
            ):
                missing.append(" ".join(f"{attr}={dtype}" for attr, dtype in chosen.items()) or _ANY_TYPE)
    return some_of(list(dict.fromkeys(missing)), _COMBINATIONS_SHOWN)


def _is_callable(chosen: dict[str, str], attrs: dict[str, Any]) -> bool:
    """Kernels are often registered for dtypes that the definition refuses."""
    return all(dtype in attrs.get(attr, {}).get("allowed", [dtype]) for attr, dtype in chosen.items())
