"""The manual's pages, and the commands that they show."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# What a wrapper such as `git bisect run` or gdb is given counts too.
_COMMAND = re.compile(r"^(?:git bisect run |gdb --args python -m )?((?:tfconform|nox) .*)", re.MULTILINE)


def blocks(page, *languages):
    text = page.read_text(encoding="utf-8")
    return [block for language, block in _BLOCK.findall(text) if language in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def commands(page):
    """Each as a list of words. A synopsis, which has `...` in it, is no command."""
    lines = _COMMAND.findall("".join(blocks(page, "", "sh")).replace("\\\n", ""))
    return [shlex.split(line, comments=True) for line in lines if "..." not in line]
