"""From the detector's scores to spans."""

import numpy as np
import pyarrow.compute as pc

from nfetc_core.compiled import Array, kernel, ranges
from nfetc_core.inference.engine import NOMINAL, PRONOUN, Found
from nfetc_core.models.tags import BEGIN, END, HEAD_CLASSES, INSIDE, NO_HEAD, OUTSIDE, POINTER_WIDTH, SINGLE
from nfetc_core.text import Sentences

_IN_NO_NAME, _PICTURE = -1, -2


def _pictures(sentences: Sentences) -> Array:
    """(tokens,): emoji and the like. Training text has almost none, so a model takes them for rare names."""
    is_picture = pc.match_substring_regex(sentences.words, r"^[\p{So}\x{1F000}-\x{1FAFF}]")
    return np.asarray(is_picture.to_numpy(zero_copy_only=False)[sentences.word_ids])


@kernel
def _viterbi(logits: Array, offsets: Array, tags: Array) -> None:
    # Between two tokens a name is either open or closed, so two running scores are enough.
    best = np.empty((len(logits), 2), np.int8)
    for sentence in range(len(offsets) - 1):
        closed, opened = 0.0, -1e30
        for token in range(offsets[sentence], offsets[sentence + 1]):
            alone = SINGLE if logits[token, SINGLE] > logits[token, OUTSIDE] else OUTSIDE
            stay_closed, close = closed + logits[token, alone], opened + logits[token, END]
            begin, stay_open = closed + logits[token, BEGIN], opened + logits[token, INSIDE]
            best[token, 0], closed = (END, close) if close > stay_closed else (alone, stay_closed)
            best[token, 1], opened = (INSIDE, stay_open) if stay_open > begin else (BEGIN, begin)
        is_open = False
        for token in range(offsets[sentence + 1] - 1, offsets[sentence] - 1, -1):
            tags[token] = best[token, int(is_open)]
            is_open = tags[token] == END or tags[token] == INSIDE


def find_names(tag_logits: Array, sentences: Sentences) -> Found:
    """The spans of each sentence's best well-formed BIOES sequence."""
    tags, logits = np.empty(len(tag_logits), np.int8), np.array(tag_logits, order="C")
    logits[_pictures(sentences), OUTSIDE] = 1e4
    _viterbi(logits, sentences.offsets, tags)
    single = tags == SINGLE
    return Found.names(np.flatnonzero(single | (tags == BEGIN)), np.flatnonzero(single | (tags == END)) + 1)


@kernel
def _point(outputs: Array, distance_bias: Array, heads: Array, bounds: Array, name_of: Array, edges: Array) -> None:
    for index, head in enumerate(heads):
        for side in range(2):
            step, query, best = 2 * side - 1, HEAD_CLASSES + 2 * side * POINTER_WIDTH, -1e30
            room = bounds[index, 1] - head if side else head - bounds[index, 0] + 1
            edges[index, side] = head
            for distance in range(min(room, distance_bias.shape[1])):
                token = head + step * distance
                if distance + 1 < room and name_of[token] >= 0 and name_of[token] == name_of[token + step]:
                    continue  # A phrase never ends in the middle of a name.
                if name_of[token] == _PICTURE:
                    continue
                score = distance_bias[side, distance]
                for unit in range(query, query + POINTER_WIDTH):
                    score += outputs[head, np.uint64(unit)] * outputs[token, np.uint64(unit + POINTER_WIDTH)]
                if score > best:
                    best, edges[index, side] = score, token


def add_phrases(names: Found, outputs: Array, distance_bias: Array, sentences: Sentences, threshold: float) -> Found:
    """The names, and the nominals and pronouns whose head word is in no name, outermost first."""
    name_of, offsets = np.where(_pictures(sentences), _PICTURE, _IN_NO_NAME), sentences.offsets
    name_of[ranges(names.first, names.end - names.first)] = np.repeat(
        np.arange(len(names.first)), names.end - names.first
    )
    classes = np.ascontiguousarray(outputs[:, :HEAD_CLASSES].T)
    odds = np.exp(np.minimum(classes[:NO_HEAD] - classes[NO_HEAD], 50)).sum(axis=0)
    heads = np.flatnonzero((odds * (1 - threshold) > threshold) & (name_of == _IN_NO_NAME))
    sentence, edges = np.searchsorted(offsets, heads, side="right"), np.empty((len(heads), 2), np.int64)
    _point(outputs, distance_bias, heads, np.column_stack([offsets[sentence - 1], offsets[sentence]]), name_of, edges)
    kinds = np.where(classes[PRONOUN, heads] > classes[NOMINAL, heads], PRONOUN, NOMINAL).astype(np.int8)
    found = Found.joined([names, Found(edges[:, 0], edges[:, 1] + 1, kinds)])
    return found[np.unique(found.first * (len(outputs) + 1) - found.end, return_index=True)[1]]
