"""The export's work on executors: functions from Arrow batches to Arrow batches."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from nfetc_core.relations.docred import docred_documents
from nfetc_core.relations.pairs import with_pairs
from nfetc_core.relations.sentences import tokenized_sentences
from nfetc_core.relations.signatures import Signatures

Batches = Iterable[pa.RecordBatch]

DOCRED_SCHEMA = pa.schema([("doc_id", pa.string()), ("value", pa.string()), ("entities", pa.int32())])
_SLICE_BYTES = 1 << 20


def paired_sentences(documents: Batches, *, signatures: Signatures, max_pairs: int) -> Iterator[pa.RecordBatch]:
    for batch in _sliced(documents):
        yield with_pairs(tokenized_sentences(batch), signatures, max_pairs=max_pairs)


def docred_lines(documents: Batches, *, signatures: Signatures) -> Iterator[pa.RecordBatch]:
    for batch in _sliced(documents):
        rows = [
            {"doc_id": record["title"], "value": orjson.dumps(record), "entities": len(record["vertexSet"])}
            for record in docred_documents(tokenized_sentences(batch), signatures)
        ]
        yield pa.RecordBatch.from_pylist(rows, DOCRED_SCHEMA)


def as_json_array(lines: Batches) -> Iterator[pa.RecordBatch]:
    """Put brackets and commas around a partition's lines of JSON, so that its file is one array."""
    yield pa.record_batch({"value": ["["]})
    first = " "
    for batch in lines:
        if batch.num_rows:
            separators = pa.array([first, *[","] * (batch.num_rows - 1)])
            yield pa.record_batch({"value": pc.binary_join_element_wise(separators, batch["value"], "")})
            first = ","
    yield pa.record_batch({"value": ["]"]})


def _sliced(documents: Batches) -> Iterator[pa.RecordBatch]:
    """Spark's batches reach 64 MB, and tokens take many times their text's room."""
    for batch in documents:
        sizes = pc.fill_null(pc.binary_length(batch["text"]), 0).to_numpy()
        _, firsts = np.unique(np.cumsum(sizes) // _SLICE_BYTES, return_index=True)
        for start, end in pairwise([*firsts, batch.num_rows]):
            yield batch.slice(start, end - start)
