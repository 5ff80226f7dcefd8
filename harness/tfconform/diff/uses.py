"""Narrow a diff to what one program uses."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfconform.diff import outcomes
from tfconform.diff.comparing import parts_of
from tfconform.diff.model import Change, Diff, Impact
from tfconform.errors import UserError
from tfconform.files import CHUNK_BYTES
from tfconform.results import Run
from tfconform.userfiles import read_text
from tfconform.views.verdict import counted, some_of

_LONGEST_NAME = 200
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_C_NAME = re.compile(rb"(?:TFE?|TSL|TP|S[EP])_\w{1,%d}" % _LONGEST_NAME)
# The DLPack functions have C++ linkage, so the length stands before the name and more letters follow it.
_MANGLED = re.compile(rb"tensorflow(\d\d)(TFE_\w{1,%d})" % _LONGEST_NAME)
# An op is named by a string: in quotes in source, and between NULs in a binary.
_STRING = re.compile(rb"""["'`\0](_?[A-Z]\w{0,%d})(?=["'`\0])""" % _LONGEST_NAME)
_TENSORFLOWS_OWN_HEADER = b"TF_CAPI_EXPORT"
_LIST_SUFFIXES = ("", ".txt", ".lst", ".list", ".csv", ".tsv")
_COMMENT = re.compile(r"#.*")
# These limit where a build runs, whatever the program calls.
_WHERE_IT_RUNS = ("system", "GPU architectures", "devices")


@dataclass
class Mentions:
    """The names in a program that may be TensorFlow's."""

    path: Path
    names: set[str] = field(default_factory=set)
    is_list: bool = False

    def none_found(self) -> UserError:
        return UserError(
            f"{self.path} names no TensorFlow function or op.",
            "Give a binary that links to the C API, its source, or a text file with one name on each line.",
        )


def read_mentions(path: Path) -> Mentions:
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Check the path given to --uses.")
    mentions = Mentions(path)
    if _is_list(path):
        mentions.names, mentions.is_list = set(_WORD.findall(_COMMENT.sub("", read_text(path)))), True
    else:
        for file in _files(path):
            mentions.names |= _names_in(file)
    if not mentions.names:
        raise mentions.none_found()
    return mentions


def narrow(diff: Diff, mentions: Mentions, old: Run, new: Run) -> None:
    sides = (parts_of(old), parts_of(new))
    functions = {
        name for side in sides for part in ("exports", "declarations") for name in side.get(part, ())
    }
    ops = {name for side in sides for name in side.get("ops", ())}
    parts = _parts_of_types(old)
    vocabulary = functions | ops | parts.keys()
    used = vocabulary & mentions.names
    if mentions.is_list:
        spellings = {name.lower(): name for name in sorted(vocabulary)}
        used |= {spellings[name.lower()] for name in mentions.names - used if name.lower() in spellings}
        if unknown := sorted(name for name in mentions.names if name.lower() not in spellings):
            diff.notes.append(f"Listed, but in neither run: {some_of(unknown, 10)}.")
    if used.isdisjoint(functions | ops):
        raise mentions.none_found()
    total = len(diff.changes)
    diff.changes = list(_felt(diff.changes, _with_parts(used, parts), functions | ops, ops))
    diff.notes.append(
        f"{mentions.path} uses {counted(len(used & functions), 'function')} and "
        f"{counted(len(used & ops), 'op')}; {counted(total - len(diff.changes), 'other change')} left out."
    )


def _felt(
    changes: Iterable[Change], used: set[str], callable_names: set[str], ops: set[str]
) -> Iterator[Change]:
    op_spellings = {op.lower(): op for op in ops}
    for change in changes:
        if change.area in _WHERE_IT_RUNS:
            yield replace(change, impact=Impact.INFORMATIONAL)
        elif change.area != outcomes.AREA:
            if change.subject in used:
                yield change
        elif not change.check.startswith("python."):
            named = callable_names.intersection(_WORD.findall(change.subject))
            if not named:
                named = (callable_names - ops).intersection(_WORD.findall(change.detail))
                named |= {op_spellings[word] for word in change.check.split(".") if word in op_spellings}
            # A new fault that names nothing, such as a library that does not load, may touch anyone.
            if named & used or not (named or change.known):
                yield change


def _parts_of_types(run: Run) -> dict[str, list[str]]:
    """What is used along with each name: the types in a signature or a struct, and an enum's members."""
    inventory = run.inventory
    parts = {
        name: _WORD.findall(each["signature"]) for name, each in inventory.get("declarations", {}).items()
    }
    parts |= {name: _WORD.findall(kind) for name, kind in inventory.get("typedefs", {}).items()}
    for name, fields in inventory.get("structs", {}).items():
        parts[name] = [word for _, kind in fields for word in _WORD.findall(kind)]
    for name, members in inventory.get("enums", {}).items():
        parts |= {name: list(members), **{member: [] for member in members}}
    return parts


def _with_parts(used: set[str], parts: dict[str, list[str]]) -> set[str]:
    reached, waiting = set(used), list(used)
    while waiting:
        found = set(parts.get(waiting.pop(), ())) - reached
        reached |= found
        waiting += found
    return reached


def _is_list(path: Path) -> bool:
    if not (path.is_file() and path.suffix.lower() in _LIST_SUFFIXES):
        return False
    with path.open("rb") as stream:
        return bool(path.suffix) or b"\0" not in stream.read(4096)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for parent, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # A copy of TensorFlow's own library would seem to use everything.
        files = (Path(parent, name) for name in names if not name.startswith("libtensorflow"))
        yield from filter(Path.is_file, files)


def _names_in(file: Path) -> set[str]:
    names: set[bytes] = set()
    with file.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            if file.suffix == ".h" and _TENSORFLOWS_OWN_HEADER in chunk:
                return set()
            # Chunks overlap, so that a name on the edge is whole in one of them.
            overlap = stream.read(2 * _LONGEST_NAME)
            stream.seek(-len(overlap), os.SEEK_CUR)
            text = chunk + overlap
            names.update(match[0] for match in _C_NAME.finditer(text) if match.start() < len(chunk))
            names.update(_STRING.findall(text))
            names.update(rest[: int(length)] for length, rest in _MANGLED.findall(text))
    return {name.decode() for name in names}
