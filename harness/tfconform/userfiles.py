"""Read the YAML and TOML files that users type."""

from pathlib import Path
from typing import Any

import tomli
import yaml

from tfconform.errors import UserError

MAX_BYTES = 4 << 20
MAX_DEPTH = 32


class _TextLoader(yaml.BaseLoader):
    """Leaves every scalar as text, so that an unquoted 3.10 is not 3.1, and refuses a repeated key."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.depth >= MAX_DEPTH:
            raise yaml.MarkedYAMLError(
                problem=f"nested deeper than {MAX_DEPTH} levels", problem_mark=self.get_mark()
            )
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return mapping


def read_yaml(path: Path) -> Any:
    """Lists, mappings and strings only; None for an empty file."""
    try:
        return yaml.load(read_text(path), _TextLoader)
    except yaml.YAMLError as error:
        reason = str(error).replace('"<unicode string>"', str(path))
        raise UserError(f"{path} is not valid YAML: {reason}", "Correct the file and run again.") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Floats stay text, so that an unquoted 3.10 is not 3.1."""
    try:
        return tomli.loads(read_text(path), parse_float=str)
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}", "Correct the file and run again.") from None


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(
                f"{path} is larger than {MAX_BYTES >> 20} MB.", "Check that it is the right file."
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
