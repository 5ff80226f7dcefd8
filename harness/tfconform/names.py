"""File names that some file system cannot hold. Judged from a listing, so the host's own does not matter.

Paths are relative and use forward slashes. Their folders need not be listed.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_FORBIDDEN_ON_WINDOWS = re.compile(r'[<>:"\\|?*\x00-\x1f]')
_WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[1-9¹²³]) *(?:\.|$)", re.I)


def folded(path: str) -> str:
    """Equal for two paths that macOS or Windows takes for one: Unicode's canonical caseless form."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", path).casefold())


def with_folders(paths: Iterable[str]) -> set[str]:
    """The paths and every folder above them."""
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found


def case_collisions(paths: Iterable[str]) -> list[list[str]]:
    """Groups of files or folders that differ only in case or normalisation form, in their real spellings.

    Two folders that collide are one group; what they hold counts only if its own name differs too.
    """
    groups = defaultdict(list)
    for path in with_folders(paths):
        groups[folded(path)].append(path)
    return sorted(
        sorted(group)
        for group in groups.values()
        if len(group) > 1 and len({_last_part(path) for path in group}) > 1
    )


def describe_collision(spellings: list[str]) -> str:
    """Spellings that would look the same in print are shown with escapes."""
    look_alike = len({unicodedata.normalize("NFC", path) for path in spellings}) < len(spellings)
    shown = [ascii(path) if look_alike else path for path in spellings]
    return f"{' and '.join(shown)} differ only in {'Unicode form' if look_alike else 'letter case'}"


def windows_problems(paths: Iterable[str]) -> dict[str, str]:
    """Each file or folder that Windows cannot create under its name, with the reason."""
    problems = {path: _windows_problem(_last_part(path)) for path in with_folders(paths)}
    return dict(sorted(item for item in problems.items() if item[1]))


def _windows_problem(name: str) -> str:
    if character := _FORBIDDEN_ON_WINDOWS.search(name):
        return f"Windows does not allow {character[0]!r} in a name"
    if device := _WINDOWS_DEVICE.match(name):
        return f"Windows reserves {device[1].upper()} for a device, with any extension"
    if name.endswith((".", " ")) and name not in (".", ".."):
        return f"Windows drops the {'dot' if name.endswith('.') else 'space'} at the end of a name"
    return ""


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]
