"""What the successful runs of a date have settled: its files and its model.

The ledger is a column of `runs`, so one commit both ends a run and admits its files.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pyspark.sql import Row
from pyspark.sql import functions as F

from nfetc_jobs.lake.pins import Pin
from nfetc_jobs.lake.tables import Lake, sql_is_in

SUCCEEDED = "succeeded"
FAILED = "failed"


class Admission(NamedTuple):
    fingerprint: str
    run_id: str
    arrival: int
    """The sequence number of the run that first read this path."""


@dataclass
class Ledger:
    files: dict[str, Admission] = field(default_factory=dict)
    replaced: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For a run's id, the files that a later run has read again."""
    pin: Pin | None = None
    sequence: int = 0

    def admit(self, run_id: str, files: Iterable[tuple[str, str]]) -> None:
        self.sequence += 1
        for path, fingerprint in files:
            if earlier := self.files.get(path):
                self.replaced[earlier.run_id].append(path)
            self.files[path] = Admission(fingerprint, run_id, earlier.arrival if earlier else self.sequence)

    def live_runs(self) -> set[str]:
        return {admission.run_id for admission in self.files.values()}

    def replaced_records(self) -> str:
        """SQL for the records of live runs whose file has been read again since."""
        conditions = [
            f"({sql_is_in('run_id', [run_id])} AND {sql_is_in('source_file', self.replaced[run_id])})"
            for run_id in sorted(self.live_runs() & self.replaced.keys())
        ]
        return " OR ".join(conditions) or "false"


def load_ledger(lake: Lake, date: dt.date) -> Ledger:
    return _replay(lake.read("runs", date).where(F.col("status") == SUCCEEDED).collect())


def load_ledgers(lake: Lake) -> Iterable[Ledger]:
    """One date at a time, because a lake's whole list of files need not fit in memory."""
    runs = lake.read("runs").where(F.col("status") == SUCCEEDED)
    dates = runs.groupBy("crawl_date").agg(F.collect_list(F.struct("*")).alias("runs"))
    return (_replay(date.runs) for date in dates.toLocalIterator())


def _replay(runs: list[Row]) -> Ledger:
    ledger = Ledger()
    for run in sorted(runs, key=lambda run: run.sequence):
        ledger.admit(run.run_id, run.files)
        ledger.pin = Pin(*(run[name] for name in Pin._fields))
    return ledger


def typed_dates(lake: Lake) -> list[dt.date]:
    dates = lake.read("runs").where(F.col("status") == SUCCEEDED).select("crawl_date").distinct()
    return sorted(row.crawl_date for row in dates.collect())
