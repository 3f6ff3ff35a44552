"""The tokeniser. It makes arrays, and no Python object per token."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nfetc_core.compiled import Array, inline, kernel, strings_from, utf8_buffers
from nfetc_core.text.characters import (
    DASH,
    DIGIT,
    INVISIBLE,
    LETTER,
    MARK,
    NEWLINE,
    SYMBOL,
    Texts,
    as_strings,
    character_tables,
    code_points,
    substrings,
    write,
)

MAX_TOKEN_LENGTH = 64
_STOP, _COMMA, _APOSTROPHE, _HYPHEN, _AMPERSAND, _QUOTE = (ord(character) for character in ".,'-&\"")


def _packed(words: str) -> Array:
    """Short lower-case words as integers, which a kernel can compare."""
    return np.sort([int.from_bytes(word.encode(), "big") for word in words.split()]).astype(np.int64)


_ABBREVIATIONS = _packed(
    "mr mrs ms dr prof sr jr st mt ft gen col lt sgt capt cmdr adm maj brig rev hon gov sen rep pres supt insp "
    "inc corp co ltd bros dept univ assn ave blvd rd vs etc approx vol fig ph "
    "jan feb apr aug sep sept oct nov dec ala ariz calif colo conn fla ga kan ky md mich minn mont neb nev okla "
    "tenn va vt wis wyo"
)
_CLITICS = _packed("s re ve ll d m")


@dataclass(frozen=True)
class Tokens:
    """The tokens of several texts. Text i has tokens text_offsets[i]:text_offsets[i + 1]."""

    starts: Array  # code points within the token's own text
    ends: Array
    text_offsets: Array
    word_ids: Array  # positions in `words`
    words: pa.Array  # the distinct tokens, in their plain form
    codes: Array  # every text's code points
    code_offsets: Array

    def slices(self, texts: Array, starts: Array, ends: Array) -> pa.Array:
        """The original characters of spans, given by text and offsets."""
        return substrings(self.codes, self.code_offsets[texts] + starts, self.code_offsets[texts] + ends)

    def covering(self, texts: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The half-open range of tokens that each span of characters touches."""
        shift = np.repeat(self.code_offsets[:-1], np.diff(self.text_offsets))
        first = np.searchsorted(self.ends + shift, self.code_offsets[texts] + starts, side="right")
        return first, np.searchsorted(self.starts + shift, self.code_offsets[texts] + ends, side="left")


@inline
def _is_among(text: Array, start: int, end: int, plain: Array, packed: Array) -> bool:
    if end - start > 7:
        return False
    key = 0
    for at in range(start, end):
        key = key << 8 | min(int(plain[text[at]]) | 0x20, 0x7F)
    found = False
    for word in packed:
        found |= word == key
    return found


@kernel
def _clitic_end(text: Array, apostrophe: int, classes: Array, plain: Array) -> int:
    """Where 's, 'll and the like end, or 0."""
    end = apostrophe + 1
    while end < min(len(text), apostrophe + 4) and classes[text[end]] >= DIGIT:
        end += 1
    return end if _is_among(text, apostrophe + 1, end, plain, _CLITICS) else 0


@kernel
def _stays_in_word(text: Array, piece: int, at: int, classes: Array, plain: Array) -> bool:
    """Whether the sign at `at` belongs to the letters or digits from `piece` on: 1,000.5, U.S., O'Neill, AT&T."""
    sign, before = plain[text[at]], classes[text[at - 1]]
    after = classes[text[at + 1]] if at + 1 < len(text) else NEWLINE
    if before == DIGIT:
        return bool(after == DIGIT and (sign == _STOP or sign == _COMMA))  # noqa: SIM109
    if sign == _STOP and piece < at:
        return at - piece == 1 or _is_among(text, piece, at, plain, _ABBREVIATIONS)
    if sign == _APOSTROPHE:
        return bool(after == LETTER and not _clitic_end(text, at, classes, plain))
    return bool(sign == _AMPERSAND and after == LETTER)


