"""Code points: their classes, their plain forms, and the way to and from UTF-8."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.compiled import Array, inline, kernel, strings_from, utf8_buffers
from nfetc_core.errors import NfetcError

Texts: TypeAlias = Iterable[str | None] | pa.Array | pa.ChunkedArray

SPACE, NEWLINE, INVISIBLE, MARK, SYMBOL, DIGIT, LETTER = range(7)
DASH = 0x2013

_CLASS_BY_CATEGORY = {"L": LETTER, "N": DIGIT, "M": MARK, "Z": SPACE, "Cf": INVISIBLE, "Cc": INVISIBLE}
_PLAIN_FORMS = {'"': "“”„‟«»″", "'": "‘’‚‛`´′ʼ", "-": "‐‑−", chr(DASH): "‒—―"}
_ASSIGNED = 0x20000  # Above this there are only ideographs, tags and private use.


@cache
def character_tables() -> tuple[Array, Array]:
    """For each code point, its class and the plain form that the model sees: no accent, no curl, no width."""
    categories = [unicodedata.category(chr(code)) for code in range(_ASSIGNED)]
    by_category = {c: _CLASS_BY_CATEGORY.get(c, _CLASS_BY_CATEGORY.get(c[0], SYMBOL)) for c in set(categories)}
    classes = np.full(0x110000, LETTER, np.uint8)
    classes[:_ASSIGNED] = [by_category[category] for category in categories]
    classes[0xE0000:0xF0000] = INVISIBLE
    classes[[ord(c) for c in "\t\x1c\x1d\x1e\x1f"]] = SPACE
    classes[[ord(c) for c in "\n\r\v\f\x85\u2028\u2029"]] = NEWLINE
    plain = np.arange(0x110000, dtype=np.uint32)
    for code in [*range(0xC0, 0x250), *range(0x1E00, 0x1F00), *range(0xFF01, 0xFF5F), *range(0x1D400, 0x1D6A4)]:
        plain[code] = ord(unicodedata.normalize("NFKD", chr(code))[0])
    for form, variants in _PLAIN_FORMS.items():
        for variant in variants:
            plain[ord(variant)], classes[ord(variant)] = ord(form), SYMBOL
    return classes, plain


def as_strings(texts: Texts, *, what: str = "texts") -> pa.Array:
    """One large_string array, in which a missing text is empty."""
    if isinstance(texts, str | bytes):
        raise NfetcError(f"{what} must be a list of strings, not one string. Wrap it in a list.")
    try:
        if not isinstance(texts, pa.Array | pa.ChunkedArray):
            texts = pa.array(texts, pa.large_string(), from_pandas=True)
        strings = texts.cast(pa.large_string())
    except UnicodeEncodeError as error:
        raise NfetcError(f"One of the {what} holds half a surrogate pair, at offset {error.start}.") from error
    except pa.ArrowException as error:
        raise NfetcError(f"{what} must be strings: {error}") from error
    strings = strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
    return pc.fill_null(strings, "") if strings.null_count else strings


@inline
def _read(data: Array, at: int) -> tuple[int, int]:
    """The code point at a byte, and the byte after it."""
    lead = int(data[at])
    if lead < 0x80:
        return lead, at + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for following in range(at + 1, min(at + size, len(data))):
        code = code << 6 | data[following] & 0x3F
    return min(code, 0x10FFFF), at + size


@inline
def write(code: int, data: Array, at: int) -> int:
    """Append a code point as UTF-8, and return the byte after it."""
    if code < 0x80:
        data[at] = code
        return at + 1
    size = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    data[at] = (0xF00 >> size) & 0xFF | code >> 6 * (size - 1)
    for index in range(1, size):
        data[at + index] = 0x80 | code >> 6 * (size - 1 - index) & 0x3F
    return at + size


@kernel
def _decode(data: Array, offsets: Array, codes: Array, code_offsets: Array) -> None:
    count = 0
    for text in range(len(offsets) - 1):
        at = offsets[text]
        while at < offsets[text + 1]:
            codes[count], at = _read(data, at)
            count += 1
        code_offsets[text + 1] = count


def code_points(strings: pa.Array) -> tuple[Array, Array]:
    """The code points of all the strings, and where each string starts in them."""
    data, offsets = utf8_buffers(strings)
    codes, code_offsets = np.empty(offsets[-1] - offsets[0], np.uint32), np.zeros(len(offsets), np.int64)
    _decode(data, offsets, codes, code_offsets)
    return codes[: code_offsets[-1]], code_offsets


@kernel
def _encode(codes: Array, starts: Array, ends: Array, data: Array, offsets: Array) -> None:
    at = 0
    for span in range(len(starts)):
        for position in range(starts[span], ends[span]):
            at = write(int(codes[position]), data, at)
        offsets[span + 1] = at


def substrings(codes: Array, starts: Array, ends: Array) -> pa.Array:
    data, offsets = np.empty(4 * int((ends - starts).sum()), np.uint8), np.zeros(len(starts) + 1, np.int64)
    _encode(codes, starts, ends, data, offsets)
    return strings_from(data[: offsets[-1]].copy(), offsets)


@kernel
def _count_words(data: Array, offsets: Array, classes: Array, counts: Array) -> None:
    for text in range(len(counts)):
        at, after_space, count = offsets[text], True, 0
        while at < offsets[text + 1]:
            code, at = _read(data, at)
            space = classes[code] <= NEWLINE
            count += after_space & ~space
            after_space = space
        counts[text] = count


def count_words(texts: Texts) -> Array:
    """For each text, `len(text.split())`."""
    strings = as_strings(texts)
    counts = np.empty(len(strings), np.int64)
    _count_words(*utf8_buffers(strings), character_tables()[0], counts)
    return counts


def plain_form(text: str) -> str:
    """The text as the model sees its characters."""
    if text.isascii():
        return text
    classes, plain = character_tables()
    return "".join(chr(plain[ord(sign)]) for sign in text if classes[ord(sign)] not in (INVISIBLE, MARK))
