"""Logging a bundle as a pyfunc model, and registering it."""

import shutil
import tempfile
import warnings
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import nfetc_conf
import nfetc_core
from nfetc_core import bundle
from nfetc_core.models.settings import ModelSettings, ProductionSettings
from nfetc_jobs.registry.resolve import BUNDLE_ARTIFACT, DIGEST_TAG
from nfetc_jobs.registry.store import MODEL_NAME, connect, open_store

if TYPE_CHECKING:
    from mlflow.models import ModelSignature


def register_bundle(folder: Path, *, run_id: str | None = None) -> str:
    """Register a verified bundle as the next version of `nfetc`, and return that version."""
    manifest = bundle.verify(folder)
    connect()
    with (
        open_store(f"register {folder}") as client,
        tempfile.TemporaryDirectory() as staging,
        warnings.catch_warnings(),
    ):
        import mlflow

        # Given an example, MLflow would load and run the model in every training job.
        warnings.filterwarnings("ignore", ".*input example was not provided")
        # Unlike `log_model`, this takes a run by its id and leaves the run's status alone.
        logged = mlflow.models.Model.log(
            artifact_path=None,
            flavor=mlflow.pyfunc,
            name="model",
            run_id=run_id,
            python_model=str(Path(__file__).with_name("pyfunc.py")),
            artifacts={
                BUNDLE_ARTIFACT: str(shutil.copytree(folder, Path(staging, BUNDLE_ARTIFACT))),
                "source": str(_copy_source(Path(staging, "source"), manifest.model)),
            },
            signature=_signature(),
            pip_requirements=_requirements(manifest.model),
        )
        with suppress(mlflow.MlflowException):  # It exists already; any other failure recurs in the next call.
            client.create_registered_model(MODEL_NAME)
        version = client.create_model_version(
            MODEL_NAME,
            source=logged.model_uri,
            run_id=run_id,
            model_id=logged.model_id,
            tags={DIGEST_TAG: manifest.digest, "nfetc.bundle": manifest.name},
        )
    return str(version.version)


def _copy_source(target: Path, model: ModelSettings) -> Path:
    """The code that serving needs, so that MLflow never asks a package index for a package named nfetc."""
    unneeded = ["__pycache__", nfetc_conf.RECIPES.name]
    if model.has_detector:  # Any other borrows the starter's.
        unneeded.append(nfetc_conf.STARTER.name)
    for package in (nfetc_core, nfetc_conf):
        shutil.copytree(package.__path__[0], target / package.__name__, ignore=shutil.ignore_patterns(*unneeded))
    return target


def _requirements(model: ModelSettings) -> list[str]:
    """What nfetc needs, at the versions installed here, and the extra that this family of models runs on."""
    from packaging.requirements import Requirement

    extra = "" if isinstance(model, ProductionSettings) else "torch"
    extra = "transformers" if getattr(model, "encoder", None) else extra
    required = [Requirement(line) for line in metadata.requires("nfetc") or []]
    return [
        *(f"{it.name}=={metadata.version(it.name)}" for it in required if it.marker is None),
        *(f"{it.name}{it.specifier}" for it in required if it.marker and it.marker.evaluate({"extra": extra})),
    ]


def _signature() -> "ModelSignature":
    from mlflow.models import ModelSignature
    from mlflow.types.schema import Array, ColSpec, DataType, Object, Property, Schema

    mention = Object(
        [
            *(Property(name, DataType.string) for name in ("text", "kind", "type")),
            *(Property(name, DataType.long) for name in ("start", "end", "sentence_start", "sentence_end", "entity")),
            Property("types", Array(DataType.string)),
            Property("scores", Array(DataType.double)),
        ]
    )
    return ModelSignature(Schema([ColSpec(DataType.string, "text")]), Schema([ColSpec(Array(mention), "mentions")]))
