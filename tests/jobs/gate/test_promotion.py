"""The gate against a real `mlflow server`."""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from deltalake import DeltaTable
from mlflow import MlflowClient, MlflowException

import nfetc_conf
from nfetc_core.errors import NfetcError
from nfetc_jobs.registry.champion import crown, current_champion
from tests.command_line import nfetc, nfetc_json
from tests.loopback import free_port, serving

DEMO = Path(__file__).parents[3] / "demo"
# No floor on speed: a test must not depend on the machine's.
DATA = ["--data", DEMO / "labelled.jsonl", "--min-speed", 0]
WORSE, BETTER, SAME_AS_BETTER, DAMAGED = "1234"


@pytest.fixture(scope="module")
def server(tmp_path_factory, tiny_bundle):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--artifacts-destination", folder / "artifacts"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PYTHONUNBUFFERED": "1"}
    with (
        serving(command, ready_url=f"{url}/health", log=log, cwd=folder, env=environment),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("MLFLOW_TRACKING_URI", url)
        for version, model in enumerate([tiny_bundle, "starter", "starter", tiny_bundle], start=1):
            assert nfetc_json("register", model)["version"] == str(version)
        yield SimpleNamespace(client=MlflowClient(url, url), folder=folder, log=log)


@pytest.fixture
def client(server):
    with suppress(MlflowException):
        server.client.delete_registered_model_alias("nfetc", "champion")
    return server.client


def tags(client, version):
    return client.get_model_version("nfetc", version).tags


def stored_file(server, version, name):
    model_id = server.client.get_model_version("nfetc", version).source.removeprefix("models:/")
    return next(server.folder.glob(f"artifacts/**/{model_id}/**/bundle/{name}"))


def test_with_no_champion_a_model_must_reach_the_floor(client):
    assert "needs 100" in nfetc("promote", WORSE, *DATA, "--floor", 100, exit_code=3).stderr
    assert current_champion() is None
    nfetc("promote", BETTER, *DATA)
    assert current_champion() == BETTER
    assert nfetc_json("promote", BETTER, *DATA)["verdict"] == "already champion"


@pytest.mark.parametrize("candidate", [WORSE, SAME_AS_BETTER])
def test_a_model_that_is_no_better_is_refused_with_its_reasons_recorded(client, candidate):
    crown(BETTER, replacing=None)
    result = nfetc("promote", candidate, *DATA, exit_code=3)
    assert "FAIL" in result.stdout
    assert current_champion() == BETTER
    assert tags(client, candidate)["nfetc.gate.verdict"] == "refused"
    assert "needs a gain beyond noise" in tags(client, candidate)["nfetc.gate.reasons"]


def test_a_better_model_is_promoted_and_can_be_rolled_back(client):
    crown(WORSE, replacing=None)
    verdict = nfetc_json("promote", BETTER, *DATA, "--require-type", "/person")
    assert verdict["checks"][0]["candidate"] > verdict["checks"][0]["champion"]
    assert nfetc("resolve").stdout == f"models:/nfetc/{BETTER}\n"
    assert (tags(client, BETTER)["nfetc.gate.verdict"], tags(client, BETTER)["nfetc.gate.compared_with"]) == (
        "promoted",
        WORSE,
    )
    assert nfetc_json("rollback") == {"champion": WORSE, "removed": BETTER}
    assert current_champion() == WORSE


def test_judging_a_model_on_its_own_training_data_is_pointed_out(client):
    data = nfetc_conf.RECIPES / "tiny" / "train.jsonl"
    assert "was trained on" in nfetc("promote", WORSE, "--data", data, "--min-speed", 0, "--floor", 0).stderr
    assert "which it was trained on" in tags(client, WORSE)["nfetc.gate.data"]


def test_rollbacks_walk_back_through_every_champion_and_then_stop(client):
    assert "no champion" in nfetc("rollback", exit_code=2).stderr
    for version in (WORSE, BETTER, WORSE, SAME_AS_BETTER):
        crown(version, replacing=current_champion())
    assert [nfetc_json("rollback")["champion"] for _ in range(3)] == [WORSE, BETTER, WORSE]
    assert "none to restore" in nfetc("rollback", exit_code=2).stderr


def test_a_champion_crowned_during_the_evaluation_is_not_overwritten(client):
    crown(BETTER, replacing=None)
    with pytest.raises(NfetcError, match="changed to version 2"):
        crown(SAME_AS_BETTER, replacing=WORSE)
    assert current_champion() == BETTER


def test_a_corrupt_or_newer_bundle_is_refused_before_anything_is_written(server, client):
    crown(DAMAGED, replacing=None)
    crown(BETTER, replacing=DAMAGED)
    before = tags(client, DAMAGED)
    stored_file(server, DAMAGED, "weights.safetensors").write_bytes(b"cut short")
    assert "corrupt" in nfetc("promote", DAMAGED, *DATA, exit_code=2).stderr
    assert "corrupt" in nfetc("rollback", exit_code=2).stderr
    manifest = stored_file(server, DAMAGED, "manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    assert "newer" in nfetc("promote", DAMAGED, *DATA, exit_code=2).stderr
    assert (tags(client, DAMAGED), current_champion()) == (before, BETTER)


def test_an_unknown_version_or_too_little_data_is_an_error_not_a_verdict(client, tmp_path):
    assert "models:/nfetc/99" in nfetc("promote", 99, *DATA, exit_code=2).stderr
    (tmp_path / "few.jsonl").write_text((DEMO / "labelled.jsonl").read_text().splitlines()[0])
    assert "1 labelled sentences" in nfetc("promote", BETTER, "--data", tmp_path / "few.jsonl", exit_code=2).stderr


def test_an_alias_moved_in_mid_run_leaves_one_version_in_the_output(server, client, spark, starter, tmp_path):
    crown(BETTER, replacing=None)
    finished, moved_in_time = threading.Event(), []

    def lookups():
        return server.log.read_text().count("GET /api/2.0/mlflow/registered-models/get")

    def move_once_the_run_has_looked(before):
        while lookups() == before and not finished.wait(0.02):
            pass
        crown(WORSE, replacing=BETTER)
        moved_in_time.append(not (tmp_path / "mentions" / "_delta_log" / f"{1:020}.json").exists())

    mover = threading.Thread(target=move_once_the_run_has_looked, args=[lookups()])
    mover.start()
    try:
        night = ["--lake", tmp_path, "--date", "2025-03-01"]
        nfetc("run", DEMO / "articles.jsonl", *night, "--model", "models:/nfetc@champion")
    finally:
        finished.set()
        mover.join()

    assert (moved_in_time, current_champion()) == ([True], WORSE)
    rows = DeltaTable(tmp_path / "mentions").to_pyarrow_table(engine="datafusion").to_pylist()
    assert {row["model_version"] for row in rows} == {f"nfetc/{BETTER}@{starter.digest[:12]}"}
    articles = [json.loads(line) for line in (DEMO / "articles.jsonl").read_text("utf-8").splitlines()]
    expected = starter.type_texts([it["text"] for it in articles], titles=[it["title"] for it in articles])
    assert sorted((row["text"], row["type"]) for row in rows) == sorted(
        (it["text"], it["type"]) for it in expected.to_pylist()
    )
