"""Asks the workers what they have installed, which device they get, and what they can see."""

import platform
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version

import pyarrow as pa
from pyspark.sql import SparkSession

from nfetc_udfs.worker_model import WorkerModel, task_device


def ask_workers(spark: SparkSession, question: Callable[[], object]) -> list[tuple[str, str]]:
    """Each distinct host and answer, from one task for each slot."""
    answers = spark.range(1 << 16).mapInArrow(partial(_answer, question), "host string, answer string")
    return sorted({(row.host, row.answer) for row in answers.collect()})


def _answer(question: Callable[[], object], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    list(batches)  # Spark discards a worker that leaves its input unread
    yield pa.record_batch({"host": [platform.node()], "answer": [str(question())]})


def installed_versions() -> str:
    python = ".".join(platform.python_version_tuple()[:2])
    return ", ".join([f"Python {python}", *(f"{name} {version(name)}" for name in ("nfetc", "pyarrow", "numba"))])


def working_device(model: WorkerModel) -> str:
    model.load().type_texts(["Oslo is in Norway."])
    return task_device(model.device)
