"""The DAGs under real Airflow, which lives in the environment that `make test` builds for it."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from deltalake import DeltaTable

import nfetc_conf
from nfetc_jobs.jars import find_jars
from nfetc_jobs.registry.champion import crown, current_champion
from tests.command_line import nfetc, nfetc_json
from tests.loopback import free_port, serving

ROOT = Path(__file__).parents[2]
AIRFLOW = ROOT / "airflow_dags" / "local.sh"
GATE_DATA = nfetc_conf.RECIPES / "tiny" / "dev.jsonl"
DATE = "2025-03-01"
RETRAINING = {"recipe": "tiny", "gate_data": str(GATE_DATA)}

pytestmark = pytest.mark.skipif(not (ROOT / ".venv-airflow").is_dir(), reason="`make test` installs Airflow")


class Deployment:
    def __init__(self, folder):
        self.home = folder / "airflow"
        # A shell would split this name, or run part of it.
        self.folder = folder / "night's $(touch pwned); data"
        self.lake = self.folder / "lake"
        variables = {name: self.folder / name for name in ("lake", "reports", "work")}
        variables |= {"python": sys.executable, "crawl": self.folder / "crawl" / "{date}"}
        self.environment = {f"AIRFLOW_VAR_NFETC_{name.upper()}": str(value) for name, value in variables.items()}
        self.environment["AIRFLOW_HOME"] = str(self.home)
        self.airflow("db", "migrate")

    def airflow(self, *arguments, succeeds=True, **variables):
        self.run([AIRFLOW, *arguments], succeeds=succeeds, **variables)

    def run(self, command, *, succeeds=True, **variables):
        variables = {f"AIRFLOW_VAR_NFETC_{name.upper()}": str(value) for name, value in variables.items()}
        done = subprocess.run(
            command, env=os.environ | self.environment | variables, cwd=self.home.parent, timeout=1800
        )
        assert (done.returncode == 0) == succeeds

    def deliver_crawl(self, date, *, copies=1):
        folder = self.folder / "crawl" / date
        folder.mkdir(parents=True)
        articles = [json.loads(line) for line in (ROOT / "demo" / "articles.jsonl").read_text("utf-8").splitlines()]
        lines = [json.dumps(it | {"id": f"{it['id']}-{copy}"}) + "\n" for it in articles for copy in range(copies)]
        (folder / "articles.jsonl").write_text("".join(lines))
        (folder / "_SUCCESS").touch()

    def query(self, statement):
        with closing(sqlite3.connect(self.home / "airflow.db")) as database:
            return database.execute(statement).fetchall()

    def events(self):
        return [json.loads(extra) for (extra,) in self.query("select extra from asset_event order by id")]

    def last_states(self):
        last = "select run_id from dag_run order by id desc limit 1"
        return dict(self.query(f"select task_id, state from task_instance where run_id = ({last})"))

    def column(self, table, name):
        return {
            str(value)
            for value in DeltaTable(self.lake / table).to_pyarrow_table(engine="datafusion")[name].to_pylist()
        }


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        yield Deployment(folder)


def train_on_wrong_types(path):
    """A model that finds names as well as `tiny` does, and types them worse: anything retrained properly beats it."""
    examples = [json.loads(line) for line in GATE_DATA.with_name("train.jsonl").read_text("utf-8").splitlines()]
    mentions = [mention for example in examples for mention in example["mentions"]]
    types = sorted({mention["labels"][0] for mention in mentions})
    for mention in mentions:
        mention["labels"] = [types[types.index(mention["labels"][0]) - 1]]
    path.write_text("".join(json.dumps(example) + "\n" for example in examples))
    return str(nfetc_json("train", "tiny", "--set", f"train={path}", "--dev", path)["version"])


@pytest.fixture(scope="module")
def first_champion(deployment):
    crown(train_on_wrong_types(deployment.home / "wrong.jsonl"), replacing=None)
    deployment.deliver_crawl(DATE)


@pytest.fixture(scope="module")
def night(deployment, first_champion):
    """One night, typed by the DAG."""
    deployment.airflow("dags", "test", "nfetc_nightly", DATE, "--conf", '{"pairs": ["*:*"]}')
    return deployment


@pytest.fixture(scope="module")
def stored_night(deployment, first_champion, spark):
    """The same night, without the DAG's four starts of Spark."""
    night = ["--lake", deployment.lake, "--date", DATE]
    nfetc("run", deployment.folder / "crawl" / DATE, *night, "--model", "models:/nfetc/1")
    return deployment


def test_the_nightly_dag_goes_from_a_crawl_to_rows_a_report_and_an_asset_event(night):
    assert [version.partition("@")[0] for version in night.column("mentions", "model_version")] == ["nfetc/1"]
    assert night.column("relation_candidates", "crawl_date") == {DATE}
    assert f"Crawl of {DATE}" in (night.folder / "reports" / f"{DATE}.html").read_text("utf-8")
    (event,) = night.events()
    assert (event["crawl_date"], {event["model_version"]}) == (DATE, night.column("mentions", "model_version"))
    assert not list(night.home.parent.rglob("pwned"))


