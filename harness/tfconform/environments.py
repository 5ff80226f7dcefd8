"""Python environments, made by uv from local interpreters and pip's index settings."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from email.message import Message
from email.parser import HeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from uv import find_uv_bin

from tfconform import cache, cache_entries
from tfconform.errors import UserError, redact
from tfconform.files import write_text
from tfconform.platforms import Platform
from tfconform.targets.pip_settings import pip_settings
from tfconform.targets.tree import Tree

# Official releases from 2.20 on allow NumPy 2.6, and do not import with it.
WORKING_NUMPY = Requirement("numpy<2.6")

_FRESH_SECONDS = 24 * 3600
_METADATA_BYTES = 1 << 20
_UV_SYSTEMS = {"linux": "manylinux_2_28", "windows": "pc-windows-msvc", "macos": "apple-darwin"}
_NO_SOLUTION = "No solution found"
# uv also finds no solution when it is the index or this machine that falls short.
_NOT_THE_REQUIREMENTS = re.compile(r"authentication credentials|403 Forbidden|index lookups were disabled")
_NO_ROOM = re.compile(r"No space left|not enough space|quota exceeded", re.IGNORECASE)
# An index that lacks this project says nothing by lacking another.
_ON_EVERY_INDEX = "numpy"
_INDEX_NEXT_STEP = "Check your network and `pip config list`."


class Unsatisfiable(UserError):
    """The index answers, and no set of its packages meets the requirements."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, "Check the requirements, and that pip's index has them.")
        self.reason = reason


class Refused(UserError):
    """uv will not install a wheel that it was given by path."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, "Build the wheel again.")
        self.reason = reason


def create_environment(folder: Path, python: str) -> Path:
    """Return the new environment's interpreter. `python` is a path, or a version such as 3.12 or 3.13t."""
    request = sys.executable if python == _own_version() else python
    done = _uv("venv", "--no-project", "--python", request, str(folder))
    if "No interpreter found" in done.stderr:
        raise UserError(
            f"This target needs Python {python}, which is neither on PATH nor in pyenv.",
            f"Install it (`uv python install {python}` is one way), or use --run-in docker.",
        )
    if done.returncode:
        raise UserError(
            f"uv cannot make an environment with Python {python}: {_words(done)}",
            f"Put a working one first on PATH (`uv python install {python}` is one way).",
        )
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def install(interpreter: Path, requirements: Sequence[str], *flags: str) -> None:
    """`uv pip install`. The index is asked at most once a day, and not at all when it is out of reach."""
    command = ("pip", "install", "--python", str(interpreter), *flags, *_index_flags(), "--", *requirements)
    # Wheels are known by name alone, as their folders may differ from run to run.
    wanted = cache.key_of([Path(each).name for each in requirements], pip_settings().sources)
    with _downloads() as folder:
        last_asked = folder / "asked" / wanted
        is_fresh = last_asked.exists() and time.time() - last_asked.stat().st_mtime < _FRESH_SECONDS
        if is_fresh and not _uv("--offline", *command, downloads=folder).returncode:
            return
        done = _uv(*command, downloads=folder)
        write_text(folder / "size", str(cache_entries.size_on_disk(folder)))
        if not done.returncode:
            write_text(last_asked, "")
        elif _NO_SOLUTION in done.stderr and _index_answers(done, interpreter, folder):
            raise Unsatisfiable(_words(done))
        elif _uv("--offline", *command, downloads=folder).returncode:
            raise UserError(f"uv cannot fetch or build the dependencies: {_words(done)}", _INDEX_NEXT_STEP)


def install_into(folder: Path, requirements: Sequence[str], python: str, platform: Platform) -> None:
    """Put wheels into a plain folder, for a Python version and a platform that need not be this machine's."""
    machine = "aarch64" if platform.arch == "arm64" else platform.arch
    install(
        Path(sys.executable),
        requirements,
        "--no-build",
        f"--target={folder}",
        f"--python-version={python}",
        f"--python-platform={machine}-{_UV_SYSTEMS[platform.os]}",
    )


def wheel_requirements(files: Tree) -> list[str]:
    """What a wheel needs without any extra. Markers stay, for the installer to judge."""
    listed = wheel_metadata(files).get_all("Requires-Dist", [])
    return [requirement for requirement in listed if not re.search(r"\bextra\s*==", requirement)]


def wheel_metadata(files: Tree) -> Message:
    return HeaderParser().parsestr(dist_info_text(files, "METADATA"))


