import shutil

import pytest
from pyspark.sql import functions as F

from nfetc_core import Typer
from nfetc_core.errors import NfetcError
from nfetc_udfs import mentions_udf, type_mentions, type_spans
from nfetc_udfs.worker_model import ship_model

TEXTS = ["😀 Angela Merkel met Barack Obama in Berlin.", None, "", "nothing here", "Bill Gates founded Microsoft."]


@pytest.fixture(scope="module")
def articles(spark):
    return spark.createDataFrame(list(enumerate(TEXTS)), "key long, `the.body` string")


def rows(df):
    return sorted(df.toArrow().to_pylist(), key=lambda row: (row["doc_id"], row["start"]))


def test_type_mentions_gives_the_typers_rows(articles, starter):
    expected = starter.type_texts(TEXTS).to_pylist()
    assert expected
    assert rows(type_mentions(articles, "the.body", "key")) == expected
    assert type_mentions(articles.limit(0), "the.body", "key").count() == 0


def test_the_pandas_udf_works_in_select_and_sql(spark, articles, starter):
    udf = mentions_udf()
    nested = articles.select(F.col("key").cast("string").alias("doc_id"), udf("`the.body`").alias("found"))
    found = nested.select("doc_id", F.lit("text").alias("field"), F.inline("found"))
    assert rows(found) == starter.type_texts(TEXTS).to_pylist()

    spark.udf.register("mentions", udf)
    row = spark.sql("SELECT mentions('Bill Gates spoke.')[0].text AS name, mentions(string(NULL)) AS none").first()
    assert (row.name, row.none) == ("Bill Gates", [])


@pytest.mark.parametrize("spans_type", ["array<struct<start:long,end:long>>", "array<array<int>>"])
def test_type_spans_types_the_spans_that_it_is_given(spark, starter, spans_type):
    spans = [[(2, 15), (36, 42)], None, [], [], [(19, 28)]]
    df = spark.createDataFrame(
        list(zip(range(5), TEXTS, spans, strict=True)), f"id int, text string, spans {spans_type}"
    )
    assert rows(type_spans(df)) == starter.type_spans(TEXTS, [some or [] for some in spans]).to_pylist()


def test_workers_do_not_need_the_models_folder(articles, tiny_bundle, tmp_path):
    folder = shutil.copytree(tiny_bundle, tmp_path / "bundle")
    found = type_mentions(articles, "the.body", "key", folder)
    shutil.rmtree(folder)
    assert rows(found) == Typer.load(tiny_bundle, device="cpu").type_texts(TEXTS).to_pylist()


def test_a_worker_loads_its_model_once_and_without_mlflow(spark):
    model = ship_model(spark, None, device="auto", mentions="named", min_score=None)

    def report(batches):
        import os
        import sys

        import pyarrow as pa

        list(batches)
        typer = model.load()
        typer.uses = getattr(typer, "uses", 0) + 1
        yield pa.record_batch({"pid": [os.getpid()], "uses": [typer.uses], "mlflow": ["mlflow" in sys.modules]})

    tasks = spark.range(12, numPartitions=12).mapInArrow(report, "pid long, uses long, mlflow boolean").collect()
    assert sum(task.uses == 1 for task in tasks) == len({task.pid for task in tasks}) < 12
    assert not any(task.mlflow for task in tasks)


def test_a_wrong_column_is_named(articles):
    with pytest.raises(NfetcError, match=r"text_col: no column 'the_body'.*Did you mean 'the\.body'"):
        type_mentions(articles, "the_body", "key")
    with pytest.raises(NfetcError, match="holds bigint, not text"):
        type_mentions(articles, "key", "key")
