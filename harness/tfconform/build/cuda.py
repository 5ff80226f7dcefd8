"""The flags of a CUDA build, and which GPU architectures each CUDA version can target."""

import re
from pathlib import Path
from typing import NamedTuple

from tfconform.build.bazelrc import variables
from tfconform.build.checkout import Checkout, UnbuildableError
from tfconform.build.env import Env
from tfconform.containers.engine import Mount
from tfconform.errors import UserError

Version = tuple[int, int]

# As `nvcc --list-gpu-code` prints them.
_ADDED_IN: dict[Version, tuple[int, ...]] = {
    (11, 0): (35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80),
    (11, 1): (86,),
    (11, 4): (87,),
    (11, 8): (89, 90),
    (12, 8): (100, 101, 120),
    (12, 9): (103, 121),
    (13, 0): (88, 110),
}
_REMOVED_IN: dict[Version, tuple[int, ...]] = {
    (12, 0): (35, 37),
    (13, 0): (50, 52, 53, 60, 61, 62, 70, 72, 101),
}
_NEWEST_FOR_CLANG = 90  # of Clang 18, which TensorFlow downloads, and of the image's Clang 19
_ARCHITECTURE = re.compile(r"(?:sm|compute)_(\d{2,3})[af]?|(\d{1,2})\.(\d)")
_TOOLKIT, _CUDNN = "/usr/local/cuda", "/usr/local/cudnn"
_SETTINGS = ("cuda_architectures", "cuda_version", "cudnn_version", "cuda_path", "cudnn_path")


class Cuda(NamedTuple):
    configs: tuple[str, ...] = ()  # to follow the env's own
    last_flags: tuple[str, ...] = ()  # to follow every config, since those set the same things
    mounts: tuple[Mount, ...] = ()
    architectures: tuple[str, ...] = ()


def plan_cuda(env: Env, checkout: Checkout, flags: list[str]) -> Cuda:
    """What to add to `flags`; nothing unless they enable CUDA."""
    expanded = checkout.bazelrc.expand(flags)
    given = variables(expanded)
    if given.get("TF_NEED_CUDA") != "1":
        if unused := [key for key in _SETTINGS if getattr(env, key)]:
            raise UserError(f"{unused[0]} is set, but no config enables CUDA.", "Use the env cuda or cuda13.")
        return Cuda()

    downloads = "HERMETIC_CUDA_VERSION" in given or checkout.has_config("cuda_wheel")
    if not downloads and not env.cuda_path and not env.image:
        raise UnbuildableError(
            f"{checkout.source} predates 2.18, so Bazel cannot download CUDA for it.",
            "Name a local toolkit with --set cuda_path=PATH, and cudnn_path if cuDNN is elsewhere.",
        )
    prefix = "HERMETIC" if downloads else "TF"
    chosen = {
        f"{prefix}_CUDA_VERSION": env.cuda_version,
        f"{prefix}_CUDNN_VERSION": env.cudnn_version,
        f"{prefix}_CUDA_COMPUTE_CAPABILITIES": ",".join(_normalised(env.cuda_architectures)),
    }
    folders = {_TOOLKIT: env.cuda_path, _CUDNN: env.cudnn_path}
    mounts = tuple(Mount(path, target) for target, path in folders.items() if path)
    if downloads:
        chosen["LOCAL_CUDA_PATH"] = _TOOLKIT if env.cuda_path else ""
        chosen["LOCAL_CUDNN_PATH"] = _CUDNN if env.cudnn_path else ""
    elif mounts:
        chosen["TF_CUDA_PATHS"] = ",".join([*(mount.target for mount in mounts), "/usr"])
    chosen = {name: value for name, value in chosen.items() if value}
    given |= chosen

    listed = given.get(f"{prefix}_CUDA_COMPUTE_CAPABILITIES", "")
    architectures = _normalised(tuple(filter(None, listed.split(","))))
    version = _toolkit_version(env.cuda_path) if env.cuda_path else given.get(f"{prefix}_CUDA_VERSION", "")
    for architecture in architectures:
        _require_support(architecture, version)

    needs_nvcc = any(_number(architecture) > _NEWEST_FOR_CLANG for architecture in architectures)
    add_nvcc = needs_nvcc and "--config=cuda_nvcc" not in expanded and checkout.has_config("cuda_nvcc")
    last_flags = [f"--repo_env={name}={value}" for name, value in chosen.items()]
    if checkout.has_config("cuda_wheel"):
        last_flags.append("--config=cuda_wheel")
    return Cuda(("cuda_nvcc",) if add_nvcc else (), tuple(last_flags), mounts, architectures)


def _normalised(architectures: tuple[str, ...]) -> tuple[str, ...]:
    """As TensorFlow reads them: of `7.5,8.6`, only the highest also gets PTX."""
    names = [name.lower() for name in architectures]
    highest = max(map(_number, names), default=0)
    all_dotted = all("." in name for name in names)
    return tuple(
        f"{'sm' if all_dotted and _number(name) < highest else 'compute'}_{_number(name)}"
        if "." in name
        else name
        for name in names
    )


def _number(architecture: str) -> int:
    match = _ARCHITECTURE.fullmatch(architecture)
    if not match:
        raise UserError(
            f"{architecture!r} is not a CUDA architecture.",
            "Write cuda_architectures as sm_89,compute_90 or 8.9,9.0.",
        )
    return int(match[1] or match[2] + match[3])


def _toolkit_version(toolkit: Path) -> str:
    header = toolkit / "include" / "cuda.h"
    match = header.is_file() and re.search(rb"#define\s+CUDA_VERSION\s+(\d+)", header.read_bytes())
    if not match:
        raise UserError(
            f"{toolkit} has no include/cuda.h with a version.", "Set cuda_path to a CUDA toolkit."
        )
    return f"{int(match[1]) // 1000}.{int(match[1]) % 1000 // 10}"


def _require_support(architecture: str, cuda_version: str) -> None:
    match = re.match(r"(\d+)\.(\d+)", cuda_version)
    if not match:
        return
    version, number = (int(match[1]), int(match[2])), _number(architecture)
    added = next((release for release, numbers in _ADDED_IN.items() if number in numbers), None)
    removed = next((release for release, numbers in _REMOVED_IN.items() if number in numbers), None)
    cause = f"CUDA {cuda_version} cannot target {architecture}"
    if added is None and version <= max(_ADDED_IN):
        raise UserError(f"{cause}.", "`nvidia-smi --query-gpu=compute_cap --format=csv` shows your card's.")
    if added and version < added:
        raise UserError(
            f"{cause}, which needs CUDA {added[0]}.{added[1]} or later.",
            "Choose one with --set cuda_version=X.Y.Z (and a cudnn_version for it), or use the env cuda13.",
        )
    if removed and version >= removed:
        raise UserError(
            f"{cause}: CUDA {removed[0]} dropped it.",
            "List newer cards with --set cuda_architectures=..., or choose an older cuda_version.",
        )
