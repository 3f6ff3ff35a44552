"""Label recent nights, continue training the champion on them, and promote the result if it passes the gate."""

import shutil
import sys
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

from airflow.sdk import CronTriggerTimetable, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

# Airflow puts only the top of its DAG folder on the path, and these files may lie deeper.
sys.path.append(str(Path(__file__).parent))
from nfetc_launch import CommandFailed, nfetc, nfetc_on_spark, options
from nfetc_settings import CHAMPION, DEFAULT_ARGS, crawl_date, location, optional, setting, setting_list

REFUSED = 3


def labels_folder() -> Path:
    run = sha256(get_current_context()["dag_run"].run_id.encode()).hexdigest()[:12]
    return Path(location("work"), f"labels-{crawl_date()}-{run}")


@dag(
    schedule=CronTriggerTimetable("0 12 * * 0", timezone="UTC"),
    start_date=datetime(2000, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    default_args=DEFAULT_ARGS,
    doc_md=__doc__,
    params={
        "date": optional("string", "The last crawl date to label. Default: the day before the run.", format="date"),
        "nights": optional("integer", "How many nights to label. Default: 7.", minimum=1),
        "lake": optional("string", "The folder of Delta tables."),
        "work": optional("string", "A folder for the labels, which Airflow's workers and Spark's executors share."),
        "teacher": optional("string", "The model that labels, in the champion's types. Default: the champion."),
        "recipe": optional("string", "A packaged recipe or a TOML file. Default: retrain."),
        "train_settings": optional("array", "KEY=VALUE overrides of the recipe."),
        "train_data": optional("array", "Labelled files to train on as well."),
        "dev_data": optional("string", "A labelled file for early stopping. Never the gate's."),
        "gate_data": optional("string", "The labelled file on which the gate compares the models."),
        "gate_options": optional("array", "More arguments for nfetc promote, such as --min-speed=5000."),
    },
)
def nfetc_retrain() -> None:
    @task
    def pin_champion() -> str:
        gate_data = Path(location("gate_data"))
        if not gate_data.exists():
            raise AirflowFailException(f"The gate's data, {gate_data}, does not exist.")
        learned_from = [setting("dev_data"), *setting_list("train_data")]
        if gate_data.resolve() in [Path(path).resolve() for path in learned_from if path]:
            raise AirflowFailException(f"{gate_data} is named for training too, so the gate could not judge by it.")
        if "://" in location("work"):
            raise AirflowFailException("'work' must be a mounted folder: training reads the labels as files.")
        return str(nfetc("resolve", "--json", CHAMPION)["uri"])

    @task
    def label(champion: str) -> None:
        last = crawl_date()
        first = last - timedelta(days=int(setting("nights") or 7) - 1)
        shutil.rmtree(labels_folder(), ignore_errors=True)  # What an earlier try left.
        where = options(lake=location("lake"), out=str(labels_folder()), teacher=setting("teacher") or champion)
        nfetc_on_spark("label", *where, f"--from={first}", f"--to={last}")

    @task
    def train(champion: str) -> str:
        arguments = options(
            set=[f"start_from={champion}", *setting_list("train_settings")],
            add_train=[str(labels_folder()), *setting_list("train_data")],
            dev=setting("dev_data"),
        )
        return str(nfetc("train", "--json", *arguments, "--", setting("recipe") or "retrain")["version"])

    @task
    def delete_labels() -> None:
        """They hold crawled text outside the lake, where `nfetc forget` cannot reach it."""
        shutil.rmtree(labels_folder(), ignore_errors=True)

    @task
    def promote(version: str) -> None:
        try:
            nfetc("promote", *setting_list("gate_options"), *options(data=location("gate_data")), "--", version)
        except CommandFailed as failure:
            if failure.exit_code == REFUSED:
                raise AirflowSkipException(f"The champion stays. {failure}") from failure
            raise

    champion: Any = pin_champion()  # Airflow's types do not know that a task's result stands for its value.
    labelled: Any = label(champion)
    version: Any = train(champion)
    labelled >> version >> delete_labels().as_teardown(setups=labelled)
    promote(version)


nfetc_retrain()
