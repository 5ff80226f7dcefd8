"""Encoders, decoders and parsers."""

import base64
import csv
import gzip
import io
import struct
import wave
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array, DType, protos
from tfconform.binding.attributes import tensor_proto
from tfconform_checks.ops.cases import Case, Cases, Draw, case
from tfconform_checks.ops.dtypes import widen
from tfconform_checks.ops.entries import Table
from tfconform_checks.ops.table._patterns import flags, with_attrs
from tfconform_checks.ops.table.strings import TEXT, each

table = Table(open_shapes="Decode.*|ParseTensor")

table.add(
    "EncodeBase64",
    lambda _: [case(TEXT, **attrs) for attrs in flags("pad")],
    each(lambda data, pad=False: base64.urlsafe_b64encode(data).rstrip(b"" if pad else b"=")),
)
table.add(
    "DecodeBase64", lambda _: [case(each(base64.urlsafe_b64encode)(TEXT))], each(base64.urlsafe_b64decode)
)

_COMPRESSORS: dict[str, Any] = {"ZLIB": zlib, "GZIP": gzip}
table.add(
    "DecodeCompressed",
    lambda _: [
        case(each(module.compress)(TEXT[1]), compression_type=name) for name, module in _COMPRESSORS.items()
    ],
    each(lambda data, compression_type: _COMPRESSORS[compression_type].decompress(data)),
)


def _raw_rows(d: Draw, *more: Any) -> Iterator[Case]:
    values = d(2, 3)
    yield case(tuple(row.tobytes() for row in values), *more, out_type=d.dtype)
    if d.dtype.numpy.kind in "iuf":
        yield case(
            tuple(row.tobytes() for row in values.byteswap()), *more, out_type=d.dtype, little_endian=False
        )


@table.reference("DecodeRaw", _raw_rows, raw=True)
def _decode_raw(rows: Any, out_type: DType, little_endian: bool = True) -> Any:
    decoded = np.array([np.frombuffer(row, out_type.numpy) for row in rows])
    return widen(decoded if little_endian else decoded.byteswap())


table.add(
    "DecodePaddedRaw",
    lambda d: [each for count in (2, 4) for each in _raw_rows(d, count * d.dtype.numpy.itemsize)],
    lambda rows, size, **attrs: _decode_raw([row.ljust(size, b"\0")[:size] for row in rows], **attrs),
    raw=True,
)


def _records(_: Draw) -> Iterator[Case]:
    defaults = [(7,), (0.0,), ("",)]
    yield case(('1,2.5,"a,b"', ",-4e2,c"), defaults)
    yield case(('1;NA;"a', "NA;3;c"), defaults, field_delim=";", use_quote_delim=False, na_value="NA")
    yield case(("x,1,2.5,y,z",), defaults, select_cols=[1, 2, 4])


@table.reference("DecodeCSV", _records)
def _decode_csv(
    lines: Array,
    defaults: list[Array],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Any = range(3),
) -> list[Array]:
    quoting: Any = csv.QUOTE_MINIMAL if use_quote_delim else csv.QUOTE_NONE
    rows = list(csv.reader(map(bytes.decode, lines), delimiter=field_delim, quoting=quoting))
    return [
        np.array(
            [default[0] if row[at] in ("", na_value) else row[at].encode() for row in rows], object
        ).astype(default.dtype)
        for at, default in zip(select_cols, defaults, strict=True)
    ]


def _parsed(data: Array, out_type: DType) -> Any:
    message = protos.TensorProto.FromString(data.item())
    shape = [dim.size for dim in message.tensor_shape.dim]
    if out_type is DType.string:
        return np.array(list(message.string_val), object).reshape(shape)
    return widen(np.frombuffer(message.tensor_content, out_type.numpy).reshape(shape))


table.add(
    "ParseTensor",
    lambda d: [case(tensor_proto(d(2, 3)).SerializeToString(), out_type=d.dtype)],
    _parsed,
    raw=True,
)
table.add(
    "SerializeTensor",
    lambda d: [case(d(2, 3))],
    properties=lambda outputs, x: [("the parsed result", _parsed(outputs[0], DType.of(x.dtype)), widen(x))],
    raw=True,
)

