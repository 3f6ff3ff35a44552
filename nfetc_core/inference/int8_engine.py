"""The production model's fast CPU pass. It reads the plain model's weights, and needs no torch."""

import numpy as np

from nfetc_core.compiled import Array, kernel
from nfetc_core.inference.detection import find_names
from nfetc_core.inference.engine import Found
from nfetc_core.inference.int8_lstm import Int8BiLSTM
from nfetc_core.inference.integer_matmul import Int8Linear
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.tags import MAX_DISTANCE, TAGS
from nfetc_core.text import Sentences


@kernel
def _add(total: Array, values: Array, weight: float) -> None:
    for index in range(len(values)):
        total[index] += weight * values[index]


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
        row, peak, total = features[mention], np.float32(-1e30), np.float32(0)
        row[:] = 0
        for token in range(sentence_first, sentence_end):
            distance = min(max(min(token - first, 0) + max(token - end + 1, 0), -MAX_DISTANCE), MAX_DISTANCE)
            weights[token] = salience[token] + distance_bias[distance + MAX_DISTANCE]
            peak = max(peak, weights[token])
        for token in range(sentence_first, sentence_end):
            weights[token] = np.exp(weights[token] - peak)
            total += weights[token]
        for token in range(sentence_first, sentence_end):
            _add(row, states[token], weights[token] / total)
        _add(row[width:], states[first], np.float32(1))
        _add(row[2 * width :], states[end - 1], np.float32(1))
        for token in range(first, end):
            _add(row[3 * width :], words[word_ids[token]], np.float32(1 / (end - first)))
            _add(row[3 * width + words.shape[1] :], vectors[word_ids[token]], np.float32(1 / (end - first)))


class Int8Engine:
    chunk_tokens = 1 << 16

    def __init__(self, weights: dict[str, Array], lexicon: Lexicon) -> None:
        weights = {name: values.astype(np.float32) for name, values in weights.items()}

        def linear(name: str, *, relu: bool = False) -> Int8Linear:
            return Int8Linear(weights[f"{name}.weight"], weights[f"{name}.bias"], relu=relu)

        self.lexicon, self.clues, self.distance_bias = lexicon, weights["clues.weight"], weights["distance_bias"]
        self.projection, self.encoder = linear("projection"), Int8BiLSTM(weights, prefix="encoder")
        self.token_hidden, self.token_output = linear("token_hidden", relu=True), linear("token_output")
        self.hidden, self.output = linear("hidden", relu=True), linear("output")

    def run(self, sentences: Sentences, given: Found | None) -> tuple[Found, Array]:
        known = self.lexicon.features(sentences.words)
        parts = (self.lexicon.vectors(known.rows), self.clues.take(known.clues, axis=0))
        words = self.projection(np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1))
        states = self.encoder(words, sentences.word_ids, sentences.offsets)
        per_token = self.token_output(self.token_hidden(states))
        found = find_names(per_token[:, :TAGS], sentences.offsets) if given is None else given

        sentence, vectors = sentences.containing(found.first), self.lexicon.vectors(known.own_rows)
        bounds = np.column_stack([sentences.offsets[sentence], found.first, found.end, sentences.offsets[sentence + 1]])
        features = np.empty((len(bounds), 3 * states.shape[1] + words.shape[1] + vectors.shape[1]), np.float32)
        salience = per_token[:, TAGS].copy()
        _pool(states, salience, self.distance_bias, words, vectors, sentences.word_ids, bounds, features)
        return found, self.output(self.hidden(features))
