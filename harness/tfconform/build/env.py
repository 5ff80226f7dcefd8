"""What an env can set. docs/building.md explains each key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tfconform.containers.engine import Mount
from tfconform.platforms import Platform


@dataclass(frozen=True)
class Env:
    """All layers combined. A field's type says how its key is read and combined; empty means unset."""

    platform: Literal["", "linux-x86_64", "linux-arm64", "windows-x86_64"] = ""
    requires: tuple[str, ...] = ()

    # The wheel
    python: str = ""
    wheel_name: str = "tensorflow"
    versioning: Literal["", "release", "nightly"] = ""
    version_suffix: str = ""
    build_date: str = ""
    size_limit_mb: float = 0.0
    external_libraries: tuple[str, ...] = ()

    # The image
    image: str = ""
    dockerfile: tuple[Path, ...] = ()
    base_image: str = ""
    build_args: dict[str, str] = field(default_factory=dict)
    registry: str = ""
    push: bool = False

    # The container
    network: str = ""
    mounts: tuple[Mount, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    memory_gb: float = 0.0
    min_memory_gb: float = 6.0
    min_disk_gb: float = 30.0
    pre_build: tuple[str, ...] = ()

    # Bazel
    bazel: str = "bazel"
    startup_args: tuple[str, ...] = ()
    bazelrc: tuple[Path, ...] = ()
    configs: tuple[str, ...] = ()
    fallback_configs: dict[str, str] = field(default_factory=dict)
    fallback_args: tuple[str, ...] = ()
    bazel_args: tuple[str, ...] = ()
    target: str = "//tensorflow/tools/pip_package:wheel"
    jobs: int = 0
    retries: int = 2
    retry_seconds: float = 15.0

    # Caches and remote execution
    disk_cache: bool = False
    disk_cache_path: Path | None = None
    disk_cache_gb: int = 50
    remote_cache: str = ""
    remote_upload: bool = False
    remote_executor: str = ""
    remote_instance: str = ""
    remote_headers: dict[str, str] = field(default_factory=dict)

    # CUDA
    cuda_architectures: tuple[str, ...] = ()
    cuda_version: str = ""
    cudnn_version: str = ""
    cuda_path: Path | None = None
    cudnn_path: Path | None = None

    @property
    def target_platform(self) -> Platform:
        return Platform(*self.platform.split("-"))
