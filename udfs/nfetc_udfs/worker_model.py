"""Gets one model to every worker, and keeps it loaded there."""

from __future__ import annotations

import atexit
import os
import platform
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pyspark import TaskContext
from pyspark.errors import PySparkRuntimeError

from nfetc_core.errors import NfetcError

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import SparkSession

    from nfetc_core import Typer


@dataclass(frozen=True, kw_only=True)
class WorkerModel:
    """The few bytes that a task carries to find its model."""

    digest: str
    device: str
    mentions: str
    min_score: float | None

    def load(self) -> Typer:
        context = TaskContext.get()
        return _load(self, task_device(self.device), context.cpus() if context else 1)


def ship_model(
    spark: SparkSession, model: str | Path | None, *, device: str, mentions: str, min_score: float | None
) -> WorkerModel:
    """Resolve the model here, once, and have Spark carry it: workers need no shared disk and no registry."""
    from nfetc_core import bundle

    folder = bundle.locate(model)
    digest = bundle.verify(folder).digest
    archive = _archives() / _archive_name(digest)
    if not archive.exists():
        with zipfile.ZipFile(archive.with_suffix(".part"), "w", strict_timestamps=False) as packed:
            for file in sorted(folder.iterdir()):
                packed.write(file, file.name)
        archive.with_suffix(".part").rename(archive)
    try:
        spark.addArtifacts(str(archive), archive=True)
    except PySparkRuntimeError as error:
        if error.getCondition() != "DUPLICATED_ARTIFACT":  # the name holds the digest, so it is this very model
            raise
    return WorkerModel(digest=digest, device=device, mentions=mentions, min_score=min_score)


def load_libraries(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A task with no output, which pays the seconds that a new worker's first batch would."""
    from nfetc_core import Typer  # noqa: F401
    from nfetc_core.text import split_sentences, tokenize

    for _ in batches:  # Spark keeps a worker only if it has read all its input.
        split_sentences(tokenize(["Ready."]))
    yield from ()


def task_device(requested: str = "auto") -> str:
    """The GPU that Spark gave this task. Without one, `auto` is the CPU: the machine's GPUs may be someone else's."""
    context = TaskContext.get()
    gpu = context.resources().get("gpu") if context else None
    if gpu is None or requested not in ("auto", "cuda"):
        return "cpu" if requested == "auto" else requested
    address = gpu.addresses[0]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")  # CUDA numbers these from 0
    return f"cuda:{visible.index(address) if address in visible else address}"


@lru_cache(maxsize=2)
def _load(model: WorkerModel, device: str, threads: int) -> Typer:
    from pyspark import SparkFiles

    from nfetc_core import Typer

    folder = SparkFiles.get(_archive_name(model.digest))
    try:
        typer = Typer.load(folder, device=device, threads=threads, mentions=model.mentions, min_score=model.min_score)
    except NfetcError as error:
        if not device.startswith("cuda"):
            raise
        raise NfetcError(f"A task on {platform.node()} cannot use its GPU, {device}. {error}") from None
    if typer.digest != model.digest:
        raise NfetcError("The model's folder changed while it was being sent to the workers. Run again.")
    return typer


def _archive_name(digest: str) -> str:
    return f"nfetc-{digest[:24]}.zip"


@cache
def _archives() -> Path:
    """Spark serves a file from where it lies, to executors that may join much later."""
    folder = tempfile.mkdtemp(prefix="nfetc-bundles-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
