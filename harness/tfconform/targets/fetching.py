"""From a path, URL or requirement to a local file, through the cache's `downloads` folder."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import url2pathname

from packaging.requirements import InvalidRequirement, Requirement

from tfconform import cache, cache_entries
from tfconform.errors import UserError
from tfconform.files import sha256_of, write_text
from tfconform.platforms import Platform
from tfconform.targets.pip_settings import pip_settings
from tfconform.versions import is_pinned

_LOOKS_LIKE_A_PATH = re.compile(
    r".*([/\\].*|\.(whl|zip|gz|tgz|xz|bz2|tar|conda|dll|dylib|json|so(\.\d+)*))", re.I
)
_SHA256 = re.compile(r"[0-9a-f]{64}")


@contextmanager
def local_copy(spec: str, platform: str = "", python: str = "") -> Iterator[Path]:
    """The file or folder that a target names. A download stays in the cache at least while this is open."""
    with ExitStack() as holds:
        if spec.lower().startswith(("http://", "https://", "file:")):
            sha256 = parse_qs(urlsplit(spec).fragment).get("sha256", [""])[0]
            yield _from_url(spec, sha256.lower(), holds)
        elif not _names_a_project(spec):
            yield _existing(Path(spec).expanduser())
        else:
            yield _from_index(_requirement(spec), platform, python, holds)


def content_hash(path: Path) -> str:
    return cache.remember(("sha256", cache.identity(path)), lambda: sha256_of(path))


def _names_a_project(spec: str) -> bool:
    return not spec or not (_LOOKS_LIKE_A_PATH.fullmatch(spec) or Path(spec).exists())


def _existing(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Check the path.")
    return path.absolute()


def _requirement(spec: str) -> Requirement:
    try:
        return Requirement(spec)
    except InvalidRequirement:
        raise UserError(
            f"{spec!r} is not a file, a folder, a URL or a requirement.",
            "A requirement looks like tensorflow-cpu==2.21.0.",
        ) from None


def _from_index(requirement: Requirement, platform: str, python: str, holds: ExitStack) -> Path:
    # An index never changes a published file, so an exact version needs the network only once.
    question = (
        str(requirement),
        platform,
        python,
        Platform.host(),
        sys.version_info[:2],
        pip_settings().sources,
    )
    pin = cache.folder("downloads", "pins") / cache.key_of(question)
    with suppress(OSError, ValueError):
        if stored := _stored(pin.read_text(encoding="ascii"), holds):
            return stored

    from tfconform.targets.index import find_wheel  # the HTTP stack takes 0.3 s to import

    wheel = find_wheel(requirement, platform, python)
    path = _from_url(wheel.link.url, wheel.sha256, holds)
    if is_pinned(requirement) and not wheel.link.is_file:
        write_text(pin, path.parent.name)
    return path


def _from_url(url: str, sha256: str, holds: ExitStack) -> Path:
    if url.lower().startswith("file:"):
        return _existing(Path(url2pathname(urlsplit(url).path)))
    with cache.lock("download", sha256 or url):
        if stored := _stored(sha256, holds):
            return stored

        from tfconform.targets.download import download

        with cache.scratch() as scratch:
            fetched, sha256 = download(url, sha256, scratch)
            folder = cache.folder("downloads", "files") / sha256
            holds.enter_context(cache_entries.using(folder, fetched.stat().st_size))
            return fetched.replace(folder / fetched.name)


def _stored(sha256: str, holds: ExitStack) -> Path | None:
    """The download with this hash, unless it is absent or damaged."""
    if not _SHA256.fullmatch(sha256):
        return None
    folder = cache.folder("downloads", "files") / sha256
    for path in folder.glob("[!.]*"):
        with suppress(FileNotFoundError):
            holds.enter_context(cache_entries.using(folder, path.stat().st_size))
            if content_hash(path) == sha256:
                return path
    return None
