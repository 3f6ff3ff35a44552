"""The Spark settings that nfetc chooses. A user's own always win."""

import os
import re
import sys
import tempfile
from pathlib import Path

from nfetc_core.errors import NfetcError
from nfetc_jobs.jars import delta_package, find_jars, s3_package

PROFILE_VARIABLE = "NFETC_SPARK_PROFILE"
EXECUTOR_WAIT = "spark.nfetc.executorWaitSeconds"

SESSION_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.maxBytesPerBatch": "4m",
    # Rows are whole articles, so the default of 4,096 at once can fill the heap.
    "spark.sql.parquet.columnarReaderBatchSize": "512",
    # Without this, each task holds and sorts all its rows by crawl date before it writes them, and there is only one.
    "spark.sql.maxConcurrentOutputFileWriters": "8",
}
"""These can be set on a running session, Spark Connect's included."""

# Left alone, the JVM spends 25 CPU-seconds optimising Spark's planner, which a nightly run barely uses again.
_OPTIMISE_LESS = (
    "-XX:Tier4InvocationThreshold=300000 -XX:Tier4MinInvocationThreshold=30000 "
    "-XX:Tier4CompileThreshold=1000000 -XX:Tier4BackEdgeThreshold=2000000"
)


def is_local(master: str) -> bool:
    return re.fullmatch(r"local(\[.*])?", master) is not None


def context_settings() -> dict[str, str]:
    """Those that can wait until the JVM has started, as it has under spark-submit."""
    settings = {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        # Spark's default is whichever python3 is on the PATH, which need not have this package.
        "spark.pyspark.python": os.environ.get("PYSPARK_PYTHON", sys.executable),
        EXECUTOR_WAIT: "900",
        # No table goes there, but Spark makes the folder, by default in the working directory.
        "spark.sql.warehouse.dir": Path(tempfile.gettempdir()).as_uri(),
    }
    # Hadoop opens the tables and pyarrow the input files. Both must find the same store.
    for variable, key in {"AWS_ENDPOINT_URL": "endpoint", "AWS_REGION": "endpoint.region"}.items():
        if value := os.environ.get(variable):
            settings |= {f"spark.hadoop.fs.s3a.{key}": value, f"spark.executorEnv.{variable}": value}
    if os.environ.get("AWS_ENDPOINT_URL"):
        settings["spark.hadoop.fs.s3a.path.style.access"] = "true"
    return settings


def launch_settings(master: str | None, *, s3: bool) -> dict[str, str]:
    """Everything for a JVM that nfetc starts itself."""
    profile = read_profile(Path(os.environ[PROFILE_VARIABLE])) if os.environ.get(PROFILE_VARIABLE) else {}
    # The 3 is attempts per task: plain local mode gives up at the first dead worker.
    master = master or profile.get("spark.master", "local[*,3]")
    logging = (Path(__file__).parent / "log4j2.properties").as_uri()
    settings = context_settings() | {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": str(sys.stderr.isatty()).lower(),
        "spark.driver.memory": "3g",
        "spark.driver.defaultJavaOptions": f"-Dlog4j2.configurationFile={logging}",
    }
    settings |= (_embedded_settings() if is_local(master) else {}) | profile | {"spark.master": master}

    jars = [str(jar) for jar in find_jars(s3=s3)]
    _extend(settings, "spark.driver.extraClassPath", jars, os.pathsep)
    if not is_local(master):
        _extend(settings, "spark.jars", jars, ",")
    # A profile names these for spark-submit. Here they are on the class path already, and need no network.
    packages = {name.strip() for name in settings.pop("spark.jars.packages", "").split(",")}
    if others := packages - {"", delta_package(), s3_package()}:
        settings["spark.jars.packages"] = ",".join(sorted(others))
    return settings


def _embedded_settings() -> dict[str, str]:
    cores = str(os.cpu_count() or 1)
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": f"-XX:+UseParallelGC {_OPTIMISE_LESS}",
        "spark.sql.shuffle.partitions": cores,
        "spark.sql.autoBroadcastJoinThreshold": "64m",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": cores,
        "spark.databricks.delta.snapshotPartitions": "1",
    }


def _extend(settings: dict[str, str], key: str, values: list[str], separator: str) -> None:
    settings[key] = separator.join(filter(None, [settings.get(key), *values]))


def read_profile(path: Path) -> dict[str, str]:
    """The settings in a file of spark-submit's `--properties-file` form."""
    if not path.is_file():
        raise NfetcError(f"{PROFILE_VARIABLE} names {path}, which is not a file.")
    return dict(re.findall(r"^[ \t]*(spark\.[^\s=]+)[ \t=]+(.*\S)", path.read_text("utf-8-sig"), re.MULTILINE))
