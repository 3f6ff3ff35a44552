"""The executors' side of reading a crawl: parsing files, and judging records that share an id."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import pyarrow as pa

from nfetc_core.crawl import columnar
from nfetc_core.crawl.identity import Claim, judge
from nfetc_core.crawl.listing import InputFile
from nfetc_core.crawl.reading import read_file, to_records
from nfetc_core.crawl.records import ReadOptions, Record
from nfetc_core.text import count_words

_READ = pa.schema(
    [("source_file", pa.string()), ("arrival", pa.int32()), ("position", pa.int64())]
    + [
        (name, {"line": pa.int64(), "date": pa.timestamp("us", "UTC")}.get(name, pa.string()))
        for name in Record._fields
    ]
)
RECORD_SCHEMA = _READ.append(pa.field("words", pa.int64()))
_BATCH_CHARACTERS = 2 << 20
_BATCH_ROWS = 10_000

Row = tuple[str, int, int, Record]


def read_files(
    tasks: Sequence[Sequence[tuple[InputFile, int]]], options: ReadOptions, numbers: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The records of each numbered task's files, which come with their order of arrival."""
    yield from _to_batches(
        (file.uri, arrival, position, record)
        for batch in numbers
        for number in batch["id"].to_pylist()
        for file, arrival in tasks[number]
        for position, record in enumerate(read_file(file.uri, file.format, options))
    )


def read_table_rows(
    uri: str, arrival: int, options: ReadOptions, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The records of one partition of a Delta table."""
    from pyspark import TaskContext

    context = TaskContext.get()
    first = (context.partitionId() if context else 0) << 33
    records = to_records(columnar.read_batches(batches), options)
    yield from _to_batches((uri, arrival, first + record.line, record) for record in records)


def _to_batches(rows: Iterable[Row]) -> Iterator[pa.RecordBatch]:
    held, size = [], 0
    for uri, arrival, position, record in rows:
        held.append((uri, arrival, position, *record))
        size += len(record.text or "") + len(record.title or "")
        if size >= _BATCH_CHARACTERS or len(held) >= _BATCH_ROWS:
            yield _to_batch(held)
            held, size = [], 0
    if held:
        yield _to_batch(held)


def _to_batch(rows: Sequence[tuple[object, ...]]) -> pa.RecordBatch:
    batch = pa.record_batch([list(column) for column in zip(*rows, strict=True)], schema=_READ)
    words = count_words(batch["text"]) + count_words(batch["title"])
    return batch.append_column("words", pa.array(words, pa.int64()))


def judge_records(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Add `outcome` and `doc_id` to records that are sorted by id, then by arrival."""
    held = None
    for batch in batches:
        batch = batch if held is None else pa.concat_batches([held, batch])
        ids = batch["record_id"].to_pylist()
        # The last id may go on in the next batch. Records without one have nothing in common.
        complete = len(ids) if not ids or ids[-1] is None else ids.index(ids[-1])
        held = batch.slice(complete)
        yield _with_verdicts(batch.slice(0, complete))
    if held is not None:
        yield _with_verdicts(held)


def _with_verdicts(batch: pa.RecordBatch) -> pa.RecordBatch:
    claims = map(Claim, *(batch[name].to_pylist() for name in Claim._fields))
    verdicts = [verdict for _, group in groupby(claims, lambda claim: claim.record_id) for verdict in judge([*group])]
    outcomes = pa.array([verdict.outcome for verdict in verdicts], pa.string())
    doc_ids = pa.array([verdict.doc_id for verdict in verdicts], pa.string())
    return batch.append_column("outcome", outcomes).append_column("doc_id", doc_ids)
