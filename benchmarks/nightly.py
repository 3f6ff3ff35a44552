"""`nfetc run` from a cold start on one large gzip file, beside bare `Typer`s and spaCy in a pandas UDF."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks import peers
from benchmarks.inputs import count, shuffled_documents, write_crawl
from benchmarks.measuring import Bench, Row, in_new_process, measured, run_nfetc
from benchmarks.typer import time_typer


def _write(bench: Bench, name: str, words: int) -> Path:
    return write_crawl(bench.scratch / name, shuffled_documents(bench.data, words=bench.words(words), seed=words))


def _spacy_udf(bench: Bench) -> Row:
    from nfetc_jobs.spark import spark_session

    texts = shuffled_documents(bench.data, words=bench.words(3_000_000), seed=1)
    with spark_session() as spark:
        crawl = spark.read.json(str(write_crawl(bench.scratch / "spacy.jsonl", texts)))
        cores, entities = spark.sparkContext.defaultParallelism, peers.spacy_udf()
        crawl.limit(2 * cores).repartition(cores).select(entities("text")).collect()  # loads the model on each worker
        with measured("spaCy in a pandas UDF, to Delta", count(texts)) as row:
            typed = crawl.repartition(cores).select("id", entities("text").alias("entities"))
            typed.write.format("delta").save(str(bench.scratch / "spacy"))
    return row


def measure(bench: Bench) -> Iterator[Row]:
    texts, cores = shuffled_documents(bench.data, words=bench.words(1_500_000), seed=2), psutil.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        alone = list(pool.map(lambda _: in_new_process(time_typer, "", texts, {}), range(cores)))
    bare = Row(f"{cores} bare `Typer`s", cores * count(texts), max(row.seconds for row in alone), alone[0].megabytes)
    yield bare
    spacy = in_new_process(_spacy_udf, bench)
    yield spacy
    for words in (3_000_000, 30_000_000):
        crawl, lake = in_new_process(_write, bench, f"{words}.jsonl.gz", words), bench.scratch / f"lake-{words}"
        psutil.cpu_percent()
        with measured("`nfetc run`, one gzip file, new lake") as row:
            summary = json.loads(run_nfetc("run", crawl, "--lake", lake, "--date", "2024-01-01", "--json"))
        start_up, row.words, row.seconds = row.seconds - summary["seconds"], summary["words"], summary["seconds"]
        stored = sum(path.stat().st_size for path in lake.rglob("*") if path.is_file())
        row.note = (
            f"{row.speed / spacy.speed:.1f}× spaCy, {row.speed / bare.speed:.0%} of bare; start-up and exit "
            f"{start_up:.0f} s more; cores {psutil.cpu_percent():.0f}% busy; {summary['mentions']:,} mentions; "
            f"{stored / 1e6:.0f} MB stored; {summary['timings']}"
        )
        yield row
