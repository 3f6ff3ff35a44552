"""Each epoch's batches: seeded, of similar length, and partly recased."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.compiled import Array, offsets_of, ranges, runs_within
from nfetc_core.text import Sentences
from nfetc_core.training.corpus import Corpus
from nfetc_core.training.labels import NO_TYPE
from nfetc_core.training.recipe import Recipe

_CASINGS = (pc.utf8_lower, pc.utf8_upper, pc.utf8_title)
_CASING_SHARES = (0.35, 0.35, 0.3)


@dataclass(frozen=True)
class Lesson:
    sentences: Sentences
    mentions: Array  # of corpus.MENTION, counted over these sentences' tokens
    token_places: Array  # where each token lies in the corpus
    sentence_places: Array


class Batcher:
    def __init__(self, corpus: Corpus, recipe: Recipe, *, has_detector: bool) -> None:
        self.corpus, self.recipe = corpus, recipe
        self.lengths = np.diff(corpus.sentences.offsets)
        self.typed = np.diff(offsets_of(corpus.mentions["labels"] != NO_TYPE)[corpus.mention_offsets])
        self.useful = (self.typed > 0) | has_detector
        words = corpus.sentences.words
        self.cased_words = pa.concat_arrays([words, *(casing(words) for casing in _CASINGS)])

    def plan(self, epoch: int) -> list[Array]:
        """The sentences of each batch."""
        settings, random = self.recipe.training, np.random.default_rng([self.recipe.seed, epoch])
        by_source = np.array(
            [(source.repeat, source.repeat * source.repeat_exhaustive) for source in self.recipe.train]
        )
        repeats = by_source[self.corpus.source, self.corpus.exhaustive.astype(int)] * self.useful
        chosen = np.repeat(np.arange(len(repeats)), (repeats + random.random(len(repeats))).astype(np.int64))
        chosen = random.permutation(chosen)
        if not settings.take_turns:
            return self._cut(chosen, random)
        cut = [
            self._cut(chosen[self.corpus.source[chosen] == source], random) for source in range(len(self.recipe.train))
        ]
        turns = [((turn + 0.5) / len(batches), batch) for batches in cut for turn, batch in enumerate(batches)]
        return [batch for _, batch in sorted(turns, key=lambda turn: turn[0])]

    def _cut(self, chosen: Array, random: np.random.Generator) -> list[Array]:
        settings = self.recipe.training
        if settings.batch_mentions:
            sizes, budget = self.typed, settings.batch_mentions
        else:
            sizes, budget = self.lengths, settings.batch_tokens
            chosen = chosen[np.argsort(self.lengths[chosen] * random.uniform(0.95, 1.05, len(chosen)))]
        batches = [chosen[slice(*run)] for run in runs_within(offsets_of(sizes[chosen]), budget)]
        return [batches[index] for index in random.permutation(len(batches))]

    def lesson(self, chosen: Array, random: np.random.Generator) -> Lesson:
        corpus, lengths, recase = self.corpus, self.lengths[chosen], self.recipe.training.recase
        places = ranges(corpus.sentences.offsets[chosen], lengths)
        casings = random.choice(1 + len(_CASINGS), len(chosen), p=[1 - recase, *(recase * s for s in _CASING_SHARES)])
        word_ids = corpus.sentences.word_ids[places] + np.repeat(casings, lengths) * len(corpus.sentences.words)
        sentences = Sentences(self.cased_words, word_ids, offsets_of(lengths)).take(np.arange(len(chosen)))
        counts = corpus.mention_offsets[chosen + 1] - corpus.mention_offsets[chosen]
        mentions = corpus.mentions[ranges(corpus.mention_offsets[chosen], counts)]
        for column in ("first", "end", "head"):
            mentions[column] += np.repeat(sentences.offsets[:-1] - corpus.sentences.offsets[chosen], counts)
        return Lesson(sentences, mentions, places, chosen)
