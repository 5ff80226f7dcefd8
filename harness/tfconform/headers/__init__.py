"""Read C headers with no compiler: what they include, and what they declare."""

from tfconform.headers.declarations import Declarations, parse_declarations
from tfconform.headers.preprocessor import Closure, Include, follow_includes
from tfconform.headers.public import is_c_api_header, public_headers
from tfconform.headers.types import CType

__all__ = [
    "CType",
    "Closure",
    "Declarations",
    "Include",
    "follow_includes",
    "is_c_api_header",
    "parse_declarations",
    "public_headers",
]
