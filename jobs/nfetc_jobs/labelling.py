"""The Spark job from raw text to training examples."""

import datetime as dt
from collections.abc import Iterable
from functools import partial, reduce
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from nfetc_core.crawl.listing import InputFile
from nfetc_core.crawl.records import ReadOptions, Status
from nfetc_core.datasets import read_examples
from nfetc_core.datasets.json_records import to_json_line
from nfetc_core.errors import NfetcError
from nfetc_core.supervision.labeller import LabelPlan
from nfetc_jobs.export.targets import TextTarget
from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.staging import parse_files
from nfetc_jobs.spark import count_task_slots
from nfetc_udfs.labels import EXAMPLE_COLUMNS, label_rows
from nfetc_udfs.worker_model import WorkerModel


def texts_of_files(spark: SparkSession, files: list[InputFile], options: ReadOptions) -> DataFrame:
    return _texts(parse_files(spark, [(file, 0) for file in files], options, count_task_slots(spark)))


def texts_of_nights(lake: Lake, first: dt.date | None, last: dt.date | None) -> DataFrame:
    dates = F.col("crawl_date").between(first or dt.date(1, 1, 1), last or dt.date.max)
    return _texts(lake.read("documents").where(dates))


def _texts(documents: DataFrame) -> DataFrame:
    text = F.concat_ws("\n\n", "title", "text").alias("text")
    return documents.select(text, F.lit(False).alias("labelled"), "status")


def texts_of_examples(spark: SparkSession, paths: Iterable[Path]) -> DataFrame:
    lines = pa.array((to_json_line(example) for path in paths for example in read_examples(path)), pa.string())
    rows = spark.createDataFrame(pa.table({"text": lines}))
    return rows.withColumns({"labelled": F.lit(True), "status": F.lit(Status.TYPED.value)})


def write_labels(
    parts: list[DataFrame], target: TextTarget, *, model: WorkerModel, plan: LabelPlan
) -> dict[str, object]:
    """Returns the counts of texts, and of each source's sentences and mentions."""
    texts, slots = reduce(DataFrame.unionByName, parts), count_task_slots(parts[0].sparkSession)
    texts = texts.persist()
    try:
        outcomes = {status: count for status, count in texts.groupBy("status").count().collect()}  # noqa: C416
        if not outcomes.get(Status.TYPED):
            raise NfetcError("There is no readable English text to label, so nothing was written.")
        # The same story from two feeds would count twice in training.
        usable = texts.where(F.col("status") == Status.TYPED.value).select("text", "labelled")
        distinct = usable.repartition(max(slots, outcomes[Status.TYPED] // 20_000), "text").distinct()
        examples = distinct.mapInArrow(partial(label_rows, model, plan), EXAMPLE_COLUMNS)
        totals = Observation()
        sums = [
            F.sum(F.when(F.col("source") == source, value).otherwise(0)).alias(f"{source} {name}")
            for source in plan.sources
            for name, value in (("sentences", F.lit(1)), ("mentions", F.col("mentions")))
        ]
        lines = examples.observe(totals, *sums).select("line")
        target.write(lines.repartition(1) if target.one_file else lines)
    finally:
        texts.unpersist()
    counts = totals.get
    sources = {s: {name: counts[f"{s} {name}"] or 0 for name in ("sentences", "mentions")} for s in plan.sources}
    return {"texts": outcomes.pop(Status.TYPED), "skipped": outcomes, "sources": sources}
