"""`nfetc train`, `experiment` and `search`, against a real MLflow store."""

import json
import subprocess
import sys
from statistics import mean

import pytest

from nfetc_core import Typer
from nfetc_jobs.registry import connect
from tests.command_line import nfetc, nfetc_json


@pytest.fixture(autouse=True, scope="module")
def own_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("store")))
        yield


def children(name):
    client = connect()
    everywhere = [experiment.experiment_id for experiment in client.search_experiments()]
    (parent,) = client.search_runs(everywhere, f"run_name = '{name}'")
    return client.search_runs(everywhere, f"tags.mlflow.parentRunId = '{parent.info.run_id}'")


def test_a_run_is_tracked_and_its_bundle_registered(tmp_path):
    result = nfetc_json("train", "tiny", "--set", "training.epochs=2", "--out", tmp_path / "bundle")
    client, run_id = connect(), result["run_id"]
    parameters = client.get_run(run_id).data.params
    assert parameters["training.epochs"] == "2" and any(name.startswith("sha256.") for name in parameters)
    assert [metric.step for metric in client.get_metric_history(run_id, "loss")] == [1, 2]
    analysis = {file.path.split("/")[-1] for file in client.list_artifacts(run_id, "dev_dev.jsonl")}
    assert analysis == {"per_type.json", "errors.json", "confusion.png", "reliability.png"}
    assert Typer.load(f"models:/nfetc/{result['version']}").digest == Typer.load(tmp_path / "bundle").digest


def test_an_experiment_averages_nested_runs():
    summary = nfetc_json("experiment", "tiny", "--seeds", 2, "--set", "training.epochs=2")
    runs = children("tiny, 2 seeds")
    assert {run.data.params["seed"] for run in runs} == {"0", "1"}
    strict = mean(run.data.metrics["dev_dev.jsonl/strict"] for run in runs)
    assert summary["dev dev.jsonl"]["strict"]["mean"] == pytest.approx(strict)


def test_a_search_returns_its_best_trial(tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_text(
        'extends = "tiny"\n[search]\n"training.learning_rate" = { low = 1e-5, high = 0.02, log = true }\n'
    )
    best = nfetc_json("search", recipe, "--trials", 3, "--set", "training.epochs=2")
    winner = max(children("mine, search"), key=lambda run: run.data.metrics["final_dev_score"])
    assert best["settings"] == {"training.learning_rate": float(winner.data.params["training.learning_rate"])}


def test_missing_data_names_the_option_that_finds_it():
    assert "--data names the folder" in nfetc("train", "figer", exit_code=2).stderr


def test_help_loads_nothing_heavy():
    script = "import sys; from nfetc_jobs.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "nfetc_jobs.commands.train" in loaded and not loaded & {"torch", "pyspark", "mlflow", "numba", "pyarrow"}


@pytest.mark.slow
def test_a_set_as_large_as_figer_trains_in_under_four_gigabytes(tmp_path):
    """2.7 million mentions are read and batched, and the first steps taken, with the published model."""
    with (tmp_path / "train.json").open("w") as file:
        for number in range(1_500_000):
            tokens = [f"w{(number * 31 + at * 7919) % (50 if at % 3 else 900_000)}" for at in range(30)]
            labels = [f"/t{number % 11}", f"/t{number % 11}/u{number % 10}", f"/t{number % 7}"]
            spans = [{"start": at, "end": at + 2, "labels": labels} for at in (3, 15)[: 1 + (number % 5 > 0)]]
            file.write(json.dumps({"tokens": tokens, "mentions": spans}) + "\n")
    script = """
import re, sys, pathlib
from nfetc_core.training import Trainer
from nfetc_core.training.recipe import load_recipe
own = ["train=train.json", "test=[]", "types=none", "rename=none", "vectors.source=starter"]
trainer = Trainer(load_recipe("figer-paper", own), data=pathlib.Path(sys.argv[1]), device="cpu")
def report(epoch, done, total):
    if done == 10:
        peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
        sys.exit(print(len(trainer.data.corpus.mentions), peak))
next(trainer.fit(progress=report))
"""
    mentions, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script, tmp_path]).split())
    print(f"{mentions:,} mentions in {kilobytes / 1e6:.2f} GB")
    assert mentions > 2_690_000 and kilobytes < 4_000_000