def test_the_retraining_dag_moves_the_alias(night):
    conf = RETRAINING | {"gate_options": ["--min-speed=0", "--max-drop=100"]}
    night.airflow("dags", "test", "nfetc_retrain", DATE, "--conf", json.dumps(conf))
    assert current_champion() == "2"
    assert not list((night.folder / "work").iterdir())


def test_dateless_manual_scheduled_and_backfill_runs_pick_the_right_crawl(deployment):
    for date in ("2025-04-09", "2025-04-10", "2025-04-01", "2025-04-02"):
        deployment.deliver_crawl(date)
    script = Path(__file__).with_name("crawl_dates.py")
    python = ROOT / ".venv-airflow" / "bin" / "python"
    deployment.environment |= {
        "AIRFLOW__CORE__DAGS_FOLDER": str(AIRFLOW.parent),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }
    deployment.run([python, script, deployment.home / "picked.json"])
    picked = {
        kind: Path(folder).name for kind, folder in json.loads((deployment.home / "picked.json").read_text()).items()
    }
    assert picked == {
        "dateless": "2025-04-09",
        "dateless with the param": "2025-04-02",
        "trigger form": "2025-04-09",
        "today by name": "2025-04-10",
        "scheduled": "2025-04-09",
        "backfill": "2025-04-01",
    }


@pytest.mark.slow
def test_a_refused_candidate_leaves_the_champion_and_is_no_failure(stored_night):
    night = stored_night
    champion = current_champion()
    conf = RETRAINING | {"gate_options": ["--min-speed=1e12"]}
    night.airflow("dags", "test", "nfetc_retrain", "2025-03-02", "--conf", json.dumps(conf))
    assert (night.last_states()["promote"], current_champion()) == ("skipped", champion)


@pytest.mark.slow
def test_a_night_goes_through_spark_submit_and_keeps_its_model(stored_night, tmp_path):
    night = stored_night
    profile = tmp_path / "profile.conf"
    profile.write_text(
        f"{Path(os.environ['NFETC_SPARK_PROFILE']).read_text()}spark.ui.enabled false\n"
        f"spark.driver.host 127.0.0.1\nspark.driver.bindAddress 127.0.0.1\nspark.pyspark.python {sys.executable}\n"
        f"spark.driver.extraClassPath {os.pathsep.join(map(str, find_jars(s3=False)))}\n"
    )
    (night.folder / "crawl" / DATE / "late.jsonl").write_text('{"id": "late", "text": "Anna Berg flew to Oslo."}\n')
    night.airflow("dags", "test", "nfetc_nightly", DATE, "--conf", '{"model": "starter"}', spark_profile=profile)
    assert "late" in night.column("documents", "doc_id")
    assert [version.partition("@")[0] for version in night.column("mentions", "model_version")] == ["nfetc/1"]
    assert night.events()[-1]["model_version"].startswith("nfetc/1@")


@pytest.mark.slow
def test_an_unusual_night_is_not_published_unless_it_is_accepted(stored_night):
    night = stored_night
    for date, copies in [("2025-03-03", 1), ("2025-03-05", 50)]:
        night.deliver_crawl(date, copies=copies)
        nfetc("run", night.folder / "crawl" / date, "--lake", night.lake, "--date", date)
    run = ["dags", "test", "nfetc_nightly", "2025-03-05", "--mark-success-pattern"]
    night.airflow(*run, "pin_model|run", succeeds=False)
    assert night.last_states()["check_health"] == "failed"
    assert {night.last_states()[name] for name in ("export", "report", "publish")} == {"upstream_failed"}
    assert "2025-03-05" not in [event["crawl_date"] for event in night.events()]
    night.airflow(*run, "(?!check_health).*", "--conf", '{"accept_unusual": true}')
    assert night.last_states()["check_health"] == "success"


@pytest.mark.slow
def test_the_local_airflow_listens_on_loopback_alone_and_has_both_dags(tmp_path):
    port = free_port()
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path / "home"), "AIRFLOW_PORT": str(port)}
    health = f"http://127.0.0.1:{port}/api/v2/monitor/health"
    with serving([AIRFLOW], ready_url=health, log=tmp_path / "log", env=environment) as server:
        processes = psutil.Process(server.pid).children(recursive=True)
        listening = [it for process in processes for it in process.net_connections() if it.status == "LISTEN"]
        assert {tuple(it.laddr) for it in listening} == {("127.0.0.1", port)}
        listed = subprocess.check_output(
            [AIRFLOW, "dags", "list", "--local", "-o", "plain"], env=environment, text=True
        )
    assert "nfetc_nightly" in listed
    assert "nfetc_retrain" in listed
