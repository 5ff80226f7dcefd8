"""The GPU code inside a library. Each compiled CUDA source is one fat binary, with an image for each GPU."""

import re
from collections.abc import Iterator

from tfconform.binaries.elf import Elf
from tfconform.binaries.region import MAX_ENTRIES, BinaryError, Region

# The magic number, version 1, and a header of 16 bytes.
_START = re.compile(re.escape(b"\x50\xed\x55\xba\x01\x00\x10\x00"))
_KINDS = {1: "compute", 2: "sm"}  # PTX, which the driver compiles for any later GPU; machine code
_IMAGE_HEADER_BYTES = 32


def gpu_images(library: Elf) -> list[frozenset[str]]:
    """For each fat binary, its images, named as in `sm_80` and `compute_90`."""
    # The compiler puts them in .nv_fatbin; TensorFlow's kernel generator embeds its own as constants.
    if not library.sections(".nv_fatbin"):
        return []
    return [images for section in library.sections(".nv_fatbin", ".rodata") for images in _scan(section)]


def _scan(section: Region) -> Iterator[frozenset[str]]:
    while match := next(section.matches(_START), None):
        section = section.part(match.end() - section.start)
        try:
            (size,) = section.unpack("<Q")
            images = _images(section.part(8, size))
        except BinaryError:
            continue  # other data that happens to hold the magic number
        if images:
            yield images
        section = section.part(8 + size)


def _images(rest: Region) -> frozenset[str]:
    images = set()
    for _ in range(MAX_ENTRIES):
        if not rest.size:
            break
        kind, header_size, size, architecture = rest.unpack("<H2xIQ12xI")
        if header_size < _IMAGE_HEADER_BYTES:
            raise BinaryError("a GPU image has no header")
        if kind in _KINDS:
            images.add(f"{_KINDS[kind]}_{architecture}")
        rest = rest.part(header_size + size)
    return frozenset(images)
