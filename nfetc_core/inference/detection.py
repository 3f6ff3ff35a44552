"""From the detector's scores to spans."""

import numpy as np

from nfetc_core.compiled import Array, kernel
from nfetc_core.inference.engine import Found
from nfetc_core.models.tags import BEGIN, END, INSIDE, OUTSIDE, SINGLE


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


def find_names(tag_logits: Array, offsets: Array) -> Found:
    """The spans of each sentence's best well-formed BIOES sequence."""
    tags = np.empty(len(tag_logits), np.int8)
    _viterbi(np.ascontiguousarray(tag_logits), offsets, tags)
    single = tags == SINGLE
    return Found.names(np.flatnonzero(single | (tags == BEGIN)), np.flatnonzero(single | (tags == END)) + 1)
