"""Small ELF, PE and Mach-O libraries, written with no compiler. They can be read, but not loaded.

Every export is the same function, which returns the text `returns`.
"""

import struct

BASE = 0x10000  # where the content is loaded, so that addresses and offsets differ


class _Image(bytearray):
    def add(self, data):
        """Returns the offset."""
        self.extend(bytes(-len(self) % 8))
        offset = len(self)
        self.extend(data)
        return offset

    def text(self, text):
        offset = len(self)
        self.extend(text.encode() + b"\0")
        return offset

    def function(self, arch, returns):
        """The text follows the code."""
        code = struct.pack("<2I", 0x10000040, 0xD65F03C0) if arch == "arm64" else b"\x48\x8d\x05\1\0\0\0\xc3"
        return self.add(code + returns.encode() + b"\0")


def elf(
    exports=(),
    *,
    arch="x86_64",
    soname="",
    needed=(),
    runpath="",
    rpath="",
    imports=(),
    stack="RW",
    sections=None,
    returns="",
):
    """`imports` has (symbol, version, library). With no `sections` there are no section headers."""
    machine, order, word = {"x86_64": (62, "<", "Q"), "arm64": (183, "<", "Q"), "s390x": (22, ">", "Q")}.get(
        arch, (3, "<", "I")
    )
    is_wide = word == "Q"
    image, strings = _Image(512), _Image(1)
    function = BASE + image.function(arch, returns)

    def pack(layout, *values):
        return struct.pack(order + layout.replace("W", word), *values)

    def symbol(name, section, address):
        if is_wide:
            return pack("IBBHWW", strings.text(name), 0x12, 0, section, address, 0)
        return pack("IWWBBH", strings.text(name), address, 0, 0x12, 0, section)

    symbols = [bytes(24 if is_wide else 16)]
    symbols += [symbol(name, 0, 0) for name, _, _ in imports] + [
        symbol(name, 1, function) for name in exports
    ]
    versions = [0, *range(2, 2 + len(imports)), *[1] * len(exports)]
    needs = b"".join(
        pack("HHIII", 1, 1, strings.text(library), 16, 32 * (index + 1 < len(imports)))
        + pack("IHHII", 0, 0, index + 2, strings.text(version), 0)
        for index, (_, version, library) in enumerate(imports)
    )
    named = [*((1, each) for each in needed), (14, soname), (29, runpath), (15, rpath)]
    dynamic = [(tag, strings.text(text)) for tag, text in named if text]
    section_names = [strings.text(name) for name in sections or ()]
    strings_at = image.add(strings)
    dynamic += [
        (5, BASE + strings_at),
        (10, len(strings)),
        (6, BASE + image.add(b"".join(symbols))),
        (4, BASE + image.add(pack("II", 0, len(symbols)))),
        (0x6FFFFFF0, BASE + image.add(pack(f"{len(versions)}H", *versions))),
        *([(0x6FFFFFFE, BASE + image.add(needs))] if needs else []),
        (0, 0),
    ]
    dynamic_at = image.add(b"".join(pack("WW", *entry) for entry in dynamic))
    contents = (sections or {}).values()
    rows = [(name, image.add(data), len(data)) for name, data in zip(section_names, contents, strict=True)]
    rows = [(0, strings_at, len(strings)), *rows] if sections else []
    sections_at = image.add(
        b"".join(pack("IIWWWWIIWW", name, 1, 0, 0, *at, 0, 0, 0, 0) for name, *at in rows)
    )

    def segment(kind, flags, offset, size):
        place = (offset, BASE + offset, 0, size, size)
        return pack("II5WW", kind, flags, *place, 8) if is_wide else pack("I5WIW", kind, *place, flags, 8)

    segments = [segment(1, 5, 0, len(image)), segment(2, 4, dynamic_at, 8 * len(dynamic))]
    segments += [segment(0x6474E551, {"RW": 6, "RWE": 7}[stack], 0, 0)] if stack else []
    head = b"\x7fELF" + bytes([1 + is_wide, 1 + (order == ">"), 1]).ljust(12, b"\0")
    head += pack("HHIWWWI", 3, machine, 1, 0, 64, sections_at, 0)
    head += pack("6H", 64, len(segments[0]), len(segments), 64 if is_wide else 40, len(rows), 0)
    head = head.ljust(64, b"\0") + b"".join(segments)
    return head + bytes(image[len(head) :])


