import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# On a busy machine, torch's spinning threads would starve each other.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

pytest_plugins = ["tests.spark_fixtures"]


@pytest.fixture(scope="session", autouse=True)
def private_store(tmp_path_factory):
    """Keep every test out of the user's own MLflow store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user-data")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the measuring data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def starter():
    from nfetc_core import Typer

    return Typer.load(device="cpu", threads=1)


@pytest.fixture(scope="session")
def tiny_bundle(tmp_path_factory):
    """A second, much worse model than the starter."""
    from nfetc_core.training import train_bundle

    return train_bundle("tiny", out=tmp_path_factory.mktemp("tiny") / "bundle")
