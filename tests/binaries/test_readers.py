import re
import shutil
import struct
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.binaries import elf, fatbin, macho, pe, universal
from tfconform.binaries import BinaryError, candidate_paths, read_binary, sniff
from tfconform.binaries.code import returned_address
from tfconform.binaries.elf import Elf
from tfconform.binaries.fatbin import gpu_images
from tfconform.binaries.macho import MachO
from tfconform.binaries.pe import Pe
from tfconform.binaries.region import AddressSpace, Region

ITANIUM = "_ZN10tensorflow18TFE_HandleToDLPackEP16TFE_TensorHandleP10TSL_Status"
MSVC = "?TFE_HandleToDLPack@tensorflow@@YAPEAXPEAUTFE_TensorHandle@@PEAUTSL_Status@@@Z"
NOT_C_API = [
    "TFLiteThing",
    "_ZN10tensorflow17TF_TensorToTensorEPK9TF_Tensor",
    "_ZN10tensorflow11TFE_DLThing3RunEv",
]
IMPORTS = [("memcpy", "GLIBC_2.14", "libc.so.6"), ("expf", "GLIBC_2.27", "libm.so.6")]
SAMPLES = [
    (
        Elf,
        elf(["TF_Version"], soname="a.so", needed=["b.so"], runpath="$ORIGIN", imports=IMPORTS, returns="2"),
    ),
    (Elf, elf(["TF_Version"], arch="x86", sections={".nv_fatbin": fatbin("sm_80", "compute_90")})),
    (Pe, pe(["TF_Version", MSVC], needed=["b.dll"], returns="2")),
    (MachO, macho(["TF_Version"], soname="a", needed=["b"], rpaths=["c"], returns="2")),
    (MachO, universal(arm64=macho(["TF_Version"]), x86_64=macho(["TF_Version"], arch="x86_64"))),
]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        path.write_bytes(content)
        return read_binary(path)

    return read


def read_everything(reader, content):
    binary = reader(Region(bytes(content), 0, len(content)))
    binary.read_tables()
    binary.returned_string("TF_Version")
    if isinstance(binary, Elf):
        gpu_images(binary)
        for need in binary.version_needs:
            list(binary.symbols_needing(need))


@pytest.mark.parametrize(
    ("make", "platform", "dlpack"),
    [
        (elf, "linux-x86_64", ITANIUM),
        (elf, "linux-arm64", ITANIUM),
        (elf, "linux-s390x", ITANIUM),
        (elf, "linux-x86", ITANIUM),
        (pe, "windows-x86_64", MSVC),
        (pe, "windows-arm64", MSVC),
        (macho, "macos-arm64", ITANIUM),
        (macho, "macos-x86_64", ITANIUM),
    ],
)
def test_reads_each_format(read, make, platform, dlpack):
    arch = platform.partition("-")[2]
    exports = ["TF_Version", "TSL_Message", dlpack, *NOT_C_API]
    binary = read(make(exports, arch=arch, soname="own", needed=["one", "two"], returns="2.21.0"))
    assert (str(binary.platform), binary.is_library) == (platform, True)
    assert (binary.soname, binary.needed) == ("own", ["one", "two"])
    assert binary.c_api_symbols() == {
        "TF_Version": "TF_Version",
        "TSL_Message": "TSL_Message",
        "TFE_HandleToDLPack": dlpack,
    }
    assert binary.returned_string("TF_Version") == ("2.21.0" if arch in ("x86_64", "arm64") else None)
    assert binary.returned_string("TF_Versio") is None


def test_imports_are_not_exports_and_name_their_versions(read):
    binary = read(elf(["TF_A"], imports=[*IMPORTS, ("TF_B", "tensorflow", "libtensorflow.so")]))
    assert list(binary.exports) == ["TF_A"]
    needs = {need.version: list(binary.symbols_needing(need)) for need in binary.version_needs}
    assert needs == {"GLIBC_2.14": ["memcpy"], "GLIBC_2.27": ["expf"], "tensorflow": ["TF_B"]}


@pytest.mark.parametrize(
    ("stack", "arch", "executable"),
    [("RW", "x86_64", False), ("RWE", "arm64", True), ("", "x86_64", True), ("", "arm64", False)],
)
def test_executable_stack(read, stack, arch, executable):
    assert read(elf(stack=stack, arch=arch)).executable_stack is executable


def test_universal_file_has_each_architecture(read):
    binary = read(SAMPLES[-1][1])
    assert binary.architectures == ["arm64", "x86_64"]
    assert list(binary.exports) == ["TF_Version"]


def test_gpu_images_are_found_past_a_stray_magic_number(read):
    stray = fatbin()[:8] + b"\xff" * 8
    sections = {
        ".nv_fatbin": fatbin("sm_80") + bytes(8) + fatbin("sm_90"),
        ".rodata": stray + fatbin("compute_90"),
    }
    assert gpu_images(read(elf(sections=sections))) == [{"sm_80"}, {"sm_90"}, {"compute_90"}]
    assert gpu_images(read(elf(sections={".rodata": fatbin("sm_80")}))) == []


