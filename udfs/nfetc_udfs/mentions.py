"""The public UDFs. All are thin wrappers on `Typer`'s functions of batches."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import ArrayType, StructType

from nfetc_core.errors import NfetcError, did_you_mean
from nfetc_core.schemas import MENTION_SCHEMA
from nfetc_udfs.worker_model import WorkerModel, ship_model

_MENTION = from_arrow_schema(MENTION_SCHEMA)
_NESTED_FIELDS = [name for name in MENTION_SCHEMA.names if name not in ("doc_id", "field")]
_BYTES_AT_ONCE = 2 << 20


def type_mentions(
    df: DataFrame,
    text_col: str = "text",
    id_col: str = "id",
    model: str | Path | None = None,
    *,
    title_col: str | None = None,
    device: str = "auto",
    mentions: str = "named",
    min_score: float | None = None,
) -> DataFrame:
    """One row per mention. `doc_id` is `id_col` as a string."""
    title = F.lit(None).cast("string") if title_col is None else _text(df, title_col, "title_col")
    documents = df.select(_id(df, id_col), _text(df, text_col, "text_col").alias("text"), title.alias("title"))
    shipped = ship_model(df.sparkSession, model, device=device, mentions=mentions, min_score=min_score)
    return documents.mapInArrow(partial(_type_documents, shipped), _MENTION)


def type_spans(
    df: DataFrame,
    text_col: str = "text",
    spans_col: str = "spans",
    id_col: str = "id",
    model: str | Path | None = None,
    *,
    device: str = "auto",
    min_score: float | None = None,
) -> DataFrame:
    """One row per given span. `spans_col` is an array of structs with `start` and `end`, or of [start, end] pairs."""
    given = _column(df, spans_col, "spans_col")
    element = getattr(df.select(given).schema[0].dataType, "elementType", None)
    if isinstance(element, ArrayType):
        keys: tuple[Any, Any] = (0, 1)
    elif isinstance(element, StructType) and {"start", "end"} <= set(element.names):
        keys = ("start", "end")
    else:
        raise NfetcError(f"'{spans_col}' must be an array of structs with start and end, or of [start, end] pairs.")
    empty = F.array().cast("array<struct<start:int,end:int>>")
    spans = F.transform(
        given, lambda span: F.struct(span[keys[0]].cast("int").alias("start"), span[keys[1]].cast("int").alias("end"))
    )
    documents = df.select(
        _id(df, id_col), _text(df, text_col, "text_col").alias("text"), F.coalesce(spans, empty).alias("spans")
    )
    shipped = ship_model(df.sparkSession, model, device=device, mentions="named", min_score=min_score)
    return documents.mapInArrow(partial(_type_given_spans, shipped), _MENTION)


def mentions_udf(
    model: str | Path | None = None,
    *,
    spark: SparkSession | None = None,
    device: str = "auto",
    mentions: str = "named",
    min_score: float | None = None,
) -> Any:
    """An iterator pandas UDF from a text to the array of its mentions, for `select` and `spark.udf.register`."""
    shipped = ship_model(spark or SparkSession.active(), model, device=device, mentions=mentions, min_score=min_score)

    def nfetc_mentions(columns: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for column in columns:
            for batch in _bounded([pa.record_batch({"text": pa.array(column, pa.string())})]):
                found = pa.Table.from_batches(_type_documents(shipped, [batch]), MENTION_SCHEMA)
                yield _nest(found, documents=len(batch)).to_pandas()

    nested = ArrayType(StructType([_MENTION[name] for name in _NESTED_FIELDS]))
    return pandas_udf(nfetc_mentions, nested)  # type: ignore[call-overload]


def _type_documents(model: WorkerModel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        yield from model.load().iter_mentions(columns["text"], ids=columns.get("id"), titles=columns.get("title"))


def _type_given_spans(model: WorkerModel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in _bounded(batches):
        yield from model.load().type_spans(batch["text"], batch["spans"], ids=batch["id"]).to_batches()


def _bounded(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Spark's batches reach 64 MB, and their mentions would take several times that."""
    for batch in batches:
        rows = max(1, len(batch) * _BYTES_AT_ONCE // max(batch.nbytes, 1))
        yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))


def _nest(found: pa.Table, *, documents: int) -> pa.ListArray:
    positions = found["doc_id"].cast(pa.int64()).to_numpy()
    offsets = np.searchsorted(positions, np.arange(documents + 1)).astype(np.int32)
    columns = [found[name].combine_chunks() for name in _NESTED_FIELDS]
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(columns, _NESTED_FIELDS))


def _column(df: DataFrame, name: str, parameter: str) -> Column:
    if name.casefold() not in {column.casefold() for column in df.columns}:
        raise NfetcError(f"{parameter}: no column '{name}' among {df.columns}.{did_you_mean(name, df.columns)}")
    return F.col("`{}`".format(name.replace("`", "``")))


def _id(df: DataFrame, name: str) -> Column:
    return _column(df, name, "id_col").cast("string").alias("id")


def _text(df: DataFrame, name: str, parameter: str) -> Column:
    column = _column(df, name, parameter)
    kind = df.select(column).dtypes[0][1]
    if not kind.startswith(("string", "varchar", "char", "void")):
        raise NfetcError(f"{parameter}: column '{name}' holds {kind}, not text.")
    return column.cast("string")
