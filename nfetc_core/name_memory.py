"""The types that whole names had in training. A small model forgets a name that it saw once; a table does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from nfetc_core.compiled import Array, kernel, ranges, utf8_buffers
from nfetc_core.lexicon import hash_bytes
from nfetc_core.text import Sentences

_FILE = "names.safetensors"
_SIGHTINGS_THAT_COUNT = 3  # More add nothing, so that context can always outweigh a famous namesake.
_SMOOTHING = 0.1


@kernel
def _hash_names(data: Array, offsets: Array, word_ids: Array, first: Array, end: Array, keys: Array) -> None:
    for name in range(len(keys)):
        key = 0
        for word in word_ids[first[name] : end[name]]:
            key = int(hash_bytes(data, offsets[word], offsets[word + 1], key, True) >> np.uint64(32))
        keys[name] = key


def name_keys(sentences: Sentences, first: Array, end: Array) -> Array:
    """A hash of each range of tokens, whatever their letter case."""
    keys = np.empty(len(first), np.uint32)
    _hash_names(*utf8_buffers(sentences.words), sentences.word_ids, first, end, keys)
    return keys


@dataclass(frozen=True)
class NameMemory:
    """One entry for each type of each name, in order of the names' keys."""

    keys: Array
    types: Array
    evidence: Array  # in logits

    @classmethod
    def of(cls, keys: Array, types: Array, evidence: Array) -> "NameMemory":
        order = np.argsort(keys, kind="stable")
        return cls(keys[order].astype(np.uint32), types[order].astype(np.uint16), evidence[order].astype(np.float16))

    @classmethod
    def from_sightings(cls, keys: Array, types: Array) -> "NameMemory":
        pairs, counts = np.unique(keys.astype(np.int64) << 16 | types, return_counts=True)
        name_of = np.unique(pairs >> 16, return_inverse=True)[1]
        shares = np.minimum(_SIGHTINGS_THAT_COUNT / np.bincount(name_of, counts), 1)[name_of]
        return cls.of(pairs >> 16, pairs & 0xFFFF, np.log1p(counts * shares / _SMOOTHING))

    def extended(self, older: "NameMemory", *, new_types: Sequence[int], outdated: Array) -> "NameMemory":
        """With the older entries too, but for the `outdated` keys. `new_types` renumbers their types."""
        kept = ~np.isin(older.keys, outdated)
        parts = (self.keys, older.keys[kept]), (self.types, np.take(new_types, older.types[kept]))
        return self.of(*map(np.concatenate, (*parts, (self.evidence, older.evidence[kept]))))

    def add_evidence(self, logits: Array, rows: Array, keys: Array, *, weight: float) -> None:
        """In place. `keys` are the names of those `rows`."""
        order = np.argsort(keys)  # A search for sorted keys stays in the cache.
        low, high = (np.searchsorted(self.keys, keys[order], side) for side in ("left", "right"))
        entries = ranges(low, high - low)
        logits[np.repeat(rows[order], high - low), self.types[entries]] += np.float32(weight) * self.evidence[entries]

    def save(self, folder: Path) -> None:
        save_file(vars(self), folder / _FILE)

    @classmethod
    def load(cls, folder: Path, *, among: dict[str, str]) -> "NameMemory | None":
        """`among` names the bundle's checked files."""
        return cls(**load_file(folder / _FILE)) if _FILE in among else None
