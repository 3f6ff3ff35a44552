"""Starts Spark with Delta: embedded, on a cluster, under spark-submit or through Spark Connect."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nfetc_core.errors import NfetcError, require_extra

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PROFILE_VARIABLE = "NFETC_SPARK_PROFILE"
OLDEST_JAVA = 17

master_option = click.option(
    "--master",
    metavar="URL",
    help="A Spark master, or sc://HOST for Spark Connect. Default: spark-submit's, else embedded on all cores.",
)
lake_option = click.option("--lake", required=True, metavar="DIR", help="The tables' folder, local or s3a://.")

_DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}


@contextmanager
def spark_session(master: str | None = None, *, paths: Iterable[str] = ()) -> Iterator[SparkSession]:
    """A session for one command. `paths` are those that Spark will open, since s3a:// needs more jars.

    A session that was already running is used as it is, and left running.
    """
    require_extra("spark")
    from pyspark.sql import SparkSession

    running = SparkSession.getActiveSession()
    spark = running or start_spark(master, paths=paths)
    try:
        with plain_worker_errors():
            yield spark
    finally:
        if running is None:
            spark.stop()


@contextmanager
def plain_worker_errors() -> Iterator[None]:
    """A user's mistake that a worker found arrives wrapped in two tracebacks. Unwrap it."""
    try:
        yield
    except Exception as error:
        if found := re.search(r"^\s*nfetc_core\.[\w.]+Error: (.+)$", str(error), re.MULTILINE):
            raise NfetcError(found[1]) from error
        raise


def start_spark(master: str | None = None, *, paths: Iterable[str] = ()) -> SparkSession:
    require_extra("spark")
    from pyspark.sql import SparkSession

    builder = SparkSession.Builder().appName("nfetc")
    master = master or os.environ.get("SPARK_REMOTE")
    if master and master.startswith("sc://"):
        return builder.remote(master).getOrCreate()
    if "PYSPARK_GATEWAY_PORT" in os.environ:  # spark-submit started the JVM, with the user's master and jars
        return (builder.master(master) if master else builder).config(map=dict(_DELTA)).getOrCreate()

    java_version()
    profile = read_profile(Path(os.environ[PROFILE_VARIABLE])) if os.environ.get(PROFILE_VARIABLE) else {}
    # The 3 is attempts per task: plain local mode gives up at the first dead worker.
    master = master or profile.get("spark.master", "local[*,3]")
    settings = _settings(master, s3=any(str(path).startswith(("s3a://", "s3://")) for path in paths)) | profile
    logging = (Path(__file__).parent / "log4j2.properties").as_uri()
    settings.setdefault("spark.driver.defaultJavaOptions", f"-Dlog4j2.configurationFile={logging}")
    try:
        spark = builder.config(map=dict(settings)).master(master).getOrCreate()
    except Exception as error:
        cause = next((line for line in str(error).splitlines() if line.startswith(": ")), f": {error}")
        raise NfetcError(f"Spark did not start with master '{master}'{cause}") from error
    # Spark's default is whichever python3 is on the PATH, which need not have this package.
    python = settings.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON", sys.executable)
    spark.sparkContext.pythonExec = python
    return spark


def _settings(master: str, *, s3: bool) -> dict[str, str]:
    from nfetc_jobs.jars import find_jars

    jars = [str(jar) for jar in find_jars(s3=s3)]
    settings = _DELTA | {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": str(sys.stderr.isatty()).lower(),
        "spark.driver.memory": "3g",
        "spark.driver.extraClassPath": os.pathsep.join(jars),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.compression.codec": "zstd",
        "spark.sql.execution.arrow.maxBytesPerBatch": "4m",
        # Rows are whole articles, so the default of 4,096 at once can fill the heap.
        "spark.sql.parquet.columnarReaderBatchSize": "512",
    }
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):  # which pyarrow reads by itself
        settings |= {"spark.hadoop.fs.s3a.endpoint": endpoint, "spark.hadoop.fs.s3a.path.style.access": "true"}
    if region := os.environ.get("AWS_REGION"):
        settings["spark.hadoop.fs.s3a.endpoint.region"] = region
    if not re.fullmatch(r"local(\[.*])?", master):
        return settings | {"spark.jars": ",".join(jars)}
    return settings | {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.sql.shuffle.partitions": str(os.cpu_count() or 1),
        "spark.sql.autoBroadcastJoinThreshold": "64m",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(os.cpu_count() or 1),
        "spark.databricks.delta.snapshotPartitions": "1",
    }


def read_profile(path: Path) -> dict[str, str]:
    """The settings in a file of spark-submit's `--properties-file` form."""
    if not path.is_file():
        raise NfetcError(f"{PROFILE_VARIABLE} names {path}, which is not a file.")
    return dict(re.findall(r"^[ \t]*(spark\.[^\s=]+)[ \t=]+(.*\S)", path.read_text("utf-8-sig"), re.MULTILINE))


def java_version() -> int:
    """The major version of the Java that Spark will start, which must be new enough."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(Path(home) / "bin" / "java" if home else "java")
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr if java else ""
    found = re.search(r'version "(?:1\.)?(\d+)', banner)
    if found and int(found[1]) >= OLDEST_JAVA:
        return int(found[1])
    where = f"in JAVA_HOME ({home})" if home else "on the PATH"
    problem = f"the one {where} is Java {found[1]}" if found else f"there is none {where}"
    raise NfetcError(f"Spark needs Java {OLDEST_JAVA} or newer, and {problem}. Install a JDK, or set JAVA_HOME.")


def count_task_slots(spark: SparkSession) -> int:
    """How many tasks can run at once, found without the SparkContext that Spark Connect lacks."""
    from pyspark.sql import functions as F

    last: int = spark.range(1 << 16).select(F.spark_partition_id().alias("task")).agg(F.max("task")).collect()[0][0]
    return last + 1
