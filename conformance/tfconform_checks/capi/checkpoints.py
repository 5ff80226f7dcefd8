"""A writer of V2 checkpoints that owes nothing to the library, and so can also write damaged ones.

The index is a LevelDB table of one block, from each tensor's name to a BundleEntryProto.
"""

import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfconform.binding import Array, DType
from tfconform.binding.attributes import shape_proto
from tfconform_checks.capi import messages

_TABLE_MAGIC = 0xDB4775248B80FB57
_CRC32C_POLYNOMIAL = 0x82F63B78
_CRC_MASK = 0xA282EAD8


def write_checkpoint(
    prefix: Path, tensors: Mapping[str, Array], raw_entries: Mapping[str, bytes] = {}
) -> str:
    """`raw_entries` go into the index as they are. Returns the prefix as the library takes it."""
    data, entries = (
        b"",
        {"": messages.BundleHeader(num_shards=1, version={"producer": 1}).SerializeToString()},
    )
    for name, array in tensors.items():
        content = array.tobytes()
        place = {"offset": len(data), "size": len(content), "crc32c": _checksum(content)}
        entries[name] = entry(DType.of(array.dtype), array.shape, **place)
        data += content
    prefix.parent.mkdir(parents=True, exist_ok=True)
    data_file(prefix).write_bytes(data)
    Path(f"{prefix}.index").write_bytes(_table({**entries, **raw_entries}))
    return str(prefix)


def data_file(prefix: Path | str) -> Path:
    return Path(f"{prefix}.data-00000-of-00001")


def entry(dtype: DType, shape: tuple[int, ...], **fields: Any) -> bytes:
    return bytes(messages.BundleEntry(dtype=dtype, shape=shape_proto(shape), **fields).SerializeToString())


def _table(entries: Mapping[str, bytes]) -> bytes:
    content = bytearray()

    def add_block(rows: Mapping[str, bytes]) -> bytes:
        block = b"".join(
            _varints(0, len(key.encode()), len(value)) + key.encode() + value
            for key, value in sorted(rows.items())
        )
        block += struct.pack("<II", 0, 1)  # one restart point, at the start
        position = _varints(len(content), len(block))
        block += b"\0"  # not compressed
        content.extend(block + struct.pack("<I", _checksum(block)))
        return position

    data_block = add_block(entries)
    footer = add_block({}) + add_block({max(entries): data_block})
    return bytes(content) + struct.pack("<40sQ", footer, _TABLE_MAGIC)


def _varints(*numbers: int) -> bytes:
    encoded = bytearray()
    for number in numbers:
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def _checksum(content: bytes) -> int:
    """CRC-32C, rotated and offset as LevelDB stores it."""
    crc = 0xFFFFFFFF
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ _CRC32C_POLYNOMIAL * (crc & 1)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + _CRC_MASK) & 0xFFFFFFFF
