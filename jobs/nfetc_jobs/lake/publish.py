"""Carries out a plan, with one commit for each table that readers see."""

import datetime as dt
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nfetc_core import bundle
from nfetc_core.crawl.records import Status
from nfetc_core.errors import NfetcError
from nfetc_jobs.lake.pins import Pin
from nfetc_jobs.lake.plan import RECORD_KEY, Totals
from nfetc_jobs.lake.tables import Lake
from nfetc_udfs import type_mentions

_FEWEST_WORDS_PER_TASK = 50_000
_MOST_WORDS_PER_TASK = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Publisher:
    lake: Lake
    date: dt.date
    records: DataFrame
    plan: DataFrame
    totals: Totals

    def write_mentions(self, pin: Pin, folder: Path, *, device: str, slots: int, whole_date: bool) -> None:
        # A gzip file is parsed by one task, so its documents are dealt out again before the costly part.
        tasks = count_tasks(self.totals.words, slots)
        documents = self._records_to("add_mentions").select("doc_id", "title", "text").repartition(tasks, "doc_id")
        found = type_mentions(
            documents,
            id_col="doc_id",
            title_col="title",
            model=folder,
            device=device,
            mentions=pin.mention_kinds,
            min_score=pin.min_score,
        )
        if bundle.verify(folder).digest != pin.model_digest:  # the workers were sent whatever the folder holds now
            raise NfetcError(f"The model {pin.model} was replaced during this run. Run again.")
        mention_id = F.concat_ws("/", F.lit(str(self.date)), "doc_id", "field", "start", "end")
        mentions = found.withColumns(
            {"mention_id": mention_id, "crawl_date": F.lit(self.date), "model_version": F.lit(pin.model_version)}
        )
        if whole_date:
            self.lake.replace_date("mentions", self.date, mentions)
        else:
            self._change("mentions", mentions, add="add_mentions", drop="drop_mentions")

    def count_new_types(self, *, whole_date: bool) -> Counter[str]:
        """Counted from the table, since a second action on the new rows would type them again."""
        mentions = self.lake.read("mentions", self.date)
        if not whole_date:
            mentions = mentions.join(self.plan.where("add_mentions"), "doc_id", "left_semi")
        return Counter({row.type: row["count"] for row in mentions.groupBy("type").count().collect()})

    def write_documents(self) -> None:
        self._change("documents", self._records_to("add_document"), add="add_document", drop="drop_document")

    def write_quarantine(self) -> None:
        rows = self.records.where(F.col("status") == Status.QUARANTINED.value)
        renamed = rows.withColumnsRenamed({"source_file": "file", "record_id": "doc_id"})
        self.lake.replace_date("quarantine", self.date, renamed)

    def _records_to(self, action: str) -> DataFrame:
        return self.records.join(self.plan.where(action).select(*RECORD_KEY, "doc_id"), RECORD_KEY, "inner")

    def _change(self, table: str, rows: DataFrame, *, add: str, drop: str) -> None:
        if self.totals.actions[drop]:
            self.lake.replace_documents(table, self.date, stale_ids=self.plan.where(drop), rows=rows)
        elif self.totals.actions[add]:
            self.lake.append(table, rows)


def count_tasks(words: int, slots: int) -> int:
    """Whole waves of tasks, so that no core idles through the last one."""
    waves = math.ceil(words / (slots * _MOST_WORDS_PER_TASK))
    return max(1, min(waves * slots, words // _FEWEST_WORDS_PER_TASK))
