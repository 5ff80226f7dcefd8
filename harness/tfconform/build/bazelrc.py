"""Read .bazelrc files as Bazel does, far enough to know what a build's configs expand to."""

import posixpath
import shlex
from collections.abc import Callable, Iterable, Iterator

from tfconform.errors import UserError

WORKSPACE_PREFIX = "%workspace%/"
MAX_DEPTH = 32
MAX_FLAGS = 100_000

_BUILD_COMMANDS = ("always", "common", "build")
_TAKES_A_VALUE = ("--config", "--repo_env", "--action_env", "--remote_cache", "--remote_header")


class Bazelrc:
    """The flags of `bazel build`, by config. Those that always apply are under the empty name."""

    def __init__(self, read_workspace_file: Callable[[str], str | None]) -> None:
        self.configs: dict[str, list[str]] = {"": []}
        # An import from outside the checkout may define configs that cannot be seen from here.
        self.is_complete = True
        self._read = read_workspace_file
        self._imported: set[str] = set()

    def add(self, text: str, where: str) -> None:
        for line in text.replace("\r\n", "\n").replace("\\\n", "").splitlines():
            command, *words = _words(line) or [""]
            command, _, config = command.partition(":")
            if command in _BUILD_COMMANDS:
                self.configs.setdefault(config, []).extend(joined(words))
            elif command in ("import", "try-import") and words:
                self._import(words[0], where, required=command == "import")

    def expand(self, flags: Iterable[str]) -> list[str]:
        """The flags in effect, in order, with each --config replaced by what it stands for."""
        expanded: list[str] = []
        for count, flag in enumerate(self._expand([*self.configs[""], *joined(flags)], ())):
            if count > MAX_FLAGS:
                raise UserError(f"The configs expand to more than {MAX_FLAGS} flags.", "Check the .bazelrc.")
            expanded.append(flag)
        return expanded

    def _expand(self, flags: Iterable[str], parents: tuple[str, ...]) -> Iterator[str]:
        for flag in flags:
            yield flag
            if flag.startswith("--config="):
                config = flag.removeprefix("--config=")
                if config in parents or len(parents) > MAX_DEPTH:
                    raise UserError(
                        f"The config {config} never ends: {' -> '.join([*parents, config])}.",
                        "Correct the .bazelrc.",
                    )
                yield from self._expand(self.configs.get(config, ()), (*parents, config))

    def _import(self, path: str, where: str, required: bool) -> None:
        name = posixpath.normpath(path.removeprefix(WORKSPACE_PREFIX))
        if name.startswith(("/", "../")):
            self.is_complete = False
        elif name not in self._imported:
            self._imported.add(name)
            if len(self._imported) > MAX_DEPTH:
                raise UserError(f"{where} leads to more than {MAX_DEPTH} imports.", "Merge some of them.")
            text = self._read(name)
            if text is None and required:
                raise UserError(f"{where} imports {name}, which the checkout lacks.", "Add that file.")
            self.add(text or "", name)


def joined(words: Iterable[str]) -> Iterator[str]:
    """`--config cuda` as `--config=cuda`."""
    remaining = iter(words)
    for word in remaining:
        yield f"{word}={next(remaining, '')}" if word in _TAKES_A_VALUE else word


def variables(flags: Iterable[str]) -> dict[str, str]:
    """The environment that repository rules see."""
    settings = [flag.split("=", 2) for flag in flags]
    return {
        parts[1]: parts[2]
        for option in ("--action_env", "--repo_env")  # the second wins, wherever it stands
        for parts in settings
        if parts[0] == option and len(parts) == 3
    }


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError:  # Bazel lets a quote stay open
        return line.split()
