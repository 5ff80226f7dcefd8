"""Pages: each is one file that asks for nothing else."""

import base64
import functools
import hashlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from tfconform.console import megabytes, printable
from tfconform.views.verdict import counted, some_of, tally, target_label

_TEMPLATES = Path(__file__).parent / "templates"
# Each state has a sign of its own, so that none is told by colour alone.
_SIGNS = {
    "✓": ("passed", "pass", "good", "safe", "compatible"),
    "✕": ("failed", "fail", "regressed", "breaking"),
    "↯": ("crashed",),
    "◷": ("timeout", "stale"),
    "?": ("not-run", "incomplete"),
    "△": ("known", "failing"),
    "↑": ("fixed",),
    "○": ("skipped",),
    "=": ("unchanged", "same"),
    "i": ("informational",),
}


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    environment.globals.update(
        style=Markup(style),
        script=Markup(script),
        # Should markup ever slip through, it can neither run nor fetch anything.
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
        signs={state: sign for sign, states in _SIGNS.items() for state in states},
    )
    environment.filters.update(
        counted=counted,
        some_of=some_of,
        tally=tally,
        label=target_label,
        megabytes=megabytes,
        url=_url_part,
        prose=_prose,
    )
    return environment


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _prose(text: str) -> Markup:
    """Sets what stands between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _url_part(text: str) -> str:
    """A path or a fragment, which can name no scheme and no host."""
    return quote(printable(str(text)), safe="/[]").lstrip("/")
