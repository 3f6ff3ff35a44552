"""Sentence boundaries, from punctuation and layout."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.compiled import Array, inline, kernel, ranges, utf8_buffers
from nfetc_core.text.characters import DASH, NEWLINE, character_tables
from nfetc_core.text.tokens import Tokens

MAX_SENTENCE_TOKENS = 200
_WRAPPED_LINE = (30, 132)  # the lengths at which a line may have been cut by its width
_OTHER, _LOWER, _STOP, _EXCLAMATION, _ABBREVIATION, _CLOSER, _COMMA, _OPENER = range(8)
_OPENERS = pa.array(
    "The A An He She It They We I But In This That These There His Her Its However When If On At".split(),  # noqa: SIM905
    pa.large_string(),
)


@dataclass(frozen=True)
class Sentences:
    """What a model reads. Sentence i has tokens offsets[i]:offsets[i + 1]."""

    words: pa.Array
    word_ids: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, indices: Array) -> "Sentences":
        """These sentences alone, with only the words that they use."""
        lengths = self.offsets[indices + 1] - self.offsets[indices]
        encoded = pa.array(self.word_ids[ranges(self.offsets[indices], lengths)]).dictionary_encode()
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return Sentences(self.words.take(encoded.dictionary), np.array(encoded.indices.to_numpy()), offsets)

    def containing(self, tokens: Array) -> Array:
        return np.searchsorted(self.offsets, tokens, side="right") - 1


@kernel
def _classify(data: Array, offsets: Array, roles: Array) -> None:
    for word in range(len(roles)):
        first, last = chr(data[offsets[word]]), chr(data[offsets[word + 1] - 1])
        single = offsets[word + 1] - offsets[word] == 1
        if last == ".":
            roles[word] = _STOP if single else _EXCLAMATION if first == "." else _ABBREVIATION
        if single and first in "!?":
            roles[word] = _EXCLAMATION
        elif single and first in "\"')]":
            roles[word] = _CLOSER
        elif single and first in ",;:":
            roles[word] = _COMMA
        elif roles[word] == _OTHER and "a" <= first <= "z":
            roles[word] = _LOWER


@inline
def _line_length(text: Array, at: int, step: int, classes: Array) -> int:
    length = 0
    while 0 <= at < len(text) and classes[text[at]] != NEWLINE and length <= _WRAPPED_LINE[1]:
        at += step
        length += 1
    return length


@kernel
def _layout_breaks(text: Array, gap_start: int, gap_end: int, runs_on: bool, classes: Array) -> bool:
    """Whether the white space between two tokens starts a new block, as opposed to wrapping a line."""
    lines = 0
    for at in range(gap_start, gap_end):
        lines += classes[text[at]] == NEWLINE and not (text[at] == 13 and text[at + 1] == 10)
    if lines != 1:
        return lines > 1
    if runs_on:
        return False
    before, after = _line_length(text, gap_start - 1, -1, classes), _line_length(text, gap_end, 1, classes)
    wrapped = _WRAPPED_LINE[0] <= before <= _WRAPPED_LINE[1] and after <= min(before + 25, _WRAPPED_LINE[1])
    return not wrapped or text[gap_end] in (0x2022, 0x2A, DASH)


@kernel
def _split(
    codes: Array,
    code_offsets: Array,
    text_offsets: Array,
    starts: Array,
    ends: Array,
    roles: Array,
    joined: Array,
    classes: Array,
    offsets: Array,
) -> int:
    count = 0
    for index in range(len(text_offsets) - 1):
        text = codes[code_offsets[index] : code_offsets[index + 1]]
        first = pause = text_offsets[index]
        ending = _OTHER
        for token in range(first + 1, text_offsets[index + 1]):
            before, role, gap = roles[token - 1], roles[token], starts[token] - ends[token - 1]
            ending = ending if before == _CLOSER else before
            breaks = gap > 0 and (
                (ending == _STOP and role != _STOP)
                or (ending == _EXCLAMATION and role != _LOWER)
                or (ending == _ABBREVIATION and role == _OPENER)
            )
            if not breaks and gap > 0 and (gap > 1 or text[ends[token - 1]] != 0x20):
                breaks = _layout_breaks(
                    text, ends[token - 1], starts[token], role == _LOWER or before == _COMMA, classes
                )
            if not joined[token] and (before == _COMMA or (before == _LOWER and role == _LOWER)):
                pause = token
            if breaks and not joined[token]:
                first = token
            elif token - first >= MAX_SENTENCE_TOKENS:
                # No end in sight: cut where a name is least likely to be.
                first = pause if pause > first + MAX_SENTENCE_TOKENS // 2 else token
            else:
                continue
            count += 1
            offsets[count] = first
        if text_offsets[index + 1] > text_offsets[index]:
            count += 1
            offsets[count] = text_offsets[index + 1]
    return count


def split_sentences(tokens: Tokens, *, keep_whole: tuple[Array, Array] | None = None) -> Sentences:
    """Only the length limit ends a sentence inside one of the token ranges `keep_whole`."""
    roles = np.zeros(len(tokens.words), np.uint8)
    _classify(*utf8_buffers(tokens.words), roles)
    roles[pc.is_in(tokens.words, _OPENERS).to_numpy(zero_copy_only=False)] = _OPENER
    joined = np.zeros(len(tokens.starts), np.bool_)
    if keep_whole is not None:
        first, end = keep_whole
        joined[ranges(first + 1, np.minimum(end - first - 1, MAX_SENTENCE_TOKENS))] = True
    offsets = np.zeros(len(tokens.starts) + 1, np.int64)
    layout = (tokens.codes, tokens.code_offsets, tokens.text_offsets, tokens.starts, tokens.ends)
    count = _split(*layout, roles[tokens.word_ids], joined, character_tables()[0], offsets)
    return Sentences(tokens.words, tokens.word_ids, offsets[: count + 1])
