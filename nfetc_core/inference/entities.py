"""One article, one answer: names that mean the same thing share a number and their evidence."""

import numpy as np
import pyarrow.compute as pc

from nfetc_core.compiled import Array, kernel
from nfetc_core.inference.engine import Found
from nfetc_core.text import Tokens

_FULL_NAME_WEIGHT = 3.0  # "Harrison Ford" says more about a type than "Ford" does
_SHORT_NAME_IS_PERSON = 0.02  # below this, "Jordan" is not Michael Jordan however he is described


@kernel
def _link(documents: Array, first: Array, end: Array, words: Array, person: Array, entities: Array) -> None:
    """Point each name at the first with the same words, and a lone word at the person whose name starts or ends so."""
    start = 0
    while start < len(documents):
        stop = start + np.searchsorted(documents[start:], documents[start], side="right")
        by_name, by_part = {0: 0}, {np.int64(-1): 0}
        for mention in range(start, stop):
            key = 1
            for token in range(first[mention], end[mention]):
                key = key * 1_099_511_628_211 + words[token]
            entities[mention] = by_name.setdefault(key, mention)
            if end[mention] - first[mention] > 1 and person[mention] > 0.5:
                for part in (np.int64(words[end[mention] - 1]), np.int64(words[first[mention]])):
                    # A part that two people share stays on its own.
                    if by_part.setdefault(part, entities[mention]) != entities[mention]:
                        by_part[part] = -1
        for mention in range(start, stop):
            part = np.int64(words[first[mention]])
            is_short = end[mention] - first[mention] == 1 and person[mention] > _SHORT_NAME_IS_PERSON
            if is_short and part in by_part and by_part[part] >= 0:
                entities[mention] = by_part[part]
        start = stop


@kernel
def _share(entities: Array, weights: Array, probabilities: Array, documents: Array, numbers: Array) -> None:
    pooled, totals = np.zeros_like(probabilities), np.zeros(len(entities), np.float32)
    number_of, count = np.full(len(entities), -1), 0
    for mention, entity in enumerate(entities):
        count = count if mention and documents[mention] == documents[mention - 1] else 0
        if number_of[entity] < 0:
            number_of[entity], count = count, count + 1
        numbers[mention] = number_of[entity]
        totals[entity] += weights[mention]
        for column in range(probabilities.shape[1]):
            pooled[entity, column] += weights[mention] * probabilities[mention, column]
    for mention, entity in enumerate(entities):
        for column in range(probabilities.shape[1]):
            probabilities[mention, column] = pooled[entity, column] / totals[entity]


def merge_entities(tokens: Tokens, names: Found, documents: Array, probabilities: Array, person: Array) -> Array:
    """Average the probabilities within each entity, in place. Returns entity numbers, from 0 in each document."""
    caseless = pc.utf8_lower(tokens.words).dictionary_encode().indices.to_numpy()
    entities, numbers = np.empty(len(documents), np.int64), np.empty(len(documents), np.int32)
    _link(documents, names.first, names.end, caseless[tokens.word_ids], person, entities)
    weights = np.where(names.end - names.first > 1, _FULL_NAME_WEIGHT, 1).astype(np.float32)
    _share(entities, weights, probabilities, documents, numbers)
    return numbers
