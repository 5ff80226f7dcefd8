"""The flags of `bazel build`, for one env on one checkout."""

import re
from datetime import datetime, timezone
from typing import NamedTuple

from tfconform.build.bazelrc import joined, variables
from tfconform.build.checkout import Checkout
from tfconform.build.cuda import Cuda, plan_cuda
from tfconform.build.env import Env
from tfconform.build.layout import Layout
from tfconform.build.secrets import Secrets
from tfconform.errors import UserError

_UPSTREAM_IMAGE_ONLY = re.compile(r"=/dt\d+|@sigbuild|@ml2014")
_NIGHTLY_SCRIPT = "python3 tensorflow/tools/ci_build/update_version.py --nightly"


class Flags(NamedTuple):
    all: list[str]
    cuda: Cuda
    pre_build: list[str]  # commands for what this checkout has no flag for
    notes: list[str]


def plan_flags(env: Env, checkout: Checkout, layout: Layout, secrets: Secrets, built_image: str) -> Flags:
    """The env must have its Python and jobs set. `built_image` is empty for a ready image."""
    notes: list[str] = []
    configs = _toolchain_flags(env, checkout, notes)
    version_flags, version_commands = _versioning(env, checkout)
    settings = [
        f"--repo_env=HERMETIC_PYTHON_VERSION={env.python}",
        f"--repo_env=TF_PYTHON_VERSION={env.python}",  # its name up to 2.17
        *version_flags,
        f"--jobs={env.jobs}",
        *_cache_flags(env, layout, secrets),
        *_image_flags(built_image),
        *_reporting_flags(layout),
        *joined(env.bazel_args),
    ]
    checkout.require_configs(_configs_in([*configs, *settings]))
    cuda = plan_cuda(env, checkout, [*configs, *settings])
    flags = [*configs, *(f"--config={config}" for config in cuda.configs), *settings, *cuda.last_flags]
    expanded = checkout.bazelrc.expand(flags)
    secrets.learn(expanded)
    if "HERMETIC_REQUIREMENTS_LOCK" not in variables(expanded):
        checkout.require_python(env.python)
    if env.remote_cache and "--config=tf_public_cache" in flags:
        raise UserError("Bazel uses one remote cache at a time.", "Leave out public-cache or remote_cache.")
    return Flags(flags, cuda, version_commands, notes)


def _toolchain_flags(env: Env, checkout: Checkout, notes: list[str]) -> list[str]:
    """The env's configs, with stand-ins for any that work only in TensorFlow's own images."""
    configs = list(env.configs)
    for config in () if env.image else env.configs:
        expanded = checkout.bazelrc.expand([f"--config={config}"])
        if config in env.fallback_configs and any(map(_UPSTREAM_IMAGE_ONLY.search, expanded)):
            position = configs.index(config)
            local = ["clang_local"] if checkout.has_config("clang_local") else []
            configs[position : position + 1] = [*env.fallback_configs[config].split(), *local]
            notes.append(
                f"This checkout's {config} needs TensorFlow's own image, so the image's Clang is used."
            )
    return [
        *(f"--config={config}" for config in configs),
        *(env.fallback_args if configs != [*env.configs] else ()),
    ]


def _configs_in(flags: list[str]) -> list[str]:
    return [flag.removeprefix("--config=") for flag in flags if flag.startswith("--config=")]


def _versioning(env: Env, checkout: Checkout) -> tuple[list[str], list[str]]:
    """The flags and the pre-build commands that name the wheel and its version."""
    nightly = env.versioning == "nightly"
    name = env.wheel_name.replace("tensorflow", "tf_nightly", 1) if nightly else env.wheel_name
    if env.version_suffix and env.versioning != "release":
        raise UserError("version_suffix applies only to a release.", "Add the env release.")
    values, commands = {"WHEEL_NAME": name}, []
    if env.versioning and "ML_WHEEL_TYPE" in variables(checkout.bazelrc.expand([])):
        values["ML_WHEEL_TYPE"] = env.versioning
        if nightly:
            values["ML_WHEEL_BUILD_DATE"] = env.build_date or f"{datetime.now(timezone.utc):%Y%m%d}"
        elif env.version_suffix:
            values["ML_WHEEL_VERSION_SUFFIX"] = env.version_suffix
    elif env.version_suffix or (nightly and env.build_date):
        raise UserError(
            f"{checkout.source} keeps its version in its files, so it takes no version_suffix or build_date.",
            "Run its tensorflow/tools/ci_build/update_version.py as a pre_build command.",
        )
    elif nightly:
        commands.append(_NIGHTLY_SCRIPT)
    return [f"--repo_env={variable}={value}" for variable, value in values.items()], commands


def _cache_flags(env: Env, layout: Layout, secrets: Secrets) -> list[str]:
    flags = [f"--repository_cache={layout.downloads.target}/repositories"]
    if layout.disk_cache:
        flags.append(f"--disk_cache={layout.inside('disk-cache')}")
    if env.remote_cache:
        flags.append(f"--remote_cache={env.remote_cache}")
        flags.append(f"--remote_upload_local_results={str(env.remote_upload).lower()}")
    if env.remote_executor:
        flags.append(f"--remote_executor={env.remote_executor}")
    if env.remote_instance:
        flags.append(f"--remote_instance_name={env.remote_instance}")
    flags += [f"--remote_header={header}={value}" for header, value in env.remote_headers.items()]
    return [secrets.expand(flag) for flag in flags]


def _image_flags(image: str) -> list[str]:
    """Bazel does not track the image's tools; without these, a cache would serve another image's results."""
    options = ("--action_env", "--host_action_env") if image else ()
    return [f"{option}=TFCONFORM_IMAGE={image}" for option in options]


def _reporting_flags(layout: Layout) -> list[str]:
    return [
        "--experimental_convenience_symlinks=ignore",  # they would land in the checkout
        "--noannounce_rc",  # it would print the secrets in rc files
        "--color=no",
        "--curses=no",
        f"--build_event_json_file={layout.to_container(layout.events)}",
        "--nobuild_event_json_file_path_conversion",
        "--bes_outerr_buffer_size=1",  # so that progress is an event at once
    ]
