"""Every Spark feature, in one warm session."""

import io
import itertools
import json
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.families import train_briefly
from benchmarks.inputs import count, html_pages, shuffled_documents, write_crawl, write_warc
from benchmarks.measuring import Bench, Row, in_new_process, measured
from benchmarks.typer import spans_of

_FORMATS = {
    "JSON Lines": "a.jsonl",
    "zstd JSON Lines": "a.jsonl.zst",
    "JSON": "a.json",
    "Parquet": "a.parquet",
    "CSV": "a.csv",
    "TSV": "a.tsv",
    "WET": "a.wet",
}


def _command(*arguments: object) -> str:
    from nfetc_jobs.cli import main

    with redirect_stdout(io.StringIO()) as output:
        if main([str(argument) for argument in arguments], standalone_mode=False):
            raise RuntimeError(f"nfetc {arguments[0]} failed")
    return output.getvalue()


def measure(bench: Bench) -> Iterator[Row]:
    from nfetc_jobs.spark import spark_session

    with spark_session() as spark:
        texts = shuffled_documents(bench.data, words=bench.words(2_000_000), seed=3)
        yield from _nights(bench, spark, texts)
        yield from _downstream(bench, texts)
        yield from _udfs(bench, spark, texts)


def _nights(bench: Bench, spark: Any, texts: list[str]) -> Iterator[Row]:
    """One lake and the same workers throughout, so the memory column shows whether they grow."""
    from nfetc_core.crawl.pages import extract_article

    days, scratch = itertools.count(1), bench.scratch

    def night(name: str, *arguments: object) -> Row:
        with measured(f"`nfetc run`, {name}") as row:
            summary = _command(
                "run", *arguments, "--lake", scratch / "lake", "--date", f"2024-01-{next(days):02}", "--json"
            )
        row.words = json.loads(summary)["words"]
        return row

    yield night("10 articles, first night", write_crawl(scratch / "first.jsonl", texts[:10]))
    for name, file in _FORMATS.items():
        yield night(name, write_crawl(scratch / file, texts))
    spark.read.parquet(str(scratch / "a.parquet")).write.format("delta").save(str(scratch / "delta"))
    yield night("Delta", scratch / "delta")
    yield night("`--mentions all`", scratch / "a.jsonl", "--mentions", "all")
    tweets = shuffled_documents(bench.data, words=bench.words(2_000_000), words_per_document=15, seed=4)
    yield night("tweets", write_crawl(scratch / "tweets.jsonl", tweets))
    yield night(f"{len(tweets[:20_000]):,} text files", write_crawl(scratch / "tiny", tweets[:20_000]))
    yield night("10 articles", scratch / "first.jsonl")

    pages = html_pages(bench.data) * max(int(150 * bench.scale), 1)
    cores = spark.sparkContext.defaultParallelism
    crawl = night("WARC", *(write_warc(scratch / f"{core}.warc.gz", pages) for core in range(cores)))
    with measured("HTML extraction alone, one core", crawl.words // cores) as extraction:
        for page in pages:
            extract_article(page, charset=None)
    crawl.note = (
        f"{cores * len(pages):,} pages; {crawl.speed / (cores * extraction.speed):.0%} of extraction on all cores"
    )
    yield from (crawl, extraction)


def _downstream(bench: Bench, texts: list[str]) -> Iterator[Row]:
    lake, date, out = ("--lake", bench.scratch / "lake"), "2024-01-02", bench.scratch
    dates = ("--from", date, "--to", date)
    commands: dict[str, tuple[object, ...]] = {
        f"export --format {form}": ("export", "--date", date, "--format", form, "--out", out / f"export-{form}")
        for form in ("delta", "opennre", "tacred", "docred")
    }
    commands["report"] = ("report", "--date", date, "--out", out / "report.html")
    commands["label --teacher"] = ("label", *dates, "--teacher", "starter", "--out", out / "taught")
    commands["label --kb"] = ("label", *dates, "--kb", bench.data / "kb", "--source", "kb", "--out", out / "matched")
    commands["backfill"] = ("backfill", *dates, "--model", "starter", "--min-score", 0.9)
    for name, arguments in commands.items():
        with measured(f"`nfetc {name}`", count(texts)) as row:
            _command(*arguments, *lake)
        yield row


def _udfs(bench: Bench, spark: Any, texts: list[str]) -> Iterator[Row]:
    import pyarrow as pa
    from pyspark.sql import functions as F

    from nfetc_udfs import mentions_udf, type_mentions, type_spans

    def frame(some: list[str]) -> Any:
        table = pa.table({"id": range(len(some)), "text": some, "spans": [list(map(list, s)) for s in spans_of(some)]})
        rows = spark.createDataFrame(table).repartition(spark.sparkContext.defaultParallelism).cache()
        rows.count()
        return rows

    def timed(name: str, some: list[str], rows: Any) -> Row:
        with measured(name, count(some)) as row:
            rows.write.format("noop").mode("overwrite").save()
        return row

    documents = frame(texts)
    yield timed("`type_mentions`, 10 articles", texts[:10], type_mentions(frame(texts[:10])))
    yield timed("`type_mentions`", texts, type_mentions(documents))
    yield timed("`mentions_udf`", texts, documents.select(mentions_udf()("text")))
    yield timed("`type_spans`", texts, type_spans(documents))
    paper: Path = in_new_process(train_briefly, bench, "figer-paper")[0]
    few, predict = texts[: len(texts) // 20 + 1], peers.paper_udf(paper)
    frame(few[:4]).select(predict("text", F.to_json("spans"))).collect()  # loads the model on each worker
    yield timed(
        "the paper's model under `predict_batch_udf`, given spans",
        few,
        frame(few).select(predict("text", F.to_json("spans"))),
    )
