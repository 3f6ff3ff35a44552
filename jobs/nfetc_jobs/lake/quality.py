"""Stops a run whose input is too damaged to publish."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nfetc_core.crawl.records import Status
from nfetc_core.errors import NfetcError

DEFAULT_MAX_QUARANTINED = 0.1
# One bad line among five says little about a feed.
SMALL_RUN_RECORDS = 100
SMALL_RUN_MAX_QUARANTINED = 0.5


def commonest_problems(records: DataFrame) -> list[dict[str, Any]]:
    reasons = records.where(F.col("reason").isNotNull()).groupBy("reason")
    found = reasons.agg(F.count("*").alias("records"), F.min(F.struct("source_file", "line")).alias("first"))
    return [
        {"reason": row.reason, "records": row.records, "first": f"{row.first.source_file}:{row.first.line}"}
        for row in found.orderBy(F.desc("records"), "first").limit(5).collect()
    ]


def check_share(*, quarantined: int, read: int, limit: float | None, problems: list[dict[str, Any]]) -> None:
    if limit is None:
        limit = SMALL_RUN_MAX_QUARANTINED if read < SMALL_RUN_RECORDS else DEFAULT_MAX_QUARANTINED
    if quarantined == read or quarantined > limit * read:
        over = "" if quarantined == read else f", over the limit of {limit:.0%} (--max-quarantined)"
        causes = "; ".join(f"{problem['first']}: {problem['reason']}" for problem in problems[:3])
        raise NfetcError(f"{quarantined} of {read} records cannot be read{over}, so nothing was changed. {causes}")


def check_replacements(records: DataFrame, replaced: set[str]) -> None:
    """A file that was emptied or ruined must not erase the documents that it held."""
    readable = records.where(F.col("status") != Status.QUARANTINED.value).select("source_file").distinct()
    if ruined := replaced - {row.source_file for row in readable.collect()}:
        raise NfetcError(
            f"{min(ruined)} has changed and now holds no readable record, so nothing was changed. "
            "Restore the file, or leave it out of the input to keep its documents."
        )