@inline
def _word_end(text: Array, start: int, classes: Array, plain: Array) -> int:
    limit = min(len(text), start + MAX_TOKEN_LENGTH)
    at = end = start + 1
    piece = start
    while at < limit:
        kind = classes[text[at]]
        if kind == SYMBOL:
            if not _stays_in_word(text, piece, at, classes, plain):
                break
            piece = at + 1
            # A second letter after the stop starts a new word: J.Smith, but not U.S.
            if (
                plain[text[at]] == _STOP
                and at + 2 < limit
                and min(classes[text[at + 1]], classes[text[at + 2]]) == LETTER
            ):
                return at + 1
        elif kind <= NEWLINE:
            break
        at += 1
        if kind != INVISIBLE:
            end = at
    return end


@inline
def _symbol_end(text: Array, start: int, classes: Array, plain: Array) -> int:
    end = _clitic_end(text, start, classes, plain) if plain[text[start]] == _APOSTROPHE else 0
    if end == 0:
        end, limit = start + 1, min(len(text), start + MAX_TOKEN_LENGTH)
        repeats = text[start] in (_STOP, _HYPHEN, _APOSTROPHE, 0x60, 0x2A, 0x3D, 0x5F)  # ... -- '' `` ** == __
        while end < limit and ((repeats and text[end] == text[start]) or classes[text[end]] == MARK):
            end += 1
    return end


@inline
def _replacement(text: Array, start: int, end: int, classes: Array, plain: Array) -> int:
    """The one character that stands for a typewriter's dash or quote, or 0."""
    sign = plain[text[start]]
    if sign == _HYPHEN:
        spaced = (start == 0 or classes[text[start - 1]] <= NEWLINE) and (
            end == len(text) or classes[text[end]] <= NEWLINE
        )
        return DASH if spaced or end - start > 1 else 0
    return _QUOTE if sign == _APOSTROPHE and end - start == 2 and text[start] == text[start + 1] else 0


@kernel
def _scan(
    codes: Array,
    code_offsets: Array,
    classes: Array,
    plain: Array,
    starts: Array,
    ends: Array,
    text_offsets: Array,
    forms: Array,
    form_offsets: Array,
) -> None:
    count = written = 0
    for index in range(len(code_offsets) - 1):
        text = codes[code_offsets[index] : code_offsets[index + 1]]
        start = 0
        while start < len(text):
            kind = classes[text[start]]
            if kind < SYMBOL:
                start += 1
                continue
            if kind == SYMBOL:
                end = _symbol_end(text, start, classes, plain)
                replacement = _replacement(text, start, end, classes, plain)
            else:
                end, replacement = _word_end(text, start, classes, plain), 0
            if replacement:
                written = write(replacement, forms, written)
            else:
                for at in range(start, end):
                    if classes[text[at]] >= SYMBOL:
                        written = write(int(plain[text[at]]), forms, written)
            starts[count], ends[count], form_offsets[count + 1] = start, end, written
            count += 1
            start = end
        text_offsets[index + 1] = count


def tokenize(texts: Texts) -> Tokens:
    strings = as_strings(texts)
    codes, code_offsets = code_points(strings)
    # Sized for the worst case; pages that are never written cost no memory.
    starts, ends = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32)
    byte_offsets = utf8_buffers(strings)[1]
    forms = np.empty(3 * (byte_offsets[-1] - byte_offsets[0]), np.uint8)
    form_offsets, text_offsets = np.empty(len(codes) + 1, np.int64), np.zeros(len(code_offsets), np.int64)
    form_offsets[0] = 0
    _scan(codes, code_offsets, *character_tables(), starts, ends, text_offsets, forms, form_offsets)
    count = text_offsets[-1]
    encoded = strings_from(forms, form_offsets[: count + 1]).dictionary_encode()
    word_ids = np.array(encoded.indices.to_numpy())
    return Tokens(starts[:count], ends[:count], text_offsets, word_ids, encoded.dictionary, codes, code_offsets)
