"""Read ELF, PE and Mach-O files on any host, without loading them."""

from tfconform.binaries.formats import SNIFF_BYTES, read_binary, sniff
from tfconform.binaries.loading import candidate_paths, search_folders
from tfconform.binaries.model import Binary, Format
from tfconform.binaries.region import BinaryError

__all__ = [
    "SNIFF_BYTES",
    "Binary",
    "BinaryError",
    "Format",
    "candidate_paths",
    "read_binary",
    "search_folders",
    "sniff",
]
