"""Starts Spark with Delta: embedded, on a cluster, under spark-submit or through Spark Connect."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nfetc_core.errors import NfetcError, require_extra
from nfetc_jobs.jars import delta_package, s3_package
from nfetc_jobs.spark_settings import EXECUTOR_WAIT, SESSION_SETTINGS, context_settings, is_local, launch_settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

OLDEST_JAVA = 17
_SECONDS_TO_CONNECT = 20

master_option = click.option(
    "--master",
    metavar="URL",
    help="A Spark master, or sc://HOST for Spark Connect. Default: spark-submit's, else embedded on all cores.",
)
lake_option = click.option("--lake", required=True, metavar="DIR", help="The tables' folder, local or s3a://.")


@contextmanager
def spark_session(master: str | None = None, *, paths: Iterable[str] = ()) -> Iterator[SparkSession]:
    """A session for one command. `paths` are those that Spark will open, since s3a:// needs more jars.

    A session that was already running is used as it is, and left running.
    """
    require_extra("spark")
    from pyspark.sql import SparkSession

    running = SparkSession.getActiveSession()
    with plain_errors():
        spark = running or start_spark(master, paths=paths)
        try:
            yield spark
        finally:
            if running is None:
                spark.stop()


@contextmanager
def plain_errors() -> Iterator[None]:
    """A mistake that a worker or the JVM found arrives wrapped in tracebacks. Unwrap those that a user can fix."""
    try:
        yield
    except NfetcError:
        raise
    except Exception as error:
        if explanation := _explain(str(error)):
            raise NfetcError(explanation) from error
        raise


def _explain(trace: str) -> str | None:
    if found := re.search(r"^\s*nfetc_core\.[\w.]+Error: (.+)$", trace, re.MULTILINE):
        return found[1]
    found = re.search(r"No module named '\w+'|Cannot run program \"[^\"]+\"|(?<=VERSION_MISMATCH] )[^,]+", trace)
    if found and "worker" in trace.lower():
        return (
            f"Spark's workers cannot run nfetc: {found[0]}. Install the same Python and nfetc[spark] on each, "
            "at the driver's path or at the one that spark.pyspark.python names."
        )
    if re.search(r"catalog plugin class.*Delta|find the data source: delta|DELTA_CONFIGURE_SPARK", trace):
        return f"This Spark lacks Delta. Start it with --packages {delta_package()} and Delta's extension and catalog."
    if "S3AFileSystem not found" in trace:
        return f"This Spark cannot open s3a://. Add {s3_package()} to its packages."
    return None


def connect_url(master: str | None) -> str | None:
    url = master or os.environ.get("SPARK_REMOTE", "")
    return url if url.startswith("sc://") else None


def is_submitted() -> bool:
    """True where spark-submit started the JVM, with the user's master and jars."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def start_spark(master: str | None = None, *, paths: Iterable[str] = ()) -> SparkSession:
    require_extra("spark")
    url = connect_url(master)
    spark = _connect(url) if url else _start_driver(master, s3=needs_s3(paths))
    for key, value in SESSION_SETTINGS.items():
        if spark.conf.get(key, None) is None:
            spark.conf.set(key, value)
    return spark


def needs_s3(paths: Iterable[str]) -> bool:
    return any(str(path).startswith(("s3a://", "s3://")) for path in paths)


def _connect(url: str) -> SparkSession:
    import grpc  # type: ignore[import-untyped]
    from pyspark.errors import PySparkValueError
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.client import DefaultChannelBuilder

    # Left to itself, the client spends ten minutes on a mistyped address.
    try:
        address = DefaultChannelBuilder(url)
        with address.toChannel() as channel:
            grpc.channel_ready_future(channel).result(_SECONDS_TO_CONNECT)
    except grpc.FutureTimeoutError as error:
        raise NfetcError(f"No Spark Connect server answers at {address.endpoint}.") from error
    except (PySparkValueError, ValueError) as error:  # its message would repeat a token
        raise NfetcError("A Spark Connect address has the form sc://HOST:PORT/;key=value.") from error
    return SparkSession.Builder().appName("nfetc").remote(url).getOrCreate()


def _start_driver(master: str | None, *, s3: bool) -> SparkSession:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    if is_submitted():
        SparkContext._ensure_initialized()  # lets SparkConf see what was submitted
        settings = context_settings() | dict(SparkConf().getAll()) | ({"spark.master": master} if master else {})
    else:
        java_version()
        settings = launch_settings(master, s3=s3)
    master = settings["spark.master"]
    wants_gpu = float(settings.get("spark.task.resource.gpu.amount", 0)) > 0
    if wants_gpu and is_local(master):
        raise NfetcError(
            "Embedded Spark assigns no GPUs, so tasks that ask for one would wait for ever. "
            "Name a cluster with --master, or use --device cuda without the GPU profile."
        )
    try:
        with _children_print_to_stderr():
            spark = SparkSession.Builder().appName("nfetc").config(map=dict(settings)).getOrCreate()
    except Exception as error:
        cause = next((line for line in str(error).splitlines() if line.startswith(": ")), f": {error}")
        raise NfetcError(_explain(str(error)) or f"Spark did not start with master '{master}'{cause}") from error
    spark.sparkContext.pythonExec = settings["spark.pyspark.python"]
    if not is_local(master):
        _wait_for_an_executor(spark, seconds=float(settings[EXECUTOR_WAIT]), wants_gpu=wants_gpu)
    return spark


@contextmanager
def _children_print_to_stderr() -> Iterator[None]:
    """The JVM inherits standard output, where Delta's VACUUM would print into the result of `--json`."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _wait_for_an_executor(spark: SparkSession, *, seconds: float, wants_gpu: bool) -> None:
    """Spark would wait for ever. And a job that locked the lake first could deadlock with one that has the cores."""
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(spark.range(1, numPartitions=1).collect).result(seconds)
        except BaseException as error:
            spark.stop()  # which ends the thread's job
            if not isinstance(error, TimeoutError):
                raise
            needs = "a free GPU" if wants_gpu else "the cores and memory that were asked for"
            raise NfetcError(
                f"The cluster gave no executor in {seconds:.0f} s. Does any worker have {needs}? "
                f"If it is only busy, raise {EXECUTOR_WAIT}."
            ) from error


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

    last: int = spark.range(1 << 16).select(F.spark_partition_id()).tail(1)[0][0]
    return last + 1
