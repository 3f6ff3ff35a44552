"""Compares what a date should hold, given all its records, with what `documents` holds now."""

from collections import Counter
from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from nfetc_core.crawl.identity import DUPLICATE, Claim
from nfetc_core.crawl.records import Status
from nfetc_udfs.crawl import judge_records

RECORD_KEY = ["run_id", "source_file", "position"]
_MENTIONS_DEPEND_ON = ["text_hash", "title", "status"]
_ALSO_STORED = ["url", "date", "source_file"]
_ACTIONS = ["add_mentions", "drop_mentions", "add_document", "drop_document"]


@dataclass
class Totals:
    outcomes: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    problems: int = 0
    words: int = 0
    """In the documents to be typed."""


def make_plan(records: DataFrame, documents: DataFrame, *, retype_all: bool) -> DataFrame:
    """A row for each record, and for each document that no record backs any longer, saying what to do. No text."""
    has_problem = F.col("reason").isNotNull().alias("has_problem")
    claims = records.select(*RECORD_KEY, "arrival", "words", has_problem, *Claim._fields, *_revisions(""))
    ordered = claims.repartition("record_id").sortWithinPartitions("record_id", "arrival", "source_file", "position")
    schema = StructType([*claims.schema]).add("outcome", "string").add("doc_id", "string")
    judged = ordered.mapInArrow(judge_records, schema)
    both = judged.join(documents.select("doc_id", *_revisions("stored_")), "doc_id", "full")

    wanted = F.col("doc_id").isNotNull() & F.col("run_id").isNotNull()
    stored = F.col("stored_row").isNotNull()
    same_content = F.col("content").eqNullSafe(F.col("stored_content"))
    same_row = F.col("row").eqNullSafe(F.col("stored_row"))
    add_mentions = wanted & (F.col("status") == Status.TYPED.value) & (~same_content | F.lit(retype_all))
    typed_before = (F.col("outcome") == "typed") & ~add_mentions
    return both.select(
        *RECORD_KEY,
        "doc_id",
        "words",
        "has_problem",
        F.when(typed_before, DUPLICATE).otherwise(F.col("outcome")).alias("outcome"),
        add_mentions.alias("add_mentions"),
        (stored & ~same_content).alias("drop_mentions"),
        (wanted & ~same_row).alias("add_document"),
        (stored & ~same_row).alias("drop_document"),
    )


def total(plan: DataFrame, *, counted: Column) -> Totals:
    """`counted` picks the records whose outcomes go in this run's books."""
    groups = plan.groupBy(F.when(counted, F.col("outcome")).alias("outcome"), "has_problem", *_ACTIONS)
    totals = Totals()
    for group in groups.agg(F.count("*").alias("rows"), F.sum("words").alias("words")).collect():
        if group.outcome:
            totals.outcomes[group.outcome] += group.rows
            totals.problems += group.rows if group.has_problem else 0
        totals.actions.update({action: group.rows for action in _ACTIONS if group[action]})
        totals.words += group.words if group.add_mentions else 0
    return totals


def _revisions(prefix: str) -> list[Column]:
    return [
        F.xxhash64(*_MENTIONS_DEPEND_ON).alias(f"{prefix}content"),
        F.xxhash64(*_MENTIONS_DEPEND_ON, *_ALSO_STORED).alias(f"{prefix}row"),
    ]
