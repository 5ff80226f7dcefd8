"""Recognise the machine code of a function that only returns the address of a constant."""

import re
import struct

from tfconform.binaries.region import AddressSpace

_LONGEST_FUNCTION_BYTES = 32

_X86_FUNCTION = re.compile(
    rb"(?:\xf3\x0f\x1e\xfa)?"  # endbr64
    rb"(?:\x55\x48\x89\xe5)?"  # push rbp; mov rbp, rsp
    rb"(?:\x48\x8d\x05(?P<constant>....)\x5d?\xc3"  # lea rax, [rip + x]; pop rbp; ret
    rb"|\x5d?\xe9(?P<jump>....))",  # pop rbp; jmp x
    re.DOTALL,
)
_ARM_NO_EFFECT = {
    0xD503201F,  # nop
    0xD503245F,  # bti c
    0xD503233F,  # paciasp
    0xD50323BF,  # autiasp
    0xA9BF7BFD,  # stp x29, x30, [sp, #-16]!
    0x910003FD,  # mov x29, sp
    0xA8C17BFD,  # ldp x29, x30, [sp], #16
}
_ARM_RET = 0xD65F03C0


def returned_address(memory: AddressSpace, arch: str, function: int, jumps: int = 1) -> int | None:
    """None if the function does anything else. It may start with a jump, as under incremental linking."""
    region = memory.at(function, "a function")
    (code,) = region.unpack(f"{min(region.size, _LONGEST_FUNCTION_BYTES)}s")
    decode = {"x86_64": _decode_x86, "arm64": _decode_arm}.get(arch)
    result, jump = decode(code, function) if decode else (None, None)
    return returned_address(memory, arch, jump, jumps - 1) if jump and jumps else result


def _decode_x86(code: bytes, address: int) -> tuple[int | None, int | None]:
    match = _X86_FUNCTION.match(code)
    if not match or not match.lastgroup:
        return None, None
    operand = match.lastgroup
    target = address + match.end(operand) + int.from_bytes(match[operand], "little", signed=True)
    return (None, target) if operand == "jump" else (target, None)


def _decode_arm(code: bytes, address: int) -> tuple[int | None, int | None]:
    x0 = None
    for index, word in enumerate(struct.unpack_from(f"<{len(code) // 4}I", code)):
        here = address + 4 * index
        offset = _signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)
        if word == _ARM_RET:
            return x0, None
        if word & 0xFC000000 == 0x14000000:  # b
            return None, here + 4 * _signed(word & 0x3FFFFFF, 26)
        if word & 0x9F00001F == 0x10000000:  # adr x0
            x0 = here + offset
        elif word & 0x9F00001F == 0x90000000:  # adrp x0
            x0 = (here & ~0xFFF) + (offset << 12)
        elif word & 0xFFC003FF == 0x91000000 and x0 is not None:  # add x0, x0, #n
            x0 += word >> 10 & 0xFFF
        elif word not in _ARM_NO_EFFECT:
            break
    return None, None


def _signed(value: int, bits: int) -> int:
    return value - (1 << bits) if value >> (bits - 1) else value
