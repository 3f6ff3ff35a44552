"""Training examples as flat arrays: a few bytes a token, so that millions of mentions fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa

from nfetc_core.compiled import Array, offsets_of
from nfetc_core.records import Example, Mention
from nfetc_core.schemas import KINDS
from nfetc_core.text import Sentences, join_tokens, tokenize
from nfetc_core.training.labels import NO_MENTION

_CHUNK = 20_000
MENTION = np.dtype([("first", "i8"), ("end", "i8"), ("head", "i8"), ("labels", "i4"), ("kind", "i1")])
Labeller = Callable[[Example, Mention], int]


@dataclass(frozen=True)
class Corpus:
    sentences: Sentences
    exhaustive: Array  # (sentences,)
    source: Array  # (sentences,)
    mentions: Array  # of MENTION, in order of their first token
    mention_offsets: Array  # sentence i has mentions mention_offsets[i]:mention_offsets[i + 1]

    @classmethod
    def build(cls, sources: Iterable[tuple[Iterable[Example], Labeller]]) -> "Corpus":
        vocabulary: dict[str, int] = {}
        parts, total = [], 0
        for source, (examples, label) in enumerate(sources):
            for chunk in _chunks(iter(examples)):
                word_ids, lengths, mentions = _encode(chunk, label, vocabulary)
                for column in ("first", "end", "head"):
                    mentions[column] += total
                total += len(word_ids)
                exhaustive = np.array([example.exhaustive for example in chunk])[lengths > 0]
                parts.append((word_ids, lengths[lengths > 0], exhaustive, np.full(len(exhaustive), source), mentions))
        word_ids, lengths, exhaustive, origin, mentions = (
            np.concatenate(column) for column in zip(*parts, strict=True)
        )
        sentences = Sentences(pa.array(vocabulary.keys(), pa.large_string()), word_ids, offsets_of(lengths))
        return cls(sentences, exhaustive, origin, mentions, np.searchsorted(mentions["first"], sentences.offsets))


def _chunks(examples: Iterator[Example]) -> Iterator[list[Example]]:
    while chunk := list(islice(examples, _CHUNK)):
        yield chunk


def _encode(examples: list[Example], label: Labeller, vocabulary: dict[str, int]) -> tuple[Array, Array, Array]:
    texts, rows = [], []
    for index, example in enumerate(examples):
        text, starts, ends = join_tokens(example.tokens)
        texts.append(text)
        for mention in example.mentions:
            if (labels := label(example, mention)) != NO_MENTION:
                head = mention.end - 1 if mention.head is None else mention.head
                rows.append(
                    (index, starts[mention.start], ends[mention.end - 1], ends[head], labels, KINDS.index(mention.kind))
                )
    tokens = tokenize(texts)
    owner, start, end, head_end, numbers, kinds = np.array(rows, np.int64).reshape(-1, 6).T
    mentions = np.empty(len(rows), MENTION)
    mentions["first"], mentions["end"] = tokens.covering(owner, start, end)
    mentions["head"] = np.maximum(tokens.covering(owner, start, head_end)[1] - 1, mentions["first"])
    mentions["labels"], mentions["kind"] = numbers, kinds
    mentions = mentions[mentions["first"] < mentions["end"]]
    ids = np.array([vocabulary.setdefault(word, len(vocabulary)) for word in tokens.words.to_pylist()], np.int32)
    return ids[tokens.word_ids], np.diff(tokens.text_offsets), mentions[np.argsort(mentions["first"], kind="stable")]