def pe(exports=(), *, arch="x86_64", soname="made.dll", needed=(), returns=""):
    image = _Image()
    function = BASE + image.function(arch, returns)
    names = [BASE + image.text(name) for name in exports]
    tables = (
        struct.pack("<I", function),
        struct.pack(f"<{len(names)}I", *names),
        bytes(2 * len(names)),
    )
    places = [BASE + image.add(table) for table in tables]
    exports_at = image.add(struct.pack("<12x7I", BASE + image.text(soname), 1, 1, len(names), *places))
    imported = [struct.pack("<12xI4x", BASE + image.text(name)) for name in needed]
    imports_at = image.add(b"".join(imported) + bytes(20))
    head = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 64)
    head += struct.pack("<4sHH12xHH", b"PE", 0xAA64 if arch == "arm64" else 0x8664, 1, 128, 0x2022)
    head += struct.pack("<H106xI4I", 0x20B, 2, BASE + exports_at, 40, BASE + imports_at, 20)
    head += struct.pack("<8s4I16x", b".text", len(image), BASE, len(image), 512)
    return head.ljust(512, b"\0") + bytes(image)


def macho(exports=(), *, arch="arm64", soname="", needed=(), rpaths=(), minimum=(12, 0), returns=""):
    image, strings = _Image(2048), _Image(1)
    function = BASE + image.function(arch, returns)
    table = b"".join(
        struct.pack("<IBBHQ", strings.text(f"_{name}"), 0x0F, 1, 0, function) for name in exports
    )
    table_at, strings_at = image.add(table), image.add(strings)

    def command(kind, body):
        body += bytes(-len(body) % 8)
        return struct.pack("<II", kind, 8 + len(body)) + body

    def library(kind, name):
        return command(kind, struct.pack("<I12x", 24) + name.encode() + b"\0")

    commands = [
        command(0x19, struct.pack("<16s4Q16x", b"__TEXT", BASE, len(image), 0, len(image))),
        command(0x2, struct.pack("<4I", table_at, len(exports), strings_at, len(strings))),
        command(0x32, struct.pack("<4I", 1, minimum[0] << 16 | minimum[1] << 8, 0, 0)),
        *([library(0xD, soname)] if soname else []),
        *(library(0xC, name) for name in needed),
        *(command(0x8000001C, struct.pack("<I", 12) + path.encode() + b"\0") for path in rpaths),
    ]
    body = b"".join(commands)
    head = struct.pack("<8I", 0xFEEDFACF, _cpu_type(arch), 0, 6, len(commands), len(body), 0, 0) + body
    return head + bytes(image[len(head) :])


def universal(**parts):
    """`parts` has a Mach-O file for each architecture."""
    image = _Image(64)
    rows = [
        struct.pack(">5I", _cpu_type(arch), 0, image.add(part), len(part), 3) for arch, part in parts.items()
    ]
    head = struct.pack(">II", 0xCAFEBABE, len(rows)) + b"".join(rows)
    return head + bytes(image[len(head) :])


def fatbin(*images):
    """`images` are named as in `sm_80` and `compute_90`."""
    body = b""
    for image in images:
        kind, _, number = image.partition("_")
        body += struct.pack("<HHIQ12xI32x8x", 1 if kind == "compute" else 2, 0x101, 64, 8, int(number))
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def _cpu_type(arch):
    return 0x0100000C if arch == "arm64" else 0x01000007
