"""Sentences as padded tensors."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from nfetc_core.compiled import Array
from nfetc_core.lexicon import Lexicon
from nfetc_core.text import Sentences


@dataclass(frozen=True)
class Batch:
    words: pa.Array  # the distinct words
    rows: Tensor  # (words, 3): vectors of the lower-case form, the capitalised form, and the word as written
    clues: Tensor  # (words, clues)
    tokens: Tensor  # (sentences, tokens): positions in `words`
    lengths: Tensor  # (sentences,)
    mask: Tensor  # (sentences, tokens): False on padding

    @classmethod
    def of(cls, sentences: Sentences, lexicon: Lexicon, device: torch.device) -> "Batch":
        features, lengths = lexicon.features(sentences.words), np.diff(sentences.offsets)
        mask = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.zeros(mask.shape, np.int64)
        tokens[mask] = sentences.word_ids
        arrays = (np.column_stack([features.rows, features.own_rows]), features.clues, tokens, lengths, mask)
        return cls(sentences.words, *(torch.from_numpy(array).to(device) for array in arrays))


@dataclass(frozen=True)
class Spans:
    """Half-open token ranges within the sentences of a batch. Each tensor is (mentions,)."""

    sentence: Tensor
    start: Tensor
    end: Tensor

    @classmethod
    def of(cls, sentences: Sentences, first: Array, end: Array, device: torch.device) -> "Spans":
        """From ranges counted over all the sentences' tokens."""
        sentence = sentences.containing(first)
        origin = sentences.offsets[sentence]
        return cls(*(torch.from_numpy(array).to(device) for array in (sentence, first - origin, end - origin)))

    def distances(self, positions: Tensor) -> Tensor:
        """(mentions, tokens) or (tokens,) -> (mentions, tokens): negative before the span, 0 inside, positive after."""
        return (positions - self.start[:, None]).clamp(max=0) + (positions - self.end[:, None] + 1).clamp(min=0)
