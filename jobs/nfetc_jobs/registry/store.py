"""Finding and opening the MLflow store."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

from nfetc_core.errors import NfetcError, require_extra

if TYPE_CHECKING:
    from mlflow import MlflowClient

MODEL_NAME = "nfetc"
EXPERIMENT = "nfetc"

_SQLITE = "sqlite:///"
# MLflow takes these from the environment only. The user's own values win.
_MLFLOW_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # stdout carries JSON
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # MLflow's own 7 spend four minutes on a mistyped port
}


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}{user_data_path('nfetc', ensure_exists=True)}/mlflow.db"


@contextmanager
def open_store(action: str) -> Iterator["MlflowClient"]:
    """A client, with MLflow's failures reported as "Cannot <action>"."""
    require_extra("mlflow")
    for name, value in _MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    import mlflow

    logging.getLogger("mlflow.store").setLevel(logging.WARNING)
    try:
        mlflow.set_tracking_uri(tracking_uri())
        yield mlflow.MlflowClient()
    except mlflow.MlflowException as error:
        empty = error.error_code == "RESOURCE_DOES_NOT_EXIST"
        advice = " `nfetc register` and `nfetc train` add versions to the store that MLFLOW_TRACKING_URI names."
        raise NfetcError(f"Cannot {action}. MLflow says: {error.message.rstrip('.')}.{advice * empty}") from error


def connect() -> "MlflowClient":
    """Point MLflow at the store and at the experiment `nfetc`, creating both on first use."""
    with open_store("open the MLflow store") as client:
        import mlflow

        uri = tracking_uri()
        if uri.startswith(_SQLITE) and client.get_experiment_by_name(EXPERIMENT) is None:
            # Left to itself, MLflow would put the artifacts under the working directory.
            artifacts = Path(uri.removeprefix(_SQLITE)).resolve().parent / "artifacts"
            client.create_experiment(EXPERIMENT, artifact_location=artifacts.as_uri())
        mlflow.set_experiment(EXPERIMENT)
        return client
