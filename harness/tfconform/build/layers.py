"""Read env files and --set values, and combine them from left to right."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from tfconform.build.env import Env
from tfconform.build.source import host_path
from tfconform.containers.engine import Mount
from tfconform.errors import UserError, suggestion
from tfconform.resources import data_folder
from tfconform.userfiles import read_yaml

MAX_LAYERS = 64

_TYPES = get_type_hints(Env)
_LAYER_KEYS = ("description", "extends")
_SUFFIXES = (".yaml", ".yml")
_BOOLEANS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
# Lists of names, which may be typed as one text with commas. An item of any other list may hold a comma.
_NAME_LISTS = ("configs", "cuda_architectures", "external_libraries", "requires", "extends")
_NEVER_EMPTY = ("wheel_name", "target", "bazel")
_MOUNT = re.compile(r"(?P<source>(?:\w:)?[^:]+):(?P<target>(?:\w:)?[/\\][^:]*)(?::(?P<mode>ro|rw))?")
_FORMS = {
    "python": (r"3\.\d+", "a version such as 3.12"),
    "wheel_name": (r"\w+", "a name of letters, digits and underscores"),
    "build_date": (r"\d{4}-?\d\d-?\d\d", "a date such as 2027-01-31"),
    "cuda_version": (r"\d+(\.\d+)+", "a version such as 12.8.1"),
    "cudnn_version": (r"\d+(\.\d+)*", "a version such as 9.8.0"),
    "target": (
        r"(@@?[\w.~+-]*)?//\S+",
        "a label such as //pkg:wheel (MSYS shells rewrite those unless MSYS_NO_PATHCONV=1)",
    ),
}


class _Layer(NamedTuple):
    where: str  # for messages
    folder: Path  # relative paths start here
    values: dict[str, Any]


def shipped_envs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(data_folder("envs").glob("*.yaml"))}


def load_env(spec: str, settings: Sequence[str] = ()) -> Env:
    """Combine the comma-separated layers of `spec`, then the `KEY=VALUE` settings."""
    files: list[Path] = []
    layers = [layer for name in _names(spec) for layer in _read(name, Path.cwd(), "", files)]
    values: dict[str, Any] = {}
    for layer in [*layers, *map(_setting, settings)]:
        _apply(layer, values)
    env = Env(**values)
    if not env.platform:
        raise UserError(
            f"The env {spec!r} names no platform.",
            f"Put one first, joined by a comma (cpu,{spec}), or add a layer to every build with --env.",
        )
    for key in env.requires:
        if not values.get(key):
            raise UserError(f"The env {spec!r} needs a value for {key}.", f"Add --set {key}=VALUE.")
    return env


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _read(name: str, folder: Path, named_in: str, files: list[Path]) -> Iterator[_Layer]:
    """The layer, after those that it extends. A base that is already in place is not applied again."""
    path = _locate(name, folder, named_in)
    if named_in and path in files:
        return
    files.append(path)
    if len(files) > MAX_LAYERS:
        raise UserError(f"{path} makes more than {MAX_LAYERS} layers.", "Merge some of the files.")
    values = read_yaml(path) or {}
    if not isinstance(values, dict):
        raise UserError(f"{path} is not a mapping of keys to values.", "Write lines such as `extends: cpu`.")
    layer = _Layer(str(path), path.parent, {key.lower(): value for key, value in values.items()})
    for base in _convert("extends", layer.values.get("extends", ""), tuple[str, ...], layer):
        yield from _read(base, path.parent, f" in {path}", files)
    yield layer


def _locate(name: str, folder: Path, named_in: str) -> Path:
    shipped = shipped_envs()
    if name.lower() in shipped:
        return shipped[name.lower()]
    if name.lower().endswith(_SUFFIXES) or Path(name).name != name:
        return host_path(name, folder)
    own = next((name + suffix for suffix in _SUFFIXES if (folder / (name + suffix)).is_file()), None)
    raise UserError(
        f"There is no env called {name!r}{named_in}.",
        f"Did you mean {own!r}?"
        if own
        else f"{suggestion(name, shipped)} Name a file of your own by its path.",
    )


def _setting(text: str) -> _Layer:
    key, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--set {key} has no value.", "Write it as KEY=VALUE.")
    key, dot, entry = key.strip().partition(".")
    if key.lower() in _LAYER_KEYS:
        raise UserError(f"{key} belongs in an env file.", "To add a layer, use --env.")
    return _Layer("--set", Path.cwd(), {key.lower(): {entry: value} if dot else value})


def _apply(layer: _Layer, values: dict[str, Any]) -> None:
    for written, raw in layer.values.items():
        key = written.removesuffix("+").replace("-", "_")
        if key in _LAYER_KEYS:
            continue
        if key not in _TYPES:
            choices = [*_TYPES, *_LAYER_KEYS]
            raise UserError(f"{layer.where} has an unknown key, {written!r}.", suggestion(key, choices))
        value = _convert(key, raw, _TYPES[key], layer)
        if isinstance(value, dict):
            value = {**values.get(key, {}), **value}
        elif written.endswith("+"):
            if not isinstance(value, tuple):
                raise UserError(f"{layer.where} adds to {key}, which is not a list.", "Leave out the +.")
            value = values.get(key, ()) + value
        elif key == "dockerfile":
            values.pop("image", None)  # the later of the two decides
        values[key] = value


def _convert(key: str, raw: Any, kind: Any, layer: _Layer) -> Any:
    def wrong(wanted: str) -> UserError:
        # The value stays out of the message, since it may be a secret in the wrong place.
        return UserError(
            f"{layer.where} gives {key} a value that is not {wanted}.", "Correct it and run again."
        )

    if get_origin(kind) is tuple:
        if isinstance(raw, str):
            raw = _names(raw) if key in _NAME_LISTS else [raw] if raw else []
        if not isinstance(raw, list):
            raise wrong("a list")
        return tuple(_convert(key, item, get_args(kind)[0], layer) for item in raw)
    if get_origin(kind) is dict:
        if not isinstance(raw or {}, dict):
            raise wrong(f"a mapping (on the command line, --set {key}.NAME=VALUE)")
        return {name: _convert(key, item, str, layer) for name, item in (raw or {}).items()}
    if not isinstance(raw, str):
        raise wrong("plain text (put quotes around text that holds ': ')")
    text = raw.strip()
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            choices = filter(None, get_args(kind))
            raise UserError(f"{layer.where} has an unknown {key}, {text!r}.", suggestion(text, choices))
        return text.lower()
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise wrong("true or false")
        return _BOOLEANS[text.lower()]
    if kind in (int, float):
        if not re.fullmatch(r"\d{1,9}" if kind is int else r"\d{1,9}(\.\d+)?", text):
            raise wrong("a whole number" if kind is int else "a number")
        return kind(text)
    if kind is Mount:
        if not (mount := _MOUNT.fullmatch(text)):
            raise wrong("HOST_PATH:CONTAINER_PATH or HOST_PATH:CONTAINER_PATH:rw")
        return Mount(_existing(key, mount["source"], layer), mount["target"], mount["mode"] == "rw")
    if kind is not str:
        if key == "disk_cache_path":
            return host_path(text, layer.folder) if text else None
        return _existing(key, text, layer) if text or kind is Path else None
    if not text and key in _NEVER_EMPTY:
        raise UserError(f"{layer.where} leaves {key} empty.", "Give it a value, or leave the key out.")
    if text and key in _FORMS and not re.fullmatch(_FORMS[key][0], text):
        raise wrong(_FORMS[key][1])
    return text


def _existing(key: str, text: str, layer: _Layer) -> Path:
    if key == "bazelrc" and text.startswith("%workspace%/"):
        return Path(text)
    path = host_path(text, layer.folder)
    if key == "dockerfile" and path.is_dir():
        path /= "Dockerfile"
    if not (path.is_file() if key in ("dockerfile", "bazelrc") else path.exists()):
        raise UserError(
            f"{layer.where} names {path} in {key}, but there is no such file.",
            f"Correct the path. A relative one starts at {layer.folder}.",
        )
    return path
