"""The tags that each training token may have. An unlabelled name is never taught as a non-name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.compiled import Array, ranges
from nfetc_core.inference.engine import NAMED
from nfetc_core.models.tags import BEGIN, END, INSIDE, OUTSIDE, SINGLE, TAGS
from nfetc_core.name_memory import name_keys
from nfetc_core.text import Sentences
from nfetc_core.training.corpus import Corpus

ANY_TAG = (1 << TAGS) - 1
_NAME_PARTICLES = pa.array("of the and for de la van von der al bin & - 's".split(), pa.large_string())  # noqa: SIM905
_SIGHTINGS = 4
# The most often that something ordinary is seen as a name, for each time that it is not.
_NAME_SHARE, _RUN_NAME_SHARE, _WORD_NAME_SHARE = 0.15, 0.1, 0.02


def allowed_tags(corpus: Corpus, *, teaches_names: Array) -> Array:
    """(tokens,): a bit for each tag that the labels allow. `teaches_names` is (sources,)."""
    sentences, names = corpus.sentences, corpus.mentions[corpus.mentions["kind"] == NAMED]
    word_ids, lengths = sentences.word_ids, np.diff(sentences.offsets)
    # Of nested names, the detector learns the outermost.
    names = names[np.lexsort((-names["end"], names["first"]))]
    names = names[names["first"] >= np.maximum.accumulate(np.concatenate([[0], names["end"]]))[:-1]]
    first, end = names["first"], names["end"]
    tags = np.full(len(word_ids), 1 << OUTSIDE, np.uint8)
    tags[ranges(first, end - first)] = 1 << INSIDE
    tags[first], tags[end - 1] = 1 << BEGIN, 1 << END
    tags[first[end - first == 1]] = 1 << SINGLE

    unlabelled, taught = tags == 1 << OUTSIDE, np.repeat(teaches_names[corpus.source], lengths)
    complete = np.repeat(corpus.exhaustive, lengths) & taught
    doubtful = _might_be_names(sentences.words, word_ids[complete], ~unlabelled[complete])[word_ids] & unlabelled
    particle = (_flags(pc.is_in(sentences.words, _NAME_PARTICLES)))[word_ids]
    number = _flags(pc.match_substring_regex(sentences.words, r"^\d"))[word_ids]
    # "Bank of the West" and "Apollo 11" hold tokens with no capital.
    between = particle & np.roll(doubtful, 1) & (np.roll(doubtful, -1) | np.roll(particle, -1) & np.roll(doubtful, -2))
    between |= particle & np.roll(between, 1) | number & np.roll(doubtful, 1)
    doubtful = (doubtful | between) & unlabelled & ~complete & taught
    tags[_without_ordinary_runs(sentences, doubtful, outside=unlabelled & taught, names=(first, end))] = ANY_TAG
    # A hidden name cannot run into a token whose tag is known.
    run_first, run_end = _runs(sentences, tags == ANY_TAG)
    tags[run_first] &= ANY_TAG ^ (1 << INSIDE | 1 << END)
    tags[run_end - 1] &= ANY_TAG ^ (1 << BEGIN | 1 << INSIDE)
    tags[~taught] = ANY_TAG
    return tags


def _runs(sentences: Sentences, flagged: Array) -> tuple[Array, Array]:
    """The half-open range of each run of flagged tokens. None crosses a sentence's end."""
    starts = np.zeros(len(sentences.word_ids), np.bool_)
    starts[sentences.offsets[:-1]] = True
    first, last = starts | ~np.roll(flagged, 1), np.roll(starts | ~flagged, -1)
    return np.flatnonzero(flagged & first), np.flatnonzero(flagged & last) + 1


def _without_ordinary_runs(
    sentences: Sentences, doubtful: Array, *, outside: Array, names: tuple[Array, Array]
) -> Array:
    """The places of the doubtful tokens, less runs like "Prime Minister", often seen and seldom labelled."""
    first, end = _runs(sentences, doubtful)
    keys = name_keys(sentences, first, end)
    as_name = _occurrences(keys, name_keys(sentences, *names))
    ordinary = _occurrences(keys, keys) >= np.maximum(_SIGHTINGS, as_name / _RUN_NAME_SHARE)
    # At a sentence's start, a word's sightings in lower case count too.
    words = np.flatnonzero(outside & ~doubtful)
    as_word = _occurrences(keys, name_keys(sentences, words, words + 1))
    ordinary |= np.isin(first, sentences.offsets) & (as_word >= np.maximum(1, as_name / _WORD_NAME_SHARE))
    return ranges(first[~ordinary], (end - first)[~ordinary])


def _occurrences(keys: Array, among: Array) -> Array:
    ordered = np.sort(among)
    return np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, keys, "left")


def _flags(values: pa.Array) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def _might_be_names(words: pa.Array, seen: Array, seen_in_name: Array) -> Array:
    """(words,): capitalised, unless fully labelled sentences show it to be ordinary, like "He" or "January"."""
    sightings = np.bincount(seen, minlength=len(words))
    in_names = np.bincount(seen[seen_in_name], minlength=len(words))
    ordinary = (sightings >= _SIGHTINGS) & (in_names <= _NAME_SHARE * sightings)
    return np.asarray(_flags(pc.match_substring_regex(words, r"\p{Lu}")) & ~ordinary)
