"""Write `libtensorflow.so`: a library with no code that stands in front of those that hold the C API.

A linker takes symbols only from the libraries on its command line, and reads their whole symbol table. The
loader also searches a library's dependencies, and finds symbols only through the hash table. So this file
lists every function but hashes none: `-ltensorflow` links, and each call or `dlsym` reaches the real one.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_HEADER_BYTES, _SEGMENT_BYTES, _SECTION_BYTES, _SYMBOL_BYTES, _TAG_BYTES = 64, 56, 64, 24, 16
_SEGMENT_COUNT = 3
_LARGEST_PAGE = 0x10000
_ET_DYN = 3
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_PF_READ_WRITE = 6
_SHT_PROGBITS, _SHT_STRTAB, _SHT_DYNAMIC, _SHT_DYNSYM, _SHT_GNU_HASH = 1, 3, 6, 11, 0x6FFFFFF6
_SHF_WRITE, _SHF_ALLOC = 1, 2
_DT_NULL, _DT_NEEDED, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 0, 1, 5, 6, 10, 11
_DT_SONAME, _DT_RUNPATH, _DT_GNU_HASH = 14, 29, 0x6FFFFEF5
_GLOBAL_FUNCTION = 0x12

# In file order; a section's index is its place here plus one.
_SECTION_NAMES = (".dynstr", ".placeholders", ".dynsym", ".gnu.hash", ".dynamic", ".shstrtab")
_DYNSTR, _PLACEHOLDERS, _DYNSYM = 1, 2, 3


class _Section(NamedTuple):
    offset: int  # and address, since the file is mapped whole
    size: int
    kind: int
    flags: int = _SHF_ALLOC
    link: int = 0
    info: int = 0
    entry_size: int = 0


class _Strings:
    def __init__(self, texts: Iterable[str]) -> None:
        self.content = bytearray(1)
        self.at: dict[str, int] = {}
        for text in texts:
            self.at[text] = len(self.content)
            self.content += text.encode() + b"\0"


def front_library(model: bytes, soname: str, needed: Sequence[str], functions: Sequence[str]) -> bytes:
    """`model` is the start of a 64-bit ELF library, whose machine, byte order and ABI this one takes."""
    order = "<" if model[5] == 1 else ">"
    machine, abi_flags = struct.unpack_from(f"{order}18xH28xI", model)
    image = bytearray(_HEADER_BYTES + _SEGMENT_COUNT * _SEGMENT_BYTES)

    def pack(layout: str, rows: Iterable[Sequence[object]]) -> bytes:
        return b"".join(struct.pack(order + layout, *row) for row in rows)

    def append(content: bytes | bytearray) -> tuple[int, int]:
        image.extend(bytes(-len(image) % 8))
        image.extend(content)
        return len(image) - len(content), len(content)

    texts = _Strings([soname, "$ORIGIN", *needed, *functions])
    strings = _Section(*append(texts.content), _SHT_STRTAB)
    # An address for each function, or a linker would take them for aliases of one another.
    placeholders = _Section(*append(bytes(8 * len(functions))), _SHT_PROGBITS)
    rows = [
        (texts.at[name], _GLOBAL_FUNCTION, _PLACEHOLDERS, placeholders.offset + 8 * number)
        for number, name in enumerate(functions)
    ]
    symbols = _Section(
        *append(bytes(_SYMBOL_BYTES) + pack("IBxHQ8x", rows)),
        _SHT_DYNSYM,
        link=_DYNSTR,
        info=1,  # the first symbol that is not local
        entry_size=_SYMBOL_BYTES,
    )
    # One empty bucket, one empty filter word, and hashed symbols that begin after the last one.
    hashes = _Section(*append(pack("4I12x", [(1, 1 + len(functions), 1, 0)])), _SHT_GNU_HASH, link=_DYNSYM)
    tags = [
        *((_DT_NEEDED, texts.at[name]) for name in needed),
        (_DT_SONAME, texts.at[soname]),
        (_DT_RUNPATH, texts.at["$ORIGIN"]),
        (_DT_GNU_HASH, hashes.offset),
        (_DT_STRTAB, strings.offset),
        (_DT_STRSZ, strings.size),
        (_DT_SYMTAB, symbols.offset),
        (_DT_SYMENT, _SYMBOL_BYTES),
        (_DT_NULL, 0),
    ]
    dynamic = _Section(
        *append(pack("QQ", tags)), _SHT_DYNAMIC, _SHF_ALLOC | _SHF_WRITE, _DYNSTR, entry_size=_TAG_BYTES
    )
    loaded_size = len(image)

    names = _Strings(_SECTION_NAMES)
    sections = (
        strings,
        placeholders,
        symbols,
        hashes,
        dynamic,
        _Section(*append(names.content), _SHT_STRTAB, 0),
    )
    section_rows = [
        (names.at[name], kind, flags, offset if flags else 0, offset, size, link, info, 8, entry_size)
        for name, (offset, size, kind, flags, link, info, entry_size) in zip(
            _SECTION_NAMES, sections, strict=True
        )
    ]
    sections_at, _ = append(bytes(_SECTION_BYTES) + pack("II4QIIQQ", section_rows))

    segments = [
        (kind, _PF_READ_WRITE, offset, offset, offset, size, size, alignment)
        for kind, offset, size, alignment in (
            (_PT_LOAD, 0, loaded_size, _LARGEST_PAGE),
            (_PT_DYNAMIC, dynamic.offset, dynamic.size, 8),
            (_PT_GNU_STACK, 0, 0, 16),
        )
    ]
    identity = (model[:16], _ET_DYN, machine, 1, 0, _HEADER_BYTES, sections_at, abi_flags)
    sizes = (_HEADER_BYTES, _SEGMENT_BYTES, _SEGMENT_COUNT, _SECTION_BYTES, len(sections) + 1, len(sections))
    start = pack("16sHHI3QI6H", [identity + sizes]) + pack("II6Q", segments)
    return start + image[len(start) :]
