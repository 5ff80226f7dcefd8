"""Defaults for flags: `TFCONFORM_*` variables, then `tfconform.toml` or `[tool.tfconform]`."""

from pathlib import Path
from typing import Any

import click

from tfconform.errors import UserError, suggestion

Settings = dict[str, Any]


def defaults_for(ctx: click.Context) -> dict[str, Settings]:
    """The default map for the subcommand that is about to run."""
    group, name = ctx.command, ctx.invoked_subcommand
    assert isinstance(group, click.Group) and name

    def options_of(command_name: str) -> dict[str, click.Option]:
        command = group.get_command(ctx, command_name)
        assert command
        options = (param for param in command.params if isinstance(param, click.Option))
        return {max(option.opts, key=len).lstrip("-"): option for option in options}

    options = options_of(name)
    for flag, option in options.items():
        option.envvar = f"TFCONFORM_{flag.upper().replace('-', '_')}"
    path, stored = _stored()
    if not stored:
        return {}
    flags = {command: list(options_of(command)) for command in group.list_commands(ctx)}
    shared = {key: value for key, value in stored.items() if not (key in flags and isinstance(value, dict))}
    _require_known(shared, [flag for each in flags.values() for flag in each], path)
    tables = {key: _normalised(stored[key], path) for key in stored.keys() - shared.keys()}
    for command, table in tables.items():
        _require_known(table, flags[command], path)
    chosen = {**shared, **tables.get(name, {})}
    return {
        name: {
            str(options[k].name): _as_typed(v, options[k], path) for k, v in chosen.items() if k in options
        }
    }


def _stored() -> tuple[Path, Settings]:
    own, project = Path("tfconform.toml"), Path("pyproject.toml")
    # Another tool's pyproject.toml is not ours to parse, or to complain about.
    if not own.is_file() and not (project.is_file() and b"tfconform" in project.read_bytes().lower()):
        return own, {}

    from tfconform.userfiles import read_toml

    path = own if own.is_file() else project
    stored = _normalised(read_toml(path), path)
    if path == project or "tool" in stored:
        stored = _normalised(_normalised(stored.get("tool", {}), path).get("tfconform", {}), path)
    return path, stored


def _normalised(table: Any, path: Path) -> Settings:
    if not isinstance(table, dict):
        raise UserError(
            f"{path}: {table!r} stands where a table of settings belongs.", "Write `name = value` lines."
        )
    return {key.lower().replace("_", "-"): value for key, value in table.items()}


def _require_known(settings: Settings, flags: list[str], path: Path) -> None:
    for key in settings:
        if key not in flags:
            raise UserError(f"{path}: there is no setting {key!r}.", suggestion(key, set(flags)))


def _as_typed(value: Any, option: click.Option, path: Path) -> str | list[str]:
    """As if it were on the command line, so that one set of rules reads both."""
    values = value if isinstance(value, list) else [value]
    if any(isinstance(each, (dict, list)) for each in values):
        raise UserError(
            f"{path}: the value of {option.name!r} is nested.", "Give a plain value or a list of them."
        )
    texts = list(map(str, values))
    return texts if option.multiple else ",".join(texts)
