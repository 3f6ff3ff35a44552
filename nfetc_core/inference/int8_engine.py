"""The production model's fast CPU pass. It reads the plain model's weights, and needs no torch."""

import numpy as np

from nfetc_core.compiled import Array, inline, kernel
from nfetc_core.inference.detection import add_phrases, find_names
from nfetc_core.inference.engine import Found
from nfetc_core.inference.int8_lstm import Int8BiLSTM
from nfetc_core.inference.integer_matmul import INPUT_RANGE, INPUT_ZERO
from nfetc_core.inference.linear_layers import FloatLinear, Int8Linear
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.tags import MAX_DISTANCE, TAGS
from nfetc_core.text import Sentences


@inline
def _add(features: Array, row: int, origin: int, table: Array, index: int, weight: float, zero: int) -> None:
    for column in range(table.shape[1]):
        # Unsigned, so that the index needs no wrap-around and the loop vectorises.
        features[row, np.uint64(origin + column)] += np.float32(weight) * np.float32(
            table[index, column] - np.float32(zero)
        )


@kernel
def _pool(
    states: Array,
    salience: Array,
    distance_bias: Array,
    words: Array,
    vectors: Array,
    word_ids: Array,
    bounds: Array,
    features: Array,
) -> None:
    """Each mention's context, edge states and mean words, as `ProductionModel.type_logits` joins them."""
    width, weights = states.shape[1], np.empty(len(states), np.float32)
    for mention in range(len(bounds)):
        sentence_first, first, end, sentence_end = bounds[mention]
        peak, total = np.float32(-1e30), np.float32(0)
        features[mention] = 0
        for token in range(sentence_first, sentence_end):
            distance = min(max(min(token - first, 0) + max(token - end + 1, 0), -MAX_DISTANCE), MAX_DISTANCE)
            weights[token] = salience[token] + distance_bias[distance + MAX_DISTANCE]
            peak = max(peak, weights[token])
        for token in range(sentence_first, sentence_end):
            weights[token] = np.exp(weights[token] - peak)
            total += weights[token]
        for token in range(sentence_first, sentence_end):
            _add(features, mention, 0, states, token, weights[token] / total / INPUT_RANGE, INPUT_ZERO)
        _add(features, mention, width, states, first, 1 / INPUT_RANGE, INPUT_ZERO)
        _add(features, mention, 2 * width, states, end - 1, 1 / INPUT_RANGE, INPUT_ZERO)
        for token in range(first, end):
            _add(features, mention, 3 * width, words, word_ids[token], 1 / (end - first), 0)
            _add(features, mention, 3 * width + words.shape[1], vectors, word_ids[token], 1 / (end - first), 0)


class Int8Engine:
    chunk_tokens = 1 << 17

    def __init__(self, weights: dict[str, Array], lexicon: Lexicon, *, phrase_score: float | None) -> None:
        weights = {name: values.astype(np.float32) for name, values in weights.items()}

        def layer(name: str) -> tuple[Array, Array]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        self.lexicon, self.clues, self.distance_bias = lexicon, weights["clues.weight"], weights["distance_bias"]
        self.projection, self.encoder = Int8Linear(*layer("projection")), Int8BiLSTM(weights, prefix="encoder")
        self.token_hidden, self.token_output = (
            Int8Linear(*layer("token_hidden"), relu=True),
            FloatLinear(*layer("token_output")),
        )
        self.hidden, self.output = Int8Linear(*layer("hidden"), relu=True), FloatLinear(*layer("output"))
        self.phrase_score = phrase_score
        if phrase_score is not None:
            self.phrase_encoder = Int8BiLSTM(weights, prefix="phrases.encoder")
            self.phrase_output, self.phrase_bias = (
                Int8Linear(*layer("phrases.output")),
                weights["phrases.distance_bias"],
            )

    def run(self, sentences: Sentences, given: Found | None) -> tuple[Found, Array]:
        known = self.lexicon.features(sentences.words)
        parts = (self.lexicon.vectors(known.rows), self.clues.take(known.clues, axis=0))
        words = self.projection(np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1))
        states = self.encoder(words, sentences.word_ids, sentences.offsets)
        per_token = self.token_output(self.token_hidden(states))
        found = find_names(per_token[:, :TAGS], sentences) if given is None else given
        if given is None and self.phrase_score is not None:
            both = np.concatenate([states, self.phrase_encoder(words, sentences.word_ids, sentences.offsets)], axis=1)
            found = add_phrases(found, self.phrase_output(both), self.phrase_bias, sentences, self.phrase_score)

        sentence, vectors = sentences.containing(found.first), self.lexicon.vectors(known.own_rows)
        bounds = np.column_stack([sentences.offsets[sentence], found.first, found.end, sentences.offsets[sentence + 1]])
        features = np.empty((len(bounds), 3 * states.shape[1] + words.shape[1] + vectors.shape[1]), np.float32)
        salience = per_token[:, TAGS].copy()
        _pool(states, salience, self.distance_bias, words, vectors, sentences.word_ids, bounds, features)
        return found, self.output(self.hidden(features))
