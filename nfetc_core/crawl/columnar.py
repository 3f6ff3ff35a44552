"""Parquet, and the Arrow batches that Spark reads from a Delta table."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from nfetc_core.crawl.fields import choose_fields
from nfetc_core.crawl.records import Entry, ReadOptions, Unreadable
from nfetc_core.crawl.streams import open_bytes

_ROWS_AT_ONCE = 128


def read_parquet(uri: str, options: ReadOptions) -> Iterator[Entry]:
    import pyarrow.parquet as pq

    with open_bytes(uri) as stream:
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        columns = needed_columns(file.schema_arrow.names, options)
        yield from read_batches(file.iter_batches(_ROWS_AT_ONCE, columns=columns, use_threads=False))


def needed_columns(names: list[str], options: ReadOptions) -> list[str]:
    """All of them when no text column can be chosen, so that the message can list them."""
    fields = choose_fields(tuple(names), options)
    return names if isinstance(fields, Unreadable) else sorted({name for role in fields for name in role})


def read_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[Entry]:
    row = 0
    for batch in batches:
        for values in zip(*(_plain(column).to_pylist() for column in batch.columns), strict=True):
            row += 1
            yield row, dict(zip(batch.schema.names, values, strict=True))


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return column.cast(pa.large_binary())  # decoded row by row, so that bad bytes spoil one row
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        return column.cast(pa.string())
    return column