def dist_info_text(files: Tree, file_name: str) -> str:
    """A file of the package's own .dist-info folder; empty if there is none."""
    pattern = re.compile(rf"(.*site-packages/)?[^/]+\.dist-info/{re.escape(file_name)}")
    name = next(filter(pattern.fullmatch, files.by_name), None)
    return files.read(name, _METADATA_BYTES).decode(errors="replace") if name else ""


def try_wheel(interpreter: Path, wheel: Path) -> None:
    """Install a wheel alone. That needs no index, so a failure is the wheel's and not the network's."""
    done = _uv("pip", "install", "--python", str(interpreter), "--no-index", "--no-deps", "--", str(wheel))
    if _NO_ROOM.search(done.stderr):
        raise UserError(f"uv cannot write: {_words(done)}", "Free some space, or set TFCONFORM_CACHE.")
    if done.returncode:
        raise Refused(_words(done))


def _index_answers(failed: "subprocess.CompletedProcess[str]", interpreter: Path, downloads: Path) -> bool:
    if _NOT_THE_REQUIREMENTS.search(_words(failed)):
        return False
    command = ("pip", "compile", "--python", str(interpreter), "--no-deps", *_index_flags(), "-")
    return not _uv(*command, downloads=downloads, stdin=_ON_EVERY_INDEX).returncode


@contextmanager
def _downloads() -> Iterator[Path]:
    """The folder of uv's cache, which counts towards the size cap as one entry."""
    folder = cache.folder("downloads", "tools", "uv")
    with cache_entries.using(folder, cache_entries.stored_size(folder / "size")):
        yield folder


def _uv(
    *arguments: str, downloads: Path | None = None, stdin: str = ""
) -> "subprocess.CompletedProcess[str]":
    """Only a command that is given `downloads` gets a cache and the index settings."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    variables["PATH"] = os.pathsep.join(map(str, _interpreter_folders()))
    if downloads:
        variables.update(_index_variables(), UV_CACHE_DIR=str(downloads / "cache"))
    return subprocess.run(
        [
            find_uv_bin(),
            *("--no-config", "--no-python-downloads", "--no-progress", "--color=never"),
            *(() if downloads else ("--no-cache",)),
            *arguments,
        ],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=variables,
    )


def _index_flags() -> list[str]:
    # pip takes the best version from all indexes; uv would stop at the first index that has the project.
    return ["--index-strategy=unsafe-best-match", *([] if pip_settings().indexes else ["--no-index"])]


def _index_variables() -> dict[str, str]:
    """Variables and not flags, since any user of the machine can read a command line."""
    settings = pip_settings()
    main_index, *other_indexes = settings.indexes or [""]
    authority = settings.values.get("cert", "")
    variables = {
        "UV_DEFAULT_INDEX": main_index,
        "UV_INDEX": " ".join(other_indexes),
        # pip passes over a missing folder; uv would stop.
        "UV_FIND_LINKS": ",".join(
            place for place in settings.words("find-links") if "://" in place or Path(place).exists()
        ),
        "UV_INSECURE_HOST": " ".join(settings.words("trusted-host")),
        "UV_HTTP_TIMEOUT": str(max(1, round(settings.timeout))),
        "UV_HTTP_RETRIES": settings.values.get("retries", ""),
        "UV_SYSTEM_CERTS": "1",
        "SSL_CERT_DIR" if Path(authority).is_dir() else "SSL_CERT_FILE": authority,
        "SSL_CLIENT_CERT": settings.values.get("client-cert", ""),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), settings.values.get("proxy", "")),
    }
    return {name: value for name, value in variables.items() if value}


def _interpreter_folders() -> list[Path]:
    """PATH, with pyenv's versions in place of its shims, which fail unless a version is active."""
    root = Path(os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))  # noqa: PTH111 - never raises
    patterns = ("versions/*/", "pyenv-win/versions/*/") if sys.platform == "win32" else ("versions/*/bin/",)
    versions = sorted((folder for pattern in patterns for folder in root.glob(pattern)), reverse=True)
    return [folder for folder in map(Path, os.get_exec_path()) if folder != root / "shims"] + versions


def _own_version() -> str:
    is_free_threaded = "t" in getattr(sys, "abiflags", "")
    return f"{sys.version_info.major}.{sys.version_info.minor}{'t' * is_free_threaded}"


def _words(done: "subprocess.CompletedProcess[str]") -> str:
    """uv's error as one line, without the progress before it and the drawing around it."""
    error = re.split(r"^\s*(?:error:|\u00d7)", done.stderr, maxsplit=1, flags=re.MULTILINE)[-1]
    return redact(" ".join(re.sub(r"[\u2500-\u25ff]", " ", error).split()))