@pytest.mark.parametrize(
    ("arch", "code", "address"),
    [
        ("x86_64", bytes.fromhex("f30f1efa 554889e5 488d05f1ffffff 5dc3"), 0x1000),
        ("x86_64", bytes.fromhex("e903000000 cccccc 488d0501000000 c3"), 0x1010),
        ("x86_64", bytes.fromhex("e9fbffffff"), None),  # a jump to itself
        ("x86_64", bytes.fromhex("488d0501000000 488b00 c3"), None),
        ("arm64", struct.pack("<4I", 0xD503245F, 0xB0000000, 0x91004000, 0xD65F03C0), 0x2010),
        ("arm64", struct.pack("<3I", 0x14000001, 0x10FFFFE0, 0xD65F03C0), 0x1000),
        ("arm64", struct.pack("<3I", 0xB0000000, 0xF9400000, 0xD65F03C0), None),
    ],
)
def test_returned_address(arch, code, address):
    assert returned_address(AddressSpace([(0x1000, Region(code, 0, len(code)))]), arch, 0x1000) == address


@pytest.mark.parametrize(
    ("content", "needed", "paths"),
    [
        (elf(runpath="$ORIGIN/../x:${ORIGIN}:/usr/lib:rel:$ORIGINAL"), "b", ["p/x/b", "p/q/b", "/usr/lib/b"]),
        (elf(runpath="$ORIGIN/new", rpath="$ORIGIN/old"), "b", ["p/q/new/b"]),
        (elf(rpath="$ORIGIN/old"), "b", ["p/q/old/b"]),
        (elf(runpath="$ORIGIN"), "$ORIGIN/../b", ["p/b"]),
        (elf(), "b", []),
        (macho(rpaths=["@loader_path/..", "@executable_path"]), "@rpath/b", ["p/b"]),
        (macho(rpaths=["@loader_path"]), "@loader_path/r/b", ["p/q/r/b"]),
        (macho(rpaths=["@loader_path"]), "bazel-out/b", []),
        (pe(), "B.dll", ["p/q/B.dll"]),
    ],
    ids=range(9),
)
def test_candidate_paths(read, content, needed, paths):
    assert candidate_paths(read(content), "p/q", needed) == paths


@pytest.mark.parametrize("head", [b"", b"MZ is a word" * 9, b"\xca\xfe\xba\xbe\0\0\0\x34", b"!<arch>\n"])
def test_other_files_are_not_binaries(read, head):
    assert sniff(head) is None
    with pytest.raises(BinaryError):
        read(head)


@pytest.mark.parametrize(("reader", "content"), SAMPLES, ids=range(len(SAMPLES)))
def test_every_truncation_is_refused(reader, content):
    read_everything(reader, content)
    for length in range(0, len(content), 7):
        with pytest.raises(BinaryError):
            read_everything(reader, content[:length])


@pytest.mark.parametrize(("reader", "content"), SAMPLES, ids=range(len(SAMPLES)))
@settings(max_examples=150)
@given(data=st.data())
def test_damage_gives_only_binary_errors(reader, content, data):
    meaningful = [index for index in range(len(content)) if any(content[max(index - 7, 0) : index + 1])]
    patches = st.sampled_from([b"\0", b"\1", b"\x80", b"\xff" * 4, b"\xff" * 8, bytes(4)]) | st.binary(
        max_size=4
    )
    damaged = bytearray(content)
    for index, patch in data.draw(st.lists(st.tuples(st.sampled_from(meaningful), patches), max_size=4)):
        damaged[index : index + len(patch)] = patch
    with suppress(BinaryError):
        read_everything(reader, damaged)


@pytest.mark.rig
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs a C compiler for Linux")
@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_agrees_with_binutils_and_needs_no_section_headers(tmp_path, read, hash_style):
    source = """
        #include <math.h>
        const char* TF_Version(void) { return "2.21.0"; }
        __attribute__((weak)) float TF_Weak(float x) { return expf(x); }
        __attribute__((visibility("hidden"))) void TF_Hidden(void) {}
    """
    flags = f"-shared -fPIC -O2 -Wl,-soname,a.so.2,-rpath,$ORIGIN,-z,execstack,--hash-style={hash_style} -lm"
    library = tmp_path / "a.so"
    subprocess.run(["cc", "-x", "c", "-", "-o", library, *flags.split()], input=source, text=True, check=True)
    listing = subprocess.check_output(["readelf", "-W", "--dyn-syms", "-d", library], text=True)
    stripped = bytearray(library.read_bytes())
    stripped[40:48], stripped[58:64] = bytes(8), bytes(6)
    for binary in (read_binary(library), read(stripped)):
        assert sorted(binary.c_api_symbols()) == sorted(set(re.findall(r"\bTF_\w+", listing)))
        assert binary.needed == re.findall(r"Shared library: \[(.*)\]", listing)
        assert {need.version for need in binary.version_needs} == set(re.findall(r"@(GLIBC_[\d.]+)", listing))
        assert (binary.soname, binary.search_paths, binary.executable_stack) == ("a.so.2", ["$ORIGIN"], True)
        assert binary.returned_string("TF_Version") == "2.21.0"
