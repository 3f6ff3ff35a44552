"""Recent nights, each compared with the nights before it."""

import datetime as dt
import math
from collections import Counter
from dataclasses import dataclass, field
from statistics import median

from pyspark.sql import functions as F

from nfetc_jobs.lake.ledger import FAILED, SUCCEEDED
from nfetc_jobs.lake.locks import is_unfinished
from nfetc_jobs.lake.tables import Lake

BASELINE_NIGHTS = 7
_FEWEST_BASELINE_NIGHTS = 2


@dataclass(kw_only=True)
class Night:
    crawl_date: dt.date
    model_version: str | None = None
    documents: int = 0
    mentions: int = 0
    quarantined: int = 0
    root_types: dict[str, int] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)


def recent_nights(
    lake: Lake, *, count: int, until: dt.date | None = None, volume_factor: float = 2.5, mix_shift: float = 0.2
) -> list[Night]:
    """Oldest first."""
    runs = lake.read("runs").select("crawl_date", "status", "error", "model_version", "started_at").collect()
    dates = sorted({run.crawl_date for run in runs if until is None or run.crawl_date <= until})
    nights = {date: Night(crawl_date=date) for date in dates[-count - BASELINE_NIGHTS :]}
    for run in sorted(runs, key=lambda run: run.started_at):
        if night := nights.get(run.crawl_date):
            night.flags = [f"the last run failed: {run.error}"] if run.status == FAILED else []
            night.model_version = run.model_version if run.status == SUCCEEDED else night.model_version
    if nights:
        _count(lake, nights)
    earlier: list[Night] = []
    for night in nights.values():
        if is_unfinished(lake, night.crawl_date):
            night.flags.append("a run is in progress or was cut short")
        if night.model_version:
            night.flags += compare(night, earlier[-BASELINE_NIGHTS:], volume_factor=volume_factor, mix_shift=mix_shift)
            earlier.append(night)
    return list(nights.values())[-count:]


def _count(lake: Lake, nights: dict[dt.date, Night]) -> None:
    recent = F.col("crawl_date").isin(list(nights))
    typed = lake.read("documents").where(recent & (F.col("status") == "typed"))
    for date, rows in typed.groupBy("crawl_date").count().collect():
        nights[date].documents = rows
    for date, rows in lake.read("quarantine").where(recent).groupBy("crawl_date").count().collect():
        nights[date].quarantined = rows
    root = F.substring_index("type", "/", 2).alias("root")
    for date, name, rows in lake.read("mentions").where(recent).groupBy("crawl_date", root).count().collect():
        nights[date].root_types[name] = rows
        nights[date].mentions += rows


def compare(night: Night, baseline: list[Night], *, volume_factor: float, mix_shift: float) -> list[str]:
    """Sudden changes. Each test allows for chance, so that a small feed is not flagged every night."""
    flags = [] if night.documents else ["no document was typed"]
    if len(baseline) < _FEWEST_BASELINE_NIGHTS:
        return flags
    for measure in ("documents", "mentions"):
        now, usual = getattr(night, measure), median(getattr(earlier, measure) for earlier in baseline)
        if not usual / volume_factor <= now <= usual * volume_factor and abs(now - usual) > 2 * math.sqrt(usual):
            flags.append(f"volume: {now:,} {measure}, where {usual:,.0f} is usual")
    pooled: Counter[str] = sum((Counter(earlier.root_types) for earlier in baseline), Counter())
    if night.mentions and pooled:
        changes = {
            root: night.root_types.get(root, 0) / night.mentions - pooled[root] / pooled.total()
            for root in sorted(pooled.keys() | night.root_types.keys())
        }
        shift = sum(map(abs, changes.values())) / 2
        if shift > mix_shift + math.sqrt(1 / night.mentions + 1 / pooled.total()):
            root = max(changes, key=lambda root: abs(changes[root]))
            flags.append(f"type mix: {shift:.0%} of mentions moved; {root} by {100 * changes[root]:+.0f} points")
    return flags
