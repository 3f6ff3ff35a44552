"""The steps from a group of documents to their rows: tokens, sentences, the model, entities, Arrow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nfetc_core.compiled import Array, runs_within
from nfetc_core.errors import NfetcError
from nfetc_core.inference.decoding import Decoder
from nfetc_core.inference.engine import NAMED, Engine, Found
from nfetc_core.inference.entities import merge_entities
from nfetc_core.inference.given_spans import GivenSpans
from nfetc_core.name_memory import NameMemory, name_keys
from nfetc_core.schemas import KINDS, MENTION_SCHEMA
from nfetc_core.text import Sentences, Tokens, split_sentences, tokenize

_KINDS = pa.array(KINDS)
_EMPTY = pa.RecordBatch.from_pylist([], MENTION_SCHEMA)


def run_in_chunks(engine: Engine, sentences: Sentences, given: Found | None) -> tuple[Found, Array]:
    """`engine.run`, in bounded memory however long a document is."""
    chunks = runs_within(sentences.offsets, engine.chunk_tokens)
    if len(chunks) == 1:
        return engine.run(sentences, given)
    parts, logits = [], []
    for first, last in chunks:
        origin, spans = int(sentences.offsets[first]), None
        if given is not None:
            spans = given[slice(*np.searchsorted(given.first, sentences.offsets[[first, last]]))].moved(-origin)
        found, chunk_logits = engine.run(sentences.take(np.arange(first, last)), spans)
        parts.append(found.moved(origin))
        logits.append(chunk_logits)
    return Found.joined(parts), np.concatenate(logits)


@dataclass(frozen=True)
class Pipeline:
    engine: Engine
    decoder: Decoder
    memory: NameMemory | None
    borrowed_detector: Callable[[], Engine] | None = None

    def detect(self, fields: dict[str, pa.Array], ids: pa.Array) -> pa.RecordBatch:
        by_document = np.arange(len(fields) * len(ids)).reshape(len(fields), -1).T.ravel()
        tokens = tokenize(pa.concat_arrays(list(fields.values())).take(by_document))
        sentences = split_sentences(tokens)
        if not len(sentences):
            return _EMPTY
        given = run_in_chunks(self.borrowed_detector(), sentences, None)[0] if self.borrowed_detector else None
        found, logits = self._run(sentences, given)
        texts = np.searchsorted(tokens.text_offsets, found.first, side="right") - 1
        documents, field = np.divmod(texts, len(fields))
        probabilities = self.decoder.probabilities(logits)
        named, numbers = found.kinds == NAMED, np.zeros(len(documents), np.int32)
        of_names = probabilities[named]
        numbers[named] = merge_entities(
            tokens, found[named], documents[named], of_names, self.decoder.person_scores(of_names)
        )
        probabilities[named], entities = of_names, pa.array(numbers, mask=~named)
        columns = _places(tokens, sentences, found, texts, tokens.starts[found.first], tokens.ends[found.end - 1])
        columns |= {"doc_id": ids.take(documents), "field": pa.array(fields.keys()).take(field), "entity": entities}
        return pa.RecordBatch.from_pydict(columns | self.decoder.columns(probabilities), MENTION_SCHEMA)

    def classify(self, texts: pa.Array, ids: pa.Array, given: GivenSpans) -> pa.RecordBatch:
        if not len(given.texts):
            return _EMPTY
        tokens, sentences, found, probabilities = self.score(texts, ids, given)
        columns = _places(tokens, sentences, found, given.texts, given.starts, given.ends)
        columns |= {"doc_id": ids.take(given.texts), "field": pa.repeat("text", len(found.first))}
        columns["entity"] = pa.nulls(len(found.first), pa.int32())
        return pa.RecordBatch.from_pydict(columns | self.decoder.columns(probabilities), MENTION_SCHEMA)

    def score(self, texts: pa.Array, ids: pa.Array, given: GivenSpans) -> tuple[Tokens, Sentences, Found, Array]:
        """The probability of every type for each given span."""
        tokens = tokenize(texts)
        first, end = tokens.covering(given.texts, given.starts, given.ends)
        for blank in np.flatnonzero(end <= first)[:1]:
            span = f"({given.starts[blank]}, {given.ends[blank]})"
            raise NfetcError(f"The span {span} of text '{ids[given.texts[blank]]}' holds only white space.")
        sentences = split_sentences(tokens, keep_whole=(first, end))
        holders, holder_of = np.unique(sentences.containing(first), return_inverse=True)
        found = Found.names(first, np.minimum(end, sentences.offsets[holders + 1][holder_of]))
        needed = sentences.take(holders)
        order = np.argsort(first, kind="stable")
        moved = found.moved((needed.offsets[:-1] - sentences.offsets[holders])[holder_of])[order]
        logits = self._run(needed, moved)[1][np.argsort(order)]
        return tokens, sentences, found, self.decoder.probabilities(logits)

    def _run(self, sentences: Sentences, given: Found | None) -> tuple[Found, Array]:
        found, logits = run_in_chunks(self.engine, sentences, given)
        if self.memory is not None:
            names = np.flatnonzero(found.kinds == NAMED)
            keys = name_keys(sentences, found.first[names], found.end[names])
            self.memory.add_evidence(logits, names, keys, weight=self.decoder.memory_weight)
        return found, logits


def _places(
    tokens: Tokens, sentences: Sentences, found: Found, texts: Array, starts: Array, ends: Array
) -> dict[str, pa.Array | Array]:
    sentence = sentences.containing(found.first)
    return {
        "start": starts,
        "end": ends,
        "text": tokens.slices(texts, starts, ends).cast(pa.string()),
        "kind": _KINDS.take(found.kinds),
        "sentence_start": np.minimum(tokens.starts[sentences.offsets[sentence]], starts),
        "sentence_end": np.maximum(tokens.ends[sentences.offsets[sentence + 1] - 1], ends),
    }
