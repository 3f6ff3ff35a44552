"""Stored documents and mentions, regrouped as tokenised sentences."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.compiled import Array
from nfetc_core.schemas import FIELDS, MENTION_SCHEMA
from nfetc_core.text import as_strings, split_sentences, tokenize

_COPIED = [MENTION_SCHEMA.field(name) for name in ("text", "kind", "type", "types", "scores", "entity", "start", "end")]
ARGUMENT = pa.struct([("mention_id", pa.string()), *_COPIED, ("token_start", pa.int32()), ("token_end", pa.int32())])
SENTENCE_SCHEMA = pa.schema(
    [
        *(MENTION_SCHEMA.field(name) for name in ("doc_id", "field", "sentence_start", "sentence_end")),
        ("tokens", pa.list_(pa.string())),
        ("mentions", pa.list_(ARGUMENT)),
    ]
)


def tokenized_sentences(documents: pa.RecordBatch) -> pa.RecordBatch:
    """Rows of `doc_id`, `title`, `text` and a list of `mentions` -> every sentence, in reading order."""
    count = documents.num_rows
    fields = pa.concat_arrays([as_strings(documents[name]) for name in FIELDS])
    tokens = tokenize(fields.take(np.arange(2 * count).reshape(2, count).T.ravel()))

    mentions = documents["mentions"].flatten()
    in_text = pc.equal(mentions.field("field"), FIELDS[1]).to_numpy(zero_copy_only=False)
    texts = 2 * pc.list_parent_indices(documents["mentions"]).to_numpy() + in_text
    order = np.lexsort((-mentions.field("end").to_numpy(), mentions.field("start").to_numpy(), texts))
    mentions, texts = mentions.take(order), texts[order]

    def covering(start: str, end: str) -> tuple[Array, Array]:
        return tokens.covering(texts, mentions.field(start).to_numpy(), mentions.field(end).to_numpy())

    def text_of(positions: Array) -> Array:
        return np.searchsorted(tokens.text_offsets, positions, side="right") - 1

    first, end = covering("start", "end")
    # A name's pieces are put together again (Coca-Cola), so that its tokens, joined by spaces, are its text.
    named = pc.equal(mentions.field("kind"), "named").to_numpy(zero_copy_only=False)
    opens_word = np.ones(len(tokens.starts) + 1, np.bool_)
    inner = np.flatnonzero(_interior(first[named], end[named], len(opens_word)))
    gaps = tokens.slices(text_of(inner), tokens.ends[inner - 1], tokens.starts[inner])
    opens_word[inner] = pc.match_substring_regex(gaps, r"[\pZ\p{Cc}]").to_numpy(zero_copy_only=False)
    opens_word[first] = opens_word[end] = True

    # Sentences with mentions keep their stored bounds. The splitter supplies the others.
    opens_sentence = np.zeros_like(opens_word)
    opens_sentence[split_sentences(tokens).offsets] = True
    stored_first, stored_end = covering("sentence_start", "sentence_end")
    opens_sentence[stored_first] = opens_sentence[stored_end] = True
    opens_sentence[_interior(stored_first, stored_end, len(opens_word))] = False

    word_bounds, sentence_bounds = np.flatnonzero(opens_word), np.flatnonzero(opens_sentence)
    word_texts = text_of(word_bounds[:-1])
    words = tokens.slices(word_texts, tokens.starts[word_bounds[:-1]], tokens.ends[word_bounds[1:] - 1])
    first_words = np.searchsorted(word_bounds, sentence_bounds)
    sentences = np.searchsorted(sentence_bounds, first, side="right") - 1
    arguments = pa.StructArray.from_arrays(
        [
            *(mentions.field(name) for name in ARGUMENT.names[:-2]),
            *(np.searchsorted(word_bounds, edge) - first_words[sentences] for edge in (first, end)),
        ],
        names=ARGUMENT.names,
    )
    sentence_texts = word_texts[first_words[:-1]]
    columns = [
        documents["doc_id"].take(sentence_texts // 2),
        pa.array(FIELDS).take(sentence_texts % 2),
        tokens.starts[sentence_bounds[:-1]],
        tokens.ends[sentence_bounds[1:] - 1],
        pa.ListArray.from_arrays(first_words, words),
        pa.ListArray.from_arrays(np.searchsorted(first, sentence_bounds), arguments),
    ]
    return pa.record_batch(columns, names=SENTENCE_SCHEMA.names).cast(SENTENCE_SCHEMA)


def _interior(first: Array, end: Array, size: int) -> Array:
    """Marks the token boundaries that lie strictly inside any of the ranges."""
    return np.cumsum(np.bincount(first + 1, minlength=size) - np.bincount(end, minlength=size)) > 0
