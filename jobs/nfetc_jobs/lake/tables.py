"""Reading and writing a lake's Delta tables. Each write here is one commit."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from nfetc_core.crawl import storage
from nfetc_core.errors import NfetcError
from nfetc_jobs.lake.schemas import FORMAT_PROPERTY, FORMAT_VERSION, TABLES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, DataFrameWriter, SparkSession


class Lake:
    """A folder of Delta tables."""

    def __init__(self, spark: SparkSession, path: str | Path) -> None:
        self.spark = spark
        self.root = storage.normalise(path)
        self._checked: set[str] = set()

    def path(self, table: str) -> str:
        return f"{self.root}/{table}"

    def identifier(self, table: str) -> str:
        """The table's name in SQL."""
        return "delta.`{}`".format(self.path(table).replace("`", "``"))

    def has(self, table: str) -> bool:
        # The first commit is deleted in time, once a checkpoint covers it.
        proofs = (f"{0:020}.json", "_last_checkpoint")
        return any(storage.exists(f"{self.path(table)}/_delta_log/{name}") for name in proofs)

    def read(self, table: str, date: dt.date | None = None) -> DataFrame:
        """The table, or one crawl date of it."""
        self.check(table)
        rows = self.spark.read.format("delta").load(self.path(table))
        return rows if date is None else rows.where(F.col("crawl_date") == F.lit(date))

    def check(self, table: str) -> None:
        """Refuse a table that is missing, not ours, or of a newer format."""
        if table in self._checked:
            return
        if not self.has(table):
            raise NfetcError(f"{self.root} has no table '{table}'. Is --lake a folder that `nfetc run` has written?")
        properties = self.spark.sql(f"SHOW TBLPROPERTIES {self.identifier(table)}").collect()
        version = {row.key: row.value for row in properties}.get(FORMAT_PROPERTY)
        if version is None and table in TABLES:
            raise NfetcError(f"{self.path(table)} is a Delta table that nfetc did not write. Choose another --lake.")
        if version is not None and int(version) > FORMAT_VERSION:
            raise NfetcError(
                f"{self.path(table)} has format version {version}, and this nfetc knows {FORMAT_VERSION}. "
                "Upgrade nfetc."
            )
        self._checked.add(table)

    def create(self, table: str) -> None:
        """Make the table if it is not there."""
        if self.has(table):
            return self.check(table)
        spec = TABLES[table]
        partitions = f"PARTITIONED BY ({', '.join(spec.partitions)})" if spec.partitions else ""
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in spec.properties.items())
        try:
            self.spark.sql(
                f"CREATE TABLE {self.identifier(table)} ({_ddl(table)}) USING delta {partitions} "
                f"TBLPROPERTIES ({properties})"
            )
        except AnalysisException as error:
            raise NfetcError(f"Cannot make a table at {self.path(table)}: {str(error).splitlines()[0]}") from error
        self._checked.add(table)

    def rows(self, table: str, rows: list[dict[str, Any]]) -> DataFrame:
        """A few rows from the driver, in the table's schema."""
        schema = self.spark.createDataFrame([], _ddl(table)).schema
        return self.spark.createDataFrame(pa.Table.from_pylist(rows, to_arrow_schema(schema, timezone="UTC")))

    def append(self, table: str, rows: DataFrame) -> None:
        self._writer(table, rows).mode("append").save(self.path(table))

    def replace_date(self, table: str, date: dt.date, rows: DataFrame) -> None:
        writer = self._writer(table, rows).mode("overwrite")
        writer.option("replaceWhere", f"crawl_date = DATE '{date}'").save(self.path(table))

    def replace_documents(self, table: str, date: dt.date, *, stale_ids: DataFrame, rows: DataFrame) -> None:
        """Delete every row of the date whose `doc_id` is in `stale_ids`, and add `rows`."""
        self.check(table)
        stale = stale_ids.select(F.col("doc_id").alias("stale_id"))
        changes = _conform(table, rows).unionByName(stale, allowMissingColumns=True).alias("change")
        stored = self.identifier(table)
        # The literal date keeps this from conflicting with a run on another date.
        matches = F.expr(f"{stored}.crawl_date = DATE '{date}' AND {stored}.doc_id = change.stale_id")
        values = {f"`{name}`": F.col(f"change.`{name}`") for name in TABLES[table].columns}
        merge = changes.mergeInto(stored, matches).whenMatched().delete()
        merge.whenNotMatched(F.col("change.stale_id").isNull()).insert(values).merge()

    def delete(self, table: str, condition: str) -> None:
        self.check(table)
        self.spark.sql(f"DELETE FROM {self.identifier(table)} WHERE {condition}")

    def update(self, table: str, values: dict[str, str], condition: str) -> None:
        self.check(table)
        assignments = ", ".join(f"`{name}` = {value}" for name, value in values.items())
        self.spark.sql(f"UPDATE {self.identifier(table)} SET {assignments} WHERE {condition}")

    def _writer(self, table: str, rows: DataFrame) -> DataFrameWriter:
        self.check(table)
        return _conform(table, rows).write.format("delta").option("compression", "zstd")


def sql_is_in(column: str, values: Iterable[str]) -> str:
    """A condition that is never null. Values are written in hex, so that no id or path can be read as SQL."""
    literals = ", ".join(f"string(X'{value.encode().hex()}')" for value in sorted(set(values)))
    return f"coalesce({column} IN ({literals}), false)" if literals else "false"


def _ddl(table: str) -> str:
    return ", ".join(f"`{name}` {kind}" for name, kind in TABLES[table].columns.items())


def _conform(table: str, rows: DataFrame) -> DataFrame:
    return rows.select(*(F.col(name).cast(kind) for name, kind in TABLES[table].columns.items()))
