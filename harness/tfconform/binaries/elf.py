"""ELF, read as the dynamic loader reads it: through the program headers, so section headers may be absent."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tfconform.binaries.model import Binary
from tfconform.binaries.region import MAX_ENTRIES, AddressSpace, BinaryError, Region
from tfconform.platforms import Platform

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tfconform.binaries.symbols import Symbols

MAGIC = b"\x7fELF"

_MACHINES = {
    3: "x86",
    21: "ppc64",
    22: "s390x",
    40: "armv7l",
    62: "x86_64",
    183: "arm64",
    190: "cuda",
    224: "amdgpu",
    243: "riscv64",
    258: "loongarch64",
}
_ET_DYN = 3
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_PF_X, _PF_W = 1, 2
_DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ = 1, 4, 5, 6, 10
_DT_SONAME, _DT_RPATH, _DT_RUNPATH = 14, 15, 29
_DT_GNU_HASH, _DT_VERSYM, _DT_FLAGS_1, _DT_VERNEED = 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFB, 0x6FFFFFFE
_DF_1_PIE = 0x08000000
_STB_LOCAL = 0
_STV_DEFAULT, _STV_PROTECTED = 0, 3
_SHN_UNDEF = 0
_VERSYM_HIDDEN = 0x8000


class _Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    size: int


class VersionNeed(NamedTuple):
    library: str
    version: str  # such as GLIBC_2.27
    number: int  # by which symbols refer to it


class Elf(Binary):
    format = "elf"

    def __init__(self, content: Region) -> None:
        super().__init__(content)
        word_class, byte_order = content.unpack("4xBB")
        if word_class not in (1, 2) or byte_order not in (1, 2):
            raise BinaryError(f"the ELF header gives class {word_class} and byte order {byte_order}")
        self._wide = word_class == 2
        self._order = "<" if byte_order == 1 else ">"
        self._word = "Q" if self._wide else "I"
        header = content.unpack(f"{self._order}16xHH4x3{self._word}4x6H")
        self._type, machine, _, segments_at, self._sections_at, _, step, count = header[:8]
        self._section_step, self._section_count, self._section_names_index = header[8:]
        arch = _MACHINES.get(machine, f"machine{machine}")
        self.platform = Platform("linux", "ppc64le" if (arch, byte_order) == ("ppc64", 1) else arch)
        table = content.part(segments_at, step * count, "the program header table")
        if self._wide:
            self._segments = [_Segment(*row) for row in table.records(f"{self._order}IIQQ8xQ16x")]
        else:
            rows = table.records(f"{self._order}III4xI4xI4x")
            self._segments = [_Segment(kind, flags, *place) for kind, *place, flags in rows]
        self._memory = AddressSpace(
            [
                (segment.address, content.part(segment.offset, segment.size, "a loaded segment"))
                for segment in self._segments
                if segment.kind == _PT_LOAD and segment.size
            ]
        )
        self.is_library = self._type == _ET_DYN and not self._value(_DT_FLAGS_1) & _DF_1_PIE

    def read_tables(self) -> None:
        super().read_tables()
        _ = self.version_needs, self.sections(), self._symbols(self._symbol_table["section"] == _SHN_UNDEF)

    @cached_property
    def soname(self) -> str:
        return next(iter(self._texts(_DT_SONAME)), "")

    @cached_property
    def needed(self) -> list[str]:
        return self._texts(_DT_NEEDED)

    @cached_property
    def search_paths(self) -> list[str]:
        written = self._texts(_DT_RUNPATH) or self._texts(_DT_RPATH)
        return [entry for text in written if text for entry in text.split(":")]

    @property
    def shares_search_paths(self) -> bool:
        """An RPATH also serves the libraries that this one loads; a RUNPATH does not."""
        return _DT_RUNPATH not in self._dynamic

    @cached_property
    def executable_stack(self) -> bool:
        flags = [segment.flags for segment in self._segments if segment.kind == _PT_GNU_STACK]
        if flags:
            return bool(flags[-1] & _PF_X)
        # With no marking, glibc takes the architecture's default, which is executable on x86.
        return bool(self._dynamic) and self.platform.arch in ("x86", "x86_64")

    @cached_property
    def exports(self) -> "Symbols":
        table = self._symbol_table
        visibility = table["other"] & 3
        chosen = (
            (table["section"] != _SHN_UNDEF)
            & (table["info"] >> 4 != _STB_LOCAL)
            & ((visibility == _STV_DEFAULT) | (visibility == _STV_PROTECTED))
            & (self._symbol_versions & _VERSYM_HIDDEN == 0)
        )
        if len(table):
            chosen[: self._hashed_symbols.start] = False  # the loader looks names up only by hash
        return self._symbols(chosen)

    @cached_property
    def version_needs(self) -> list[VersionNeed]:
        if _DT_VERNEED not in self._dynamic:
            return []
        table = self._memory.at(self._value(_DT_VERNEED), "the table of needed versions")
        needs: list[VersionNeed] = []
        offset = 0
        for _ in range(MAX_ENTRIES):
            count, library, first, following = table.unpack(f"{self._order}2xHIII", offset)
            if len(needs) + count > MAX_ENTRIES:
                break
            entry = offset + first
            for _ in range(count):
                number, version, step = table.unpack(f"{self._order}6xHII", entry)
                needs.append(VersionNeed(self._strings.text(library), self._strings.text(version), number))
                entry += step
            if not following:
                return needs
            offset += following
        raise BinaryError(f"{table.label} has more than {MAX_ENTRIES} entries")

    def symbols_needing(self, need: VersionNeed) -> "Symbols":
        return self._symbols(self._symbol_versions & (_VERSYM_HIDDEN - 1) == need.number)

    def sections(self, *names: str) -> list[Region]:
        """The named sections; with no section headers, the read-only segments that would hold them."""
        if not self._section_count:
            return [
                self.content.part(segment.offset, segment.size)
                for segment in self._segments
                if segment.kind == _PT_LOAD and segment.size and not segment.flags & _PF_W
            ]
        size = self._section_step * self._section_count
        table = self.content.part(self._sections_at, size, "the section header table")
        rows = list(table.records(self._order + ("I20xQQ24x" if self._wide else "I12xII16x")))
        if self._section_names_index >= len(rows):
            raise BinaryError("the section names are in a section that does not exist")
        _, strings_at, strings_size = rows[self._section_names_index]
        strings = self.content.part(strings_at, strings_size, "the section name table")
        return [
            self.content.part(offset, size, f"section {strings.text(name)}")
            for name, offset, size in rows
            if strings.text(name) in names
        ]

    @cached_property
    def _dynamic(self) -> dict[int, list[int]]:
        values = defaultdict(list)
        for segment in self._segments:
            if segment.kind == _PT_DYNAMIC and segment.size:
                table = self._memory.at(segment.address, "the dynamic section")
                for tag, value in table.records(f"{self._order}2{self._word}"):
                    if not tag:
                        break
                    values[tag].append(value)
                break
        return dict(values)

    def _value(self, tag: int) -> int:
        return self._dynamic.get(tag, [0])[-1]

    def _texts(self, tag: int) -> list[str]:
        return [self._strings.text(offset) for offset in self._dynamic.get(tag, [])]

    @cached_property
    def _strings(self) -> Region:
        if _DT_STRTAB not in self._dynamic:
            return self.content.part(0, 0, "the missing string table")
        return self._memory.at(self._value(_DT_STRTAB), "the string table", self._value(_DT_STRSZ))

    def _symbols(self, chosen: "NDArray[Any]") -> "Symbols":
        from tfconform.binaries.symbols import Symbols

        table = self._symbol_table
        return Symbols(self._strings, table["name"][chosen], table["address"][chosen])

    @cached_property
    def _symbol_table(self) -> "NDArray[Any]":
        name = [("name", f"{self._order}u4")]
        details = [("info", "u1"), ("other", "u1"), ("section", f"{self._order}u2")]
        place = [("address", self._order + self._word), ("size", self._order + self._word)]
        layout = name + (details + place if self._wide else place + details)
        if _DT_SYMTAB not in self._dynamic:
            return self.content.array(layout, 0)
        table = self._memory.at(self._value(_DT_SYMTAB), "the symbol table")
        return table.array(layout, self._hashed_symbols.stop)

    @cached_property
    def _symbol_versions(self) -> "NDArray[Any]":
        import numpy as np

        if _DT_VERSYM not in self._dynamic:
            return np.zeros(len(self._symbol_table), np.uint16)
        table = self._memory.at(self._value(_DT_VERSYM), "the symbol version table")
        return table.array(f"{self._order}u2", len(self._symbol_table))

    @cached_property
    def _hashed_symbols(self) -> range:
        """These end the symbol table, whose length no header gives."""
        if _DT_GNU_HASH not in self._dynamic:
            table = self._memory.at(self._value(_DT_HASH), "the symbol hash table")
            return range(table.unpack(f"{self._order}4xI")[0])
        table = self._memory.at(self._value(_DT_GNU_HASH), "the symbol hash table")
        bucket_count, first_hashed, filter_words = table.unpack(f"{self._order}3I")
        buckets = table.part(16 + filter_words * (8 if self._wide else 4))
        last_chain = int(buckets.array(f"{self._order}u4", bucket_count).max(initial=0))
        if last_chain < first_hashed:
            return range(first_hashed, first_hashed)
        chain = buckets.part(4 * (bucket_count + last_chain - first_hashed), label="a hash chain")
        for length, (entry,) in enumerate(chain.records(f"{self._order}I"), start=1):
            if entry & 1:
                return range(first_hashed, last_chain + length)
        raise BinaryError("the last hash chain has no end")
