import json
import time

import pytest

from nfetc_jobs.jars import find_jars
from tests.clusters.installation import SMALL
from tests.jobs.lake.nights import DATE, GATES, MERKEL, Tables, write_jsonl
from tests.loopback import free_port, serving

pytestmark = pytest.mark.slow
USE_THE_UDFS = """
import json, sys
from pyspark.sql import SparkSession
from nfetc_udfs import mentions_udf, type_mentions, type_spans

spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
df = spark.createDataFrame([("0", sys.argv[2], [[0, 6]])], "id string, text string, spans array<array<int>>")
found = [type_mentions(df), type_spans(df), df.select(mentions_udf()("text").alias("m")).selectExpr("inline(m)")]
print(json.dumps([[row.text for row in rows.collect()] for rows in found]))
"""


@pytest.fixture(scope="module")
def server(installed, tmp_path_factory):
    folder, port, web_port = tmp_path_factory.mktemp("connect"), free_port(), free_port()
    settings = SMALL | {
        "spark.master": "local[2]",
        "spark.ui.enabled": "true",
        "spark.ui.port": web_port,
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.extraClassPath": ":".join(map(str, find_jars())),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }
    command = [installed.bin / "spark-submit", *(f"--conf={key}={value}" for key, value in settings.items())]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    ready, log = f"http://127.0.0.1:{web_port}/api/v1/version", folder / "log"
    with serving(command, ready_url=ready, log=log, env=installed.environment(), cwd=folder) as process:
        while "Spark Connect server started" not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"


def test_every_command_on_a_lake_works_from_a_client_with_no_java(installed, server, feed, local_rows, tmp_path):
    lake = Tables(tmp_path / "lake")

    def nfetc(*arguments):
        return installed.nfetc_json(*arguments, "--lake", lake.path, "--master", server, JAVA_HOME=tmp_path)

    nfetc("run", feed, "--date", DATE)
    assert lake.visible() == local_rows

    for text in (MERKEL, GATES):  # a late file, and then its replacement
        nfetc("run", write_jsonl(tmp_path / "late.jsonl", {"id": "late", "text": text}), "--date", DATE)
    assert lake.texts()["late"] == GATES
    assert nfetc("forget", "late")["documents"] == 1
    nfetc("maintain", "--retain-hours", 0)
    assert lake.visible() == local_rows
    assert (
        len(nfetc("backfill", "--from", DATE, "--to", DATE, "--model", "starter", "--min-score", 0.9)["retyped"]) == 1
    )
    assert nfetc("status")["nights"][0]["documents"] == 200
    assert nfetc("doctor")["healthy"]


def test_the_udfs_use_nothing_that_connect_lacks(installed, server, starter):
    names = starter.type_texts([MERKEL])["text"].to_pylist()
    assert json.loads(installed.run("python", "-c", USE_THE_UDFS, server, MERKEL).stdout) == [names, ["Angela"], names]


def test_a_server_that_is_not_there_is_an_error_that_keeps_the_token_secret(installed, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    master = f"sc://{address}/;token=hush"
    refusal = installed.run("nfetc", "status", "--lake", tmp_path, "--master", master, exit_code=2).stderr
    assert f"No Spark Connect server answers at {address}." in refusal
    assert "hush" not in refusal
