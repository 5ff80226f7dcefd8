"""The folders that a build keeps in the cache, and where its containers see them."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from tfconform import cache
from tfconform.build.env import Env
from tfconform.build.source import Source
from tfconform.containers.engine import Mount


@dataclass(frozen=True)
class Layout:
    key: str  # builds with the same key share Bazel's output tree, one at a time
    windows: bool
    disk_cache: Path | None = None

    @classmethod
    def of(cls, env: Env, source: Source) -> "Layout":
        disk_cache = env.disk_cache_path or (
            cache.root() / "bazel" / "disk-cache" if env.disk_cache else None
        )
        key = cache.key_of(source.folder, env.platform, env.configs, disk_cache is None)[:12]
        return cls(key, env.target_platform.os == "windows", disk_cache)

    @property
    def mounts(self) -> list[Mount]:
        cached = [Mount(self.disk_cache, self.inside("disk-cache"), writable=True)] if self.disk_cache else []
        return [self.state, self.downloads, *cached]

    @property
    def state(self) -> Mount:
        # A short name, because MSVC's tools cannot open paths of more than 260 characters.
        return Mount(self.folder, self.inside("b" if self.windows else "build"), writable=True)

    @property
    def downloads(self) -> Mount:
        return Mount(cache.root() / "downloads" / "bazel", self.inside("downloads"), writable=True)

    @property
    def folder(self) -> Path:
        return cache.root() / "bazel" / self.key

    @property
    def output(self) -> Path:
        """Bazel's output base, kept between builds."""
        return self.folder / "o"

    @property
    def installation(self) -> Path:
        """Where Bazel unpacks itself."""
        return self.folder / "u"

    @property
    def run(self) -> Path:
        """Files of one build, which may hold secrets."""
        return self.folder / "run"

    @property
    def events(self) -> Path:
        return self.run / "events.json"

    @property
    def private_rc(self) -> Path:
        return self.run / "private.bazelrc"

    @property
    def source_copy(self) -> Path:
        return cache.root() / "bazel" / f"{self.key}-source"

    def inside(self, name: str) -> str:
        """A top-level folder of the container. Windows mounts must be on C:, whatever the host's drive."""
        return f"C:/{name}" if self.windows else f"/{name}"

    def to_container(self, path: Path) -> str:
        return f"{self.state.target}/{path.relative_to(self.folder).as_posix()}"

    def to_host(self, path: str) -> Path:
        """Raises ValueError for a path outside the state folder."""
        flavour = PureWindowsPath if self.windows else PurePosixPath
        return self.folder.joinpath(*flavour(path).relative_to(self.state.target).parts)
