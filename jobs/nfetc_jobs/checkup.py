"""The checks of `nfetc doctor`. Each tries the real thing, and one failure does not hide the next."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pyspark.sql import SparkSession

from nfetc_core.crawl import storage
from nfetc_core.errors import NfetcError
from nfetc_jobs.jars import find_jars
from nfetc_jobs.lake import Lake
from nfetc_jobs.registry.resolve import resolve_model
from nfetc_jobs.registry.store import MODEL_NAME, open_store, tracking_uri
from nfetc_jobs.spark import connect_url, is_submitted, java_version, needs_s3, plain_errors, spark_session
from nfetc_jobs.spark_settings import is_local
from nfetc_udfs.probe import ask_workers, installed_versions, working_device
from nfetc_udfs.worker_model import ship_model

OK, FAILED, SKIPPED = "ok", "failed", "skipped"


class Finding(NamedTuple):
    check: str
    status: str
    detail: str


class _NotApplicableError(Exception):
    pass


class Checkup:
    def __init__(self, *, master: str | None, lake: str | None, model: str | None, device: str) -> None:
        self.master, self.lake, self.model, self.device = master, lake, model, device
        self.paths = [lake] if lake else []
        self._bundle: Path | None = None
        self._session: SparkSession | None = None
        self._cleanup = ExitStack()

    def findings(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], str]] = {
            "driver": installed_versions,
            "java": self._check_java,
            "jars": self._check_jars,
            "registry": _check_registry,
            "model": self._check_model,
            "spark": self._check_spark,
            "workers": self._check_workers,
            "devices": self._check_devices,
            "storage": self._check_storage,
        }
        with self._cleanup:
            for name, check in checks.items():
                try:
                    with plain_errors():
                        finding = Finding(name, OK, check())
                except _NotApplicableError as reason:
                    finding = Finding(name, SKIPPED, str(reason))
                except Exception as error:
                    finding = Finding(name, FAILED, str(error).strip().partition("\n\tat ")[0].replace("\n", " "))
                yield finding

    @property
    def _spark(self) -> SparkSession:
        if self._session is None:
            raise _NotApplicableError("Spark did not start")
        return self._session

    def _check_java(self) -> str:
        if connect_url(self.master):
            raise _NotApplicableError("the Spark Connect server has its own")
        return f"Java {java_version()}"

    def _check_jars(self) -> str:
        if connect_url(self.master) or is_submitted():
            raise _NotApplicableError("this Spark came with its own, which the storage check tries")
        return ", ".join(sorted({str(jar.parent) for jar in find_jars(s3=needs_s3(self.paths))}))

    def _check_model(self) -> str:
        resolved = resolve_model(self.model)
        self._bundle = resolved.path
        return resolved.version

    def _check_spark(self) -> str:
        self._session = self._cleanup.enter_context(spark_session(self.master, paths=self.paths))
        return f"Spark {self._spark.version} on {self._spark.conf.get('spark.master')}"

    def _check_workers(self) -> str:
        answers = ask_workers(self._spark, installed_versions)
        for host, versions in answers:
            if versions != installed_versions():
                raise NfetcError(f"{host} has {versions}. Install the driver's versions there.")
        return f"the driver's versions on {', '.join(host for host, _ in answers)}"

    def _check_devices(self) -> str:
        if self._bundle is None:
            raise _NotApplicableError("there is no model to try")
        model = ship_model(self._spark, self._bundle, device=self.device, mentions="named", min_score=None)
        answers = ask_workers(self._spark, partial(working_device, model))
        return "typed a sentence on " + ", ".join(f"{host} ({device})" for host, device in answers)

    def _check_storage(self) -> str:
        if self.lake:
            return _try_storage(self._spark, self.lake)
        if connect_url(self.master) or not is_local(f"{self._spark.conf.get('spark.master')}"):
            raise _NotApplicableError("give --lake")
        with TemporaryDirectory() as folder:
            return _try_storage(self._spark, folder)


def _check_registry() -> str:
    if find_spec("mlflow") is None:
        raise _NotApplicableError("nfetc[mlflow] is not installed, so only bundle folders can be used")
    with open_store("open the registry") as client:
        registered = client.search_registered_models(f"name = '{MODEL_NAME}'")
        aliases = client.get_registered_model(MODEL_NAME).aliases if registered else {}
    store = re.sub(r"//[^/]*@|\?.*", lambda secret: "//" if secret[0].startswith("//") else "", tracking_uri())
    return f"{store}, " + (f"champion is version {aliases['champion']}" if "champion" in aliases else "no champion yet")


def _try_storage(spark: SparkSession, folder: str) -> str:
    """Through both clients: pyarrow's, which opens input files, and Hadoop's, which opens tables."""
    lake, name = Lake(spark, folder), f"_doctor-{uuid.uuid4().hex}"
    system, path = storage.file_system(lake.path(name))
    system.create_dir(path)
    try:
        for host, answer in ask_workers(spark, partial(storage.exists, lake.path(name))):
            if answer != "True":
                raise NfetcError(f"{host} does not see {lake.root}. Use storage that every machine shares.")
        spark.range(100).write.format("delta").save(lake.path(name))
        if not lake.has(name):
            raise NfetcError(f"Spark wrote a table to {lake.root}, and the driver does not see it there.")
        spark.read.format("delta").load(lake.path(name)).collect()
    finally:
        system.delete_dir(path)
    return f"wrote, read and deleted a Delta table in {lake.root}"
