"""Starts Spark's Python workers while the driver is still busy with a lake's bookkeeping."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pyspark.sql import SparkSession

from nfetc_udfs.worker_model import load_libraries


@contextmanager
def warming_workers(spark: SparkSession) -> Iterator[None]:
    """A failure here is dropped: the real job meets it again, and explains it."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: spark.range(1 << 16).mapInArrow(load_libraries, "id long").collect())
        yield
