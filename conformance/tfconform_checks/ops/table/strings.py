"""Text."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tfconform.binding import Array
from tfconform.binding.tensor import as_array
from tfconform_checks.ops.cases import Attrs, Case, Cases, Draw, case, int64
from tfconform_checks.ops.entries import Reference, Table

table = Table(open_shapes="StringSplit.*|StringNGrams|UnicodeDecode.*|Fingerprint")
TEXT = as_array(
    (("  Tensor Flow\t", "", "a,b,,c"), ("GrÜße, é 世界 😀", "abab", "longer than the inline storage"))
)
_LINES = TEXT.ravel()


def each(function: Callable[..., Any]) -> Reference:
    """Elementwise, from a function of Python values."""

    def apply(*inputs: Array, **attrs: Any) -> Array:
        results = [function(*items, **attrs) for items in np.broadcast(*inputs)]
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        return np.array(results, object if isinstance(results[0], bytes) else None).reshape(shape)

    return apply


def _text(*inputs: Any, attrs: tuple[dict[str, Any], ...] = ({},)) -> Cases:
    return lambda _: [case(TEXT, *inputs, **choice) for choice in attrs]


_UNITS: tuple[Attrs, ...] = ({}, {"unit": "UTF8_CHAR"})
_ENCODINGS: tuple[Attrs, ...] = ({}, {"encoding": "utf-8"})
table.add("StringStrip", _text(), each(bytes.strip))
table.add("StringLength", _text(attrs=_UNITS), each(lambda s, unit="": len(s.decode() if unit else s)))
table.add(
    "StringLower",
    _text(attrs=_ENCODINGS),
    each(lambda s, encoding="": s.decode().lower().encode() if encoding else s.lower()),
)
table.add(
    "StringUpper",
    _text(attrs=_ENCODINGS),
    each(lambda s, encoding="": s.decode().upper().encode() if encoding else s.upper()),
)
table.add(
    "Substr",
    lambda d: [case(TEXT[1], d.of(at), d.of(3), **attrs) for at in (0, 2, -4) for attrs in _UNITS],
    each(lambda s, at, count, unit="": s.decode()[at:][:count].encode() if unit else s[at:][:count]),
)
table.add(
    "StringJoin",
    lambda _: [case([TEXT, "-", TEXT[::-1]], **attrs) for attrs in ({}, {"separator": ", "})],
    lambda parts, separator="": each(lambda *items: separator.encode().join(items))(*parts),
)


@table.reference(
    "ReduceJoin",
    lambda _: [case(TEXT, 0), case(TEXT, (-1,), separator="/"), case(TEXT, 1, keep_dims=True)],
)
def _reduce_join(x: Array, axis: Array, keep_dims: bool = False, separator: str = "") -> Array:
    joined = np.array([separator.encode().join(row) for row in np.moveaxis(x, axis.item(), -1)], object)
    return np.expand_dims(joined, axis.item()) if keep_dims else joined


table.add(
    "UnsortedSegmentJoin",
    lambda d: [
        case(_LINES, d.of((0, 0, 2, 2, 3, 0)), 4, separator="+"),
        case(("", "a"), d.of((0, 0)), 1, separator="+").at("empty first string"),
    ],
    lambda x, ids, count, separator: np.array(
        [separator.encode().join(x[ids == n]) for n in range(count)], object
    ),
)

_PATTERN, _REWRITE = "a.?b|[A-Z]", "<>"
_ONCE: tuple[Attrs, ...] = ({}, {"replace_global": False})


def _matches(text: bytes, pattern: Any) -> bool:
    return bool(re.fullmatch(as_array(pattern).item(), text))


def _replace(text: bytes, pattern: Any, rewrite: Any, replace_global: bool = True) -> bytes:
    return re.sub(as_array(pattern).item(), as_array(rewrite).item(), text, count=int(not replace_global))


table.add("RegexFullMatch", _text("a.*[bc]"), each(_matches))
table.add("StaticRegexFullMatch", _text(attrs=({"pattern": "a.*[bc]"},)), each(_matches))
table.add("RegexReplace", _text(_PATTERN, _REWRITE, attrs=_ONCE), each(_replace))
table.add(
    "StaticRegexReplace",
    _text(attrs=tuple({"pattern": _PATTERN, "rewrite": _REWRITE, **once} for once in _ONCE)),
    each(_replace),
)


def _as_sparse(rows: list[list[bytes]]) -> tuple[Array, Array, Array]:
    places = [(row, column) for row, words in enumerate(rows) for column in range(len(words))]
    words = np.array([word for row in rows for word in row], object)
    return int64(places), words, int64((len(rows), max(map(len, rows))))


@table.reference("StringSplit", lambda _: [case(_LINES, ", "), case(TEXT[1], ", ", skip_empty=False)])
def _split_at_any(lines: Array, delimiters: Array, skip_empty: bool = True) -> Any:
    rows = [re.split(b"[%s]" % delimiters.item(), line) for line in lines]
    return _as_sparse([[word for word in row if word or not skip_empty] for row in rows])


table.add(
    "StringSplitV2",
    lambda _: [case(_LINES, ""), case(_LINES, ","), case(_LINES, ",", maxsplit=1)],
    lambda lines, separator, maxsplit=-1: _as_sparse(
        [line.split(separator.item() or None, maxsplit) for line in lines]
    ),
)
table.add(
    "StringNGrams",
    lambda d: [
        case(
            _LINES,
            d.of((0, 4, 6)),
            separator=" ",
            ngram_widths=[2],
            left_pad="",
            right_pad="",
            pad_width=0,
            preserve_short_sequences=False,
        )
    ],
    lambda words, *_, **__: (
        np.array([b" ".join(words[at : at + 2]) for at in (0, 1, 2, 4)], object),
        int64((0, 3, 4)),
    ),
)


def _numbers_as_text(d: Draw) -> Iterator[Case]:
    choices: list[Attrs] = [{}, {"width": 6, "fill": "0"}] if d.is_integer else []
    if d.is_float:
        choices = [{"precision": 3, **more} for more in ({}, {"scientific": True}, {"shortest": True})]
        choices.append({"precision": 2, "width": 7, "fill": "0"})
    return (case(d(5), **attrs) for attrs in choices)


@table.reference("AsString", _numbers_as_text)
@each
def _as_string(number: Any, width: Any = "", fill: str = "", precision: int = -1, **style: bool) -> bytes:
    kind = "e" if "scientific" in style else "g" if "shortest" in style else "f"
    return format(number, f"{fill}{width}{'d' if precision < 0 else f'.{precision}{kind}'}").encode()


def _texts_of_numbers(d: Draw) -> Iterator[Case]:
    texts = (
        "0",
        " 17",
        "2147483647",
        *(["-45"] * d.is_signed),
        *(["0.1", "-2.5e-3", "inf", "nan"] * d.is_float),
    )
    yield case(texts, out_type=d.dtype)
    yield case(("1", "one"), out_type=d.dtype).refused("not a number")


table.add("StringToNumber", _texts_of_numbers, each(float))
table.add(
    "StringFormat",
    lambda _: [case([7, (1, 2, 3)], template="{} and {}", placeholder="{}", summarize=1)],
    lambda *_, **__: b"7 and [1 ... 3]",
)

_DAMAGED = as_array((b"a\xffb\x01", b"\xe4\xb8\x96"))
_REPAIRS: tuple[Attrs, ...] = (
    {},
    {"errors": "ignore"},
    {"replacement_char": 63},
    {"replace_control_characters": True},
)


def _decoded(
    data: bytes, input_encoding: str, errors: str = "replace", **attrs: Any
) -> list[tuple[str, int]]:
    """Each character, with its offset in the bytes."""
    characters, offset = [], 0
    for character in data.decode(input_encoding, "surrogateescape"):
        is_bad = "\udc80" <= character <= "\udcff" or (
            character < " " and "replace_control_characters" in attrs
        )
        if not (is_bad and errors == "ignore"):
            characters.append((chr(attrs.get("replacement_char", 0xFFFD)) if is_bad else character, offset))
        offset += len(character.encode(input_encoding, "surrogateescape"))
    return characters


def _decodings(d: Draw) -> Iterator[Case]:
    yield case(_LINES, input_encoding="UTF-8", Tsplits=d.dtype)
    yield from (case(_DAMAGED, input_encoding="UTF-8", Tsplits=d.dtype, **attrs) for attrs in _REPAIRS)


@table.reference("UnicodeDecodeWithOffsets", _decodings)
def _code_points(lines: Array, **attrs: Any) -> tuple[Array, Array, Array]:
    rows = [_decoded(line, **attrs) for line in lines]
    points, offsets = int64([(ord(character), offset) for row in rows for character, offset in row]).T
    return np.cumsum([0, *map(len, rows)]), points, offsets


def _transcodings(_: Draw) -> Iterator[Case]:
    yield case(TEXT, input_encoding="UTF-8", output_encoding="UTF-16-BE")
    yield from (
        case(_DAMAGED, input_encoding="UTF-8", output_encoding="UTF-32-BE", **attrs) for attrs in _REPAIRS
    )


@table.reference("UnicodeTranscode", _transcodings)
@each
def _transcode(data: bytes, output_encoding: str, **attrs: Any) -> bytes:
    return "".join(character for character, _ in _decoded(data, **attrs)).encode(output_encoding)


def _encodings(d: Draw) -> Iterator[Case]:
    splits = d.of((0, 1, 1, 4))
    yield from (
        case((71, 0xFC, 0x4E16, 0x1F600), splits, output_encoding=name) for name in ("UTF-8", "UTF-16-BE")
    )
    invalid = (71, 72, sys.maxunicode + 1, 73)
    yield case(invalid, splits, output_encoding="UTF-8", replacement_char=63)
    yield case(invalid, splits, output_encoding="UTF-8", errors="strict").refused("no character")


@table.reference("UnicodeEncode", _encodings)
def _encode(points: Array, splits: Array, output_encoding: str, replacement_char: int = 0xFFFD) -> Array:
    rows = np.split(np.where(points > sys.maxunicode, replacement_char, points), splits[1:-1])
    return np.array(["".join(map(chr, row)).encode(output_encoding) for row in rows], object)


table.add("UnicodeDecode", _decodings, lambda lines, **attrs: _code_points(lines, **attrs)[:2])

# ICU's UScriptCode for Common, Cyrillic, Han and Latin.
_SCRIPTS = {"1": 0, "я": 8, "世": 17, "a": 25}
table.add(
    "UnicodeScript", lambda _: [case(tuple(map(ord, _SCRIPTS)))], each(lambda point: _SCRIPTS[chr(point)])
)
table.add("StringToHashBucket StringToHashBucketFast", _text(attrs=({"num_buckets": 7},)))
table.add("StringToHashBucketStrong", _text(attrs=({"num_buckets": 7, "key": [1, 2]},)))
table.add("Fingerprint", lambda d: [case(d(3, 2), "farmhash64")])
