"""Compacts the tables and deletes the files that nothing refers to."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nfetc_jobs.lake.forgetting import purge
from nfetc_jobs.lake.ledger import load_ledgers
from nfetc_jobs.lake.locks import lock_lake
from nfetc_jobs.lake.schemas import RELATION_CANDIDATES, TABLES
from nfetc_jobs.lake.tables import Lake, sql_is_in


def maintain(lake: Lake, *, retain_hours: float, file_megabytes: int) -> dict[str, dict[str, Any]]:
    """For each table, its number of files before and after, and its size."""
    lake.check("runs")
    settings = {
        "spark.databricks.delta.optimize.maxFileSize": str(file_megabytes << 20),
        "spark.databricks.delta.optimize.minFileSize": str((file_megabytes << 20) // 2),
        # The check protects writers that are still at work, and the lock has shut those out.
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        "spark.sql.parquet.compression.codec": "zstd",
    }
    with lock_lake(lake), _configured(lake, settings):
        tables = [table for table in (*TABLES, RELATION_CANDIDATES) if lake.has(table)]
        before = {table: _detail(lake, table).numFiles for table in tables}
        purge(lake)
        _drop_dead_records(lake)
        report = {}
        for table in tables:
            if before[table] > 1:
                lake.spark.sql(f"OPTIMIZE {lake.identifier(table)}")
            lake.spark.sql(f"VACUUM {lake.identifier(table)} RETAIN {retain_hours:f} HOURS")
            after = _detail(lake, table)
            report[table] = {"files_before": before[table], "files_after": after.numFiles, "bytes": after.sizeInBytes}
    return report


def _drop_dead_records(lake: Lake) -> None:
    """Those of failed and killed runs, and of files that were replaced."""
    live_runs: set[str] = set()
    replaced = []
    for ledger in load_ledgers(lake):
        live_runs |= ledger.live_runs()
        replaced.append(ledger.replaced_records())
    lake.delete("records", f"NOT {sql_is_in('run_id', live_runs)}")
    if replaced := [condition for condition in replaced if condition != "false"]:
        lake.delete("records", " OR ".join(replaced))


def _detail(lake: Lake, table: str) -> Any:
    lake.check(table)
    return lake.spark.sql(f"DESCRIBE DETAIL {lake.identifier(table)}").collect()[0]


@contextmanager
def _configured(lake: Lake, settings: dict[str, str]) -> Iterator[None]:
    earlier = {key: lake.spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        lake.spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, old in earlier.items():
            lake.spark.conf.unset(key) if old is None else lake.spark.conf.set(key, old)
