"""What a model knows about a word out of context: two pretrained vectors, and hashed clues from its spelling."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors.numpy import load_file, save_file

from nfetc_core.compiled import Array, inline, kernel, utf8_buffers

CLUES = 5  # how common each casing is, shape, prefix, and two suffixes
CLUE_BUCKETS = 1 << 14
UNKNOWN_FREQUENCY = 0
_RESERVED_BUCKETS = 512
_ACRONYM_LENGTH = 4
_VOCABULARY_FILE, _VECTORS_FILE = "vocabulary.txt", "vectors.safetensors"


@dataclass(frozen=True)
class WordFeatures:
    rows: Array  # (words, 2): the vector of the lower-case form and of the capitalised form, -1 if there is none
    own_rows: Array  # (words,): the vector of the word as written, else of its other casing
    clues: Array  # (words, CLUES)


@dataclass(frozen=True)
class Lexicon:
    """Vectors are product-quantised: row r is the concatenation of codebook[g, codes[r, g]] over groups g."""

    words: pa.Array  # commonest first
    rows: Array  # (words,), since rare words may share a vector
    codes: Array  # (rows, groups)
    codebook: Array  # (groups, 256, group width)

    @property
    def width(self) -> int:
        return int(self.codebook.shape[0] * self.codebook.shape[2])

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        size = 1 << (3 * len(self.words)).bit_length()
        keys, ranks = np.zeros(size, np.uint64), np.full(size, -1, np.int32)
        _build_index(*utf8_buffers(self.words), keys, ranks)
        return keys, ranks

    def features(self, words: pa.Array) -> WordFeatures:
        rows, clues = np.empty((len(words), 2), np.int32), np.empty((len(words), CLUES), np.int32)
        own_rows = np.empty(len(words), np.int32)
        _describe(*utf8_buffers(words), *self._index, self.rows, rows, own_rows, clues)
        return WordFeatures(rows, own_rows, clues)

    def vectors(self, rows: Array) -> Array:
        """(...) -> (..., width), with zeros for -1."""
        vectors, flat = np.empty((rows.size, self.width), np.float32), np.ascontiguousarray(rows).ravel()
        vectors[flat < 0] = 0
        group = np.dtype([("values", np.float32, self.codebook.shape[2:])])  # copied in one move
        _expand(flat, self.codes, self.codebook.view(group)[..., 0], vectors.view(group))
        return vectors.reshape(*rows.shape, self.width)

    def save(self, folder: Path) -> None:
        (folder / _VOCABULARY_FILE).write_bytes("\n".join(self.words.to_pylist()).encode())
        save_file({"rows": self.rows, "codes": self.codes, "codebook": self.codebook}, folder / _VECTORS_FILE)

    @classmethod
    def load(cls, folder: Path) -> "Lexicon":
        text = pa.array([(folder / _VOCABULARY_FILE).read_bytes()], pa.large_binary()).cast(pa.large_string())
        return cls(words=pc.split_pattern(text, "\n").values, **load_file(folder / _VECTORS_FILE))


@kernel
def _expand(rows: Array, codes: Array, codebook: Array, vectors: Array) -> None:
    for index in range(len(rows)):
        row = rows[index]
        if row >= 0:
            for group in range(len(codebook)):
                vectors[index, group] = codebook[group, codes[row, group]]


@inline
def _is_capital(byte: int) -> bool:
    return 65 <= byte <= 90


@inline
def _mix(key: np.uint64, value: int) -> np.uint64:
    key = (key ^ np.uint64(value + 1)) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ key >> np.uint64(29)


@inline
def hash_bytes(data: Array, start: int, end: int, seed: int, fold_case: bool) -> np.uint64:
    key = _mix(np.uint64(0), seed)
    for at in range(start, end):
        key = _mix(key, data[at] + 32 * (fold_case and _is_capital(data[at])))
    return key


@inline
def _slot(keys: Array, key: np.uint64) -> int:
    slot = int(np.int64(key & np.uint64(len(keys) - 1)))
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def _build_index(data: Array, offsets: Array, keys: Array, ranks: Array) -> None:
    """Seed 0 finds a word as written; seed 1 finds its commonest form that has a capital."""
    for rank in range(len(offsets) - 1):
        start, end = offsets[rank], offsets[rank + 1]
        has_capital = False
        for at in range(start, end):
            has_capital |= _is_capital(data[at])
        for seed in range(1 + has_capital):
            key = hash_bytes(data, start, end, seed, seed == 1)
            slot = _slot(keys, key)
            if ranks[slot] < 0:
                keys[slot], ranks[slot] = key, rank


@inline
def _shape(data: Array, start: int, end: int) -> tuple[np.uint64, int, int]:
    """A hash of the word's pattern (Xxx, dd.d), with its counts of capitals and small letters."""
    key, previous, run, capitals, smalls = np.uint64(2), -1, 0, 0, 0
    for at in range(start, end):
        byte = int(data[at])
        kind = 65 if _is_capital(byte) else 97 if 97 <= byte <= 122 else 48 if 48 <= byte <= 57 else min(byte, 128)
        capitals, smalls = capitals + (kind == 65), smalls + (kind == 97)
        run = run + 1 if kind == previous else 1
        if run <= (2 if kind in (97, 128) else 4):
            key = _mix(key, kind)
        previous = kind
    return key, capitals, smalls


@inline
def _bucket(key: np.uint64) -> int:
    return _RESERVED_BUCKETS + int(np.int64(key % np.uint64(CLUE_BUCKETS - _RESERVED_BUCKETS)))


@inline
def _rarity(rank: int) -> int:
    return 0 if rank < 0 else min(int(np.log2(rank + 64.0)) - 5, 20)


@kernel
def _describe(
    data: Array, offsets: Array, keys: Array, ranks: Array, row_of: Array, rows: Array, own_rows: Array, clues: Array
) -> None:
    for word in range(len(rows)):
        start, end = offsets[word], offsets[word + 1]
        shape, capitals, smalls = _shape(data, start, end)
        lower = ranks[_slot(keys, hash_bytes(data, start, end, 0, True))]
        usual = ranks[_slot(keys, hash_bytes(data, start, end, 1, True))]
        exact = ranks[_slot(keys, hash_bytes(data, start, end, 0, False))] if capitals else lower
        # WHO is not Who, but MEXICO in a headline is Mexico.
        capitalised = exact if capitals and exact >= 0 and (smalls or capitals <= _ACRONYM_LENGTH) else usual
        own = exact if exact >= 0 else max(usual, lower) if min(usual, lower) < 0 else min(usual, lower)
        rows[word, 0] = row_of[lower] if lower >= 0 else -1
        rows[word, 1] = row_of[capitalised] if capitalised >= 0 else -1
        own_rows[word] = row_of[own] if own >= 0 else -1
        clues[word, 0] = 21 * _rarity(lower) + _rarity(usual)
        clues[word, 1] = _bucket(shape)
        clues[word, 2] = _bucket(hash_bytes(data, start, min(start + 3, end), 3, True))
        clues[word, 3] = _bucket(hash_bytes(data, max(start, end - 3), end, 4, True))
        clues[word, 4] = _bucket(hash_bytes(data, max(start, end - 2), end, 5, True))
