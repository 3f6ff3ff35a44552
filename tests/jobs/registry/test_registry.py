import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from nfetc_core import Typer
from nfetc_core.errors import NfetcError
from nfetc_jobs.registry import connect, register_bundle, resolve_model
from tests.command_line import nfetc, nfetc_json
from tests.loopback import free_port, serving

TEXTS = ["🚀 Angela Merkel flew to Paris.", "", "Toyota will build a plant in Poland."]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The default store, with the starter as version 1, registered by another process in another folder."""
    home, elsewhere = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("elsewhere")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(home))
        patch.setenv("MLFLOW_TRACKING_URI", "")
        subprocess.run([sys.executable, "-m", "nfetc_jobs", "register", "starter"], cwd=elsewhere, check=True)
        assert not list(elsewhere.iterdir())
        connect()
        yield home / "nfetc"


def spans(mentions):
    return [(mention["start"], mention["end"], mention["type"]) for mention in mentions]


def test_a_registered_bundle_comes_back_unchanged(store, starter):
    resolved = resolve_model("models:/nfetc/1")
    assert (resolved.version, resolved.digest) == (f"nfetc/1@{starter.digest[:12]}", starter.digest)
    assert Typer.load("models:/nfetc/1", device="cpu").type_texts(TEXTS) == starter.type_texts(TEXTS)


def test_the_logged_model_has_no_pickle_and_asks_no_index_for_nfetc(store):
    files = [path for path in (store / "artifacts").rglob("*") if path.is_file()]
    assert not [path for path in files if path.suffix in {".pkl", ".pickle", ".pt", ".pyc", ".nbc", ".nbi"}]
    requirements = next(path for path in files if path.name == "requirements.txt").read_text()
    assert "numba==" in requirements
    assert "nfetc" not in requirements
    assert "torch" not in requirements


def test_the_pyfunc_gives_each_row_the_typers_mentions(store, starter):
    model = mlflow.pyfunc.load_model("models:/nfetc/1")
    assert model.metadata.signature.inputs.input_names() == ["text"]
    answers = model.predict(pd.DataFrame({"text": TEXTS}))["mentions"]
    assert list(map(spans, answers)) == [spans(starter.type_texts([text]).to_pylist()) for text in TEXTS]
    last = answers[0][-1]
    assert TEXTS[0][last["start"] : last["end"]] == last["text"] == "Paris"


@pytest.mark.parametrize("manager", ["local", pytest.param("uv", marks=pytest.mark.slow)])
def test_mlflow_serves_the_model(store, starter, tmp_path, manager):
    """With `uv`, MLflow builds an environment that has no nfetc."""
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", "models:/nfetc/1", "--env-manager", manager]
    command += ["--host", "127.0.0.1", "--port", port]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["MLFLOW_ENV_ROOT"] = str(tmp_path / "environments")
    url, body = f"http://127.0.0.1:{port}", json.dumps({"dataframe_records": [{"text": TEXTS[0]}]}).encode()
    with serving(command, ready_url=f"{url}/ping", log=tmp_path / "serve.log", env=environment, cwd=tmp_path):
        request = urllib.request.Request(f"{url}/invocations", body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request) as response:
            (row,) = json.load(response)["predictions"]
    assert spans(row["mentions"]) == spans(starter.type_texts(TEXTS[:1]).to_pylist())


def test_a_bundle_is_logged_to_its_training_run_without_ending_it(store, tiny_bundle):
    client = connect()
    run = client.create_run(client.get_experiment_by_name("nfetc").experiment_id).info.run_id
    version = register_bundle(tiny_bundle, run_id=run)
    assert client.get_model_version("nfetc", version).run_id == run
    assert client.get_run(run).info.status == "RUNNING"
    digest = resolve_model(str(tiny_bundle)).digest
    assert resolve_model("models:/nfetc/latest").digest == resolve_model(f"runs:/{run}/model").digest == digest


@pytest.mark.slow
def test_a_model_without_a_detector_is_logged_with_torch_and_the_starter(store):
    (store / "paper.toml").write_text('extends = "tiny"\n[model]\narchitecture = "paper"\nstate_width = 8\n')
    version = nfetc_json("train", store / "paper.toml", "--set", "training.epochs=1")["version"]
    folder = Path(mlflow.artifacts.download_artifacts(f"models:/nfetc/{version}"))
    assert "torch" in (folder / "requirements.txt").read_text()
    assert (folder / "artifacts" / "source" / "nfetc_conf" / "starter" / "manifest.json").exists()
    (mentions,) = mlflow.pyfunc.load_model(folder).predict(pd.DataFrame({"text": TEXTS[:1]}))["mentions"]
    assert mentions[-1]["text"] == "Paris"


def test_a_corrupt_bundle_registers_nothing(store, tiny_bundle, tmp_path):
    (shutil.copytree(tiny_bundle, tmp_path / "bundle") / "weights.safetensors").write_bytes(b"")
    before = len(connect().search_model_versions())
    assert "corrupt" in nfetc("register", tmp_path / "bundle", exit_code=2).stderr
    assert len(connect().search_model_versions()) == before


@pytest.mark.parametrize("uri", ["models:/nfetc@champion", "models:/nfetc/99", "models:/other/1", "models:/nfetc/x/y"])
def test_a_uri_that_names_nothing_is_explained(store, uri):
    with pytest.raises(NfetcError, match=uri):
        resolve_model(uri)


def test_resolving_the_starter_does_not_import_mlflow():
    code = "import sys, nfetc_jobs.registry as r; r.resolve_model(None); assert 'mlflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
