"""Which headers make up the public C API. Names are relative to the include folder."""

import re
from collections.abc import Callable, Iterable

EXPORT_MACRO = "TF_CAPI_EXPORT"

# TSL has moved twice: tensorflow/tsl, tsl, xla/tsl.
_C_API_HEADER = re.compile(r"tensorflow/c/|(\w+/)?tsl/(c/|platform/ctstring)")


def public_headers(names: Iterable[str], read: Callable[[str], bytes | None]) -> list[str]:
    """Those under tensorflow/c that use the export macro."""
    candidates = (name for name in names if name.startswith("tensorflow/c/") and name.endswith(".h"))
    return sorted(name for name in candidates if EXPORT_MACRO.encode() in (read(name) or b""))


def is_c_api_header(name: str) -> bool:
    """Of the headers that the public ones include, whether this one's declarations belong to the C API."""
    return bool(_C_API_HEADER.match(name))