_RATE, _FULL_SCALE = 8000, 32768


def _wav(samples: Array) -> bytes:
    data = io.BytesIO()
    with wave.open(data, "wb") as sound:
        sound.setparams((samples.shape[1], 2, _RATE, 0, "NONE", ""))
        sound.writeframes(samples.astype("<i2").tobytes())
    return data.getvalue()


@table.reference(
    "DecodeWav",
    with_attrs(
        lambda d: [case(_wav(d.indices(2 * _FULL_SCALE, 5, 2) - _FULL_SCALE))],
        {},
        {"desired_samples": 3, "desired_channels": 1},
    ),
)
def _decode_wav(data: Array, desired_samples: Any = None, desired_channels: Any = None) -> tuple[Any, int]:
    with wave.open(io.BytesIO(data.item())) as sound:
        samples = np.frombuffer(sound.readframes(sound.getnframes()), "<i2").reshape(-1, sound.getnchannels())
        return samples[:desired_samples, :desired_channels] / _FULL_SCALE, sound.getframerate()


table.add(
    "EncodeWav",
    lambda d: [case(d.other(DType.float32).eighths(5, 2), _RATE)],
    lambda sound, _: _wav(sound * _FULL_SCALE),
)

_PIXELS = (np.arange(36).reshape(3, 4, 3) * 7).astype(np.uint8)


def _png() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = (
        struct.pack(">IIBBBBB", 4, 3, 8, 2, 0, 0, 0),
        b"".join(b"\0" + row.tobytes() for row in _PIXELS),
    )
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def _bmp() -> bytes:
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + _PIXELS.size, 54, 40, 4, 3, 1, 24)
    return header + _PIXELS[::-1, :, ::-1].tobytes()


def _grey_jpeg() -> bytes:
    """8 by 8 pixels whose every coefficient is zero: each Huffman table has one code, for symbol 0."""

    def segment(marker: int, data: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data

    return b"".join(
        [
            b"\xff\xd8",
            segment(0xDB, b"\0" + b"\1" * 64),
            segment(0xC0, struct.pack(">BHHB3B", 8, 8, 8, 1, 1, 0x11, 0)),
            *(segment(0xC4, bytes([kind, 1]) + bytes(16)) for kind in (0x00, 0x10)),
            segment(0xDA, bytes([1, 1, 0, 0, 63, 0])),
            b"\x3f\xff\xd9",
        ]
    )


def _pictures(*files: Callable[[], bytes]) -> Cases:
    return with_attrs(
        lambda d: [case(file()) for file in files if d.dtype in (DType.uint8, DType.string)],
        {},
        {"channels": 4},
    )


@table.reference("DecodeImage", _pictures(_png, _bmp))
@table.reference("DecodeBmp", _pictures(_bmp))
@table.reference("DecodePng", _pictures(_png))
def _pixels(_: Array, channels: int = 3) -> Array:
    return np.pad(_PIXELS, ((0, 0), (0, 0), (0, channels - 3)), constant_values=255)


table.add(
    "DecodeJpeg",
    with_attrs(lambda _: [case(_grey_jpeg())], {}, {"channels": 3}, {"ratio": 2}),
    lambda _, channels=1, ratio=1: np.full((8 // ratio, 8 // ratio, channels), 128),
)
table.add(
    "DecodeAndCropJpeg",
    with_attrs(lambda _: [case(_grey_jpeg(), (1, 2, 3, 4))], {}, {"channels": 3}),
    lambda _, crop, channels=1: np.full((*crop[2:], channels), 128),
)
table.add(
    "ExtractJpegShape", lambda d: [case(_grey_jpeg(), output_type=d.dtype)], lambda _: np.array([8, 8, 1])
)
table.add("EncodePng", lambda d: [case(d.of(_PIXELS))])
table.add("EncodeJpeg", lambda _: [case(_PIXELS)])
table.add("EncodeJpegVariableQuality", lambda _: [case(_PIXELS, 80)])
