"""Removes documents from every table, and keeps them out."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Any, Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nfetc_core.crawl.records import Status
from nfetc_jobs.lake.locks import lock_lake
from nfetc_jobs.lake.schemas import RELATION_CANDIDATES, TABLES
from nfetc_jobs.lake.tables import Lake, sql_is_in

# The record stays, without its words, so that the books balance and other stories keep their ids.
_REDACTION = {"title": "NULL", "text": "NULL", "url": "NULL", "reason": "NULL", "status": f"'{Status.FORGOTTEN}'"}


@dataclass
class Forgotten:
    doc_ids: set[str] = field(default_factory=set)
    variants: set[str] = field(default_factory=set)
    """Other ids under which the same stories could come back."""
    spared: set[str] = field(default_factory=set)
    """Different stories for which a feed reused a forgotten id."""

    @classmethod
    def load(cls, lake: Lake) -> Self:
        forgotten = cls()
        for row in lake.read("forgotten").collect() if lake.has("forgotten") else []:
            forgotten.doc_ids.add(row.doc_id)
            forgotten.variants.update(row.variants)
            forgotten.spared.update(row.spared)
        return forgotten

    def matches_record(self) -> str:
        by_id = f"{sql_is_in('record_id', self.doc_ids)} AND NOT {sql_is_in('variant_id', self.spared)}"
        return f"(({by_id}) OR {sql_is_in('variant_id', self.doc_ids | self.variants)})"

    def redact(self, records: DataFrame) -> DataFrame:
        if not self.doc_ids:
            return records
        marked = records.withColumn("forgotten", F.expr(self.matches_record()))
        values = {name: F.expr(f"if(forgotten, {value}, {name})") for name, value in _REDACTION.items()}
        return marked.withColumns(values).drop("forgotten")


def forget(lake: Lake, doc_ids: list[str]) -> dict[str, Any]:
    """An id that the lake has not seen is kept out all the same."""
    lake.check("runs")
    with lock_lake(lake):
        for table in (*TABLES, RELATION_CANDIDATES):
            if lake.has(table):
                lake.check(table)
        named = sql_is_in("doc_id", doc_ids)
        documents = lake.read("documents").where(f"{named} OR {sql_is_in('record_id', doc_ids)}")
        found = documents.select("doc_id", "record_id", "text_hash").collect()
        known = {row.doc_id for row in found}
        records = lake.read("records").where(sql_is_in("record_id", {row.record_id for row in found}))
        copies = records.select("record_id", "text_hash", "variant_id").distinct().collect()
        mentions = lake.read("mentions").where(named).count()

        now = dt.datetime.now(dt.UTC)
        entries: dict[str, Any] = {
            doc_id: {"doc_id": doc_id, "variants": [], "spared": [], "forgotten_at": now} for doc_id in doc_ids
        }
        variants_by_text: dict[tuple[str, str], list[str]] = {}
        for record_id, text_hash, variant_id in copies:
            variants_by_text.setdefault((record_id, text_hash), []).append(variant_id)
        for doc_id, record_id, text_hash in found:
            variants = variants_by_text.get((record_id, text_hash), [])
            if doc_id in entries:
                entries[doc_id]["variants"] += variants
            else:
                entries[record_id]["spared"] += variants
        # This commit comes first: if the rest is cut short, `forget` or `maintain` finishes it.
        lake.create("forgotten")
        lake.append("forgotten", lake.rows("forgotten", list(entries.values())))
        purge(lake)
    return {
        "documents": sum(row.doc_id in entries for row in found),
        "mentions": mentions,
        "not_found": sorted(entries.keys() - known),
        "kept": sorted(known - entries.keys()),
    }


def purge(lake: Lake) -> None:
    """Apply everything that was ever forgotten. The caller holds the lake's lock."""
    forgotten = Forgotten.load(lake)
    if not forgotten.doc_ids:
        return
    for table in (RELATION_CANDIDATES, "mentions", "documents", "quarantine"):
        if lake.has(table):
            lake.delete(table, sql_is_in("doc_id", forgotten.doc_ids | forgotten.variants))
    lake.update("records", _REDACTION, f"status != '{Status.FORGOTTEN}' AND {forgotten.matches_record()}")
