"""What a checkout can build, read from its files and not from its version number."""

import difflib
import posixpath
import re
from collections.abc import Iterable

from tfconform.build.bazelrc import WORKSPACE_PREFIX, Bazelrc
from tfconform.build.env import Env
from tfconform.build.source import Source
from tfconform.errors import UserError

_WORKSPACE_FILES = ("WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel")
_TARGET_NAME = re.compile(r"""\bname\s*=\s*["']([^"']+)["']""")
_PYTHON_MINORS = range(8, 20)

# What a dry run assumes of a ref that it has not fetched: the layout of the pinned release.
_ASSUMED_BAZELRC = """
build --repo_env=ML_WHEEL_TYPE=snapshot
build:release_gpu_linux --repo_env=TF_NEED_CUDA=1 --repo_env=HERMETIC_CUDA_VERSION=12.5.1
build:cuda13_version --repo_env=HERMETIC_CUDA_VERSION=13.0.0
build:cuda_nvcc --@local_config_cuda//:cuda_compiler=nvcc
build:cuda_wheel
"""


class UnbuildableError(UserError):
    """This checkout cannot be built with this env, though another commit might."""


class Checkout:
    def __init__(self, source: Source, env: Env) -> None:
        self.source = source
        self.bazelrc = Bazelrc(source.read)
        # A pre-build command may add whatever is missing now.
        self._is_final = source.is_readable and not env.pre_build
        if not source.is_readable:
            self.bazelrc.add(_ASSUMED_BAZELRC, "")
        elif all(source.read(name) is None for name in _WORKSPACE_FILES):
            raise UnbuildableError(
                f"{source} has no WORKSPACE or MODULE.bazel file.",
                "Give the top folder of a TensorFlow checkout.",
            )
        else:
            self.bazelrc.add(source.read(".bazelrc") or "", ".bazelrc")
        for path in env.bazelrc:
            if not path.as_posix().startswith(WORKSPACE_PREFIX):
                self.bazelrc.add(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
            elif self._is_final or source.read(path.as_posix().removeprefix(WORKSPACE_PREFIX)):
                self.bazelrc.add(f"import {path.as_posix()}", "The env's bazelrc")

    @property
    def bazel_version(self) -> str:
        """The first line; TensorFlow keeps a comment on the second."""
        return (self.source.read(".bazelversion") or "").strip().partition("\n")[0].strip()

    def has_config(self, name: str) -> bool:
        return name in self.bazelrc.configs

    def require_configs(self, names: Iterable[str]) -> None:
        for name in names:
            if self._is_final and self.bazelrc.is_complete and not self.has_config(name):
                defined = [config for config in self.bazelrc.configs if config]
                close = difflib.get_close_matches(name, defined, n=1, cutoff=0.85)
                raise UnbuildableError(
                    f"The .bazelrc of {self.source} has no config called {name!r}.",
                    f"Did you mean {close[0]!r}?" if close else "Use another env, or a ref that has it.",
                )

    def require_target(self, label: str) -> None:
        if not (self._is_final and label.startswith("//")):
            return
        package, _, name = label.removeprefix("//").partition(":")
        name = name or posixpath.basename(package)
        texts = (self.source.read(posixpath.join(package, file)) for file in ("BUILD.bazel", "BUILD"))
        declared = _TARGET_NAME.findall(next(filter(None, texts), ""))
        # A macro may derive more names from the one that it is given.
        if not any(re.match(rf"{re.escape(known)}($|[_.-])", name) for known in declared):
            raise UnbuildableError(
                f"{self.source} has no target {label}.",
                "Build TensorFlow 2.17 or later, or name your wheel's target with --set target=LABEL.",
            )

    def require_bazel_version(self) -> None:
        if self._is_final and not self.bazel_version:
            raise UnbuildableError(
                f"{self.source} has no .bazelversion, so Bazelisk cannot choose a Bazel.",
                "Add that file, or name a Bazel with --set bazel=PATH.",
            )

    def require_python(self, version: str) -> None:
        if not self._is_final or self._locks(version):
            return
        if locked := [f"3.{minor}" for minor in _PYTHON_MINORS if self._locks(f"3.{minor}")]:
            raise UnbuildableError(
                f"{self.source} has no requirements lock for Python {version}, only for {', '.join(locked)}.",
                f"Choose one of those, as in --set python={locked[-1]}.",
            )

    def _locks(self, version: str) -> bool:
        return self.source.read(f"requirements_lock_{version.replace('.', '_')}.txt") is not None
