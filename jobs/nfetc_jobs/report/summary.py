"""What the report shows, aggregated in Spark. What reaches the driver does not grow with the night."""

import datetime as dt
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from nfetc_core.hierarchy import path_to
from nfetc_core.highlight import Row
from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.ledger import SUCCEEDED
from nfetc_jobs.night import read_night

NIGHTS = 14
NAMES_PER_TYPE = 10
MOST_TYPES = 300  # An ultra-fine model has ten thousand.
SAMPLES = 6
SAMPLE_CHARACTERS = {"title": 300, "text": 1_500}
QUARANTINE_REASONS = 20
_LONGEST_STRING = 200


@dataclass
class Night:
    date: dt.date
    documents: int = 0
    skipped: int = 0
    words: int = 0
    models: set[str] = field(default_factory=set)
    types: Counter[str] = field(default_factory=Counter)
    """Mentions by terminal type."""


@dataclass(frozen=True)
class Summary:
    nights: list[Night]
    """Oldest first. The last is the one reported."""
    names: dict[str, list[Row]]
    samples: list[tuple[Row, list[Row]]]
    quarantined: int
    reasons: list[Row]


def summarise(lake: Lake, date: dt.date) -> Summary:
    documents, mentions = read_night(lake, date)
    nights = _nights(lake, date)
    commonest = {name for leaf, _ in nights[-1].types.most_common(MOST_TYPES) for name in path_to(leaf)}
    names = defaultdict(list)
    for row in sorted(top_names(mentions, commonest).collect(), key=lambda row: row.rank):
        names[row.type].append(row.asDict())
    quarantine = lake.read("quarantine", date)
    reasons = [row.asDict() for row in quarantine_reasons(quarantine).take(QUARANTINE_REASONS)]
    quarantined = quarantine.count() if len(reasons) == QUARANTINE_REASONS else sum(row["records"] for row in reasons)
    return Summary(nights, dict(names), _samples(documents, mentions), quarantined, reasons)


def top_names(mentions: DataFrame, types: set[str]) -> DataFrame:
    """For each of the types, the names found in most documents, so that one long article cannot lead a list."""
    name = F.substring(F.regexp_replace("text", r"(?U)\s+", " "), 1, _LONGEST_STRING).alias("name")
    labels = mentions.where(F.col("kind") == "named").select("doc_id", name, F.explode("types").alias("type"))
    counts = labels.where(F.col("type").isin(sorted(types))).groupBy("type", "name")
    rank = F.row_number().over(Window.partitionBy("type").orderBy(F.desc("documents"), "name"))
    ranked = counts.agg(F.count_distinct("doc_id").alias("documents")).withColumn("rank", rank)
    return ranked.where(F.col("rank") <= NAMES_PER_TYPE)


def quarantine_reasons(quarantine: DataFrame) -> DataFrame:
    """Reasons that differ only in their numbers are one, shown by its first record. The commonest comes first."""
    first = F.min(F.struct("file", "line", F.substring("reason", 1, _LONGEST_STRING).alias("reason")))
    groups = quarantine.groupBy(F.regexp_replace("reason", r"\d+", ""))
    counted = groups.agg(F.count("*").alias("records"), first.alias("first"))
    return counted.select("records", "first.*").orderBy(F.desc("records"), "reason")


def _nights(lake: Lake, date: dt.date) -> list[Night]:
    earlier = lake.read("runs").where((F.col("status") == SUCCEEDED) & (F.col("crawl_date") < F.lit(date)))
    dates = [row[0] for row in earlier.select("crawl_date").distinct().orderBy(F.desc("crawl_date")).take(NIGHTS - 1)]
    nights = {day: Night(day) for day in sorted([*dates, date])}
    shown = F.col("crawl_date").isin(list(nights))

    typed = F.col("status") == "typed"
    volume = [F.count_if(typed), F.count_if(~typed), F.sum(F.when(typed, F.col("words")).otherwise(0))]
    for day, documents, skipped, words in (
        lake.read("documents").where(shown).groupBy("crawl_date").agg(*volume).collect()
    ):
        nights[day] = Night(day, documents, skipped, words or 0)
    mix = lake.read("mentions").where(shown).groupBy("crawl_date", "model_version", "type").count()
    for day, model, name, count in sorted(mix.collect()):
        nights[day].types[name] += count
        nights[day].models.add(model)
    return list(nights.values())


def _samples(documents: DataFrame, mentions: DataFrame) -> list[tuple[Row, list[Row]]]:
    """The openings of a few documents, picked by a hash of their ids: arbitrary, but the same each time."""
    ids = documents.where(F.col("status") == "typed").select("doc_id").orderBy(F.xxhash64("doc_id")).take(SAMPLES)
    chosen = F.col("doc_id").isin([row.doc_id for row in ids])
    openings = [F.substring(name, 1, length + 1).alias(name) for name, length in SAMPLE_CHARACTERS.items()]
    samples = sorted((row.asDict() for row in documents.where(chosen).select("doc_id", *openings).collect()), key=str)
    early = mentions.where(chosen & (F.col("end") <= max(SAMPLE_CHARACTERS.values())))
    shown = [row.asDict() for row in early.collect() if row["end"] <= SAMPLE_CHARACTERS[row["field"]]]
    for sample in samples:
        for name, length in SAMPLE_CHARACTERS.items():
            if len(sample[name] or "") > length:
                sample[name] = sample[name][:length] + "…"
    return [(sample, [row for row in shown if row["doc_id"] == sample["doc_id"]]) for sample in samples]
