"""Type one night's crawl into the lake, export its relation candidates, and write its report."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.sdk import (
    Asset,
    CronDataIntervalTimetable,
    ObjectStoragePath,
    PokeReturnValue,
    chain,
    dag,
    get_current_context,
    task,
)
from airflow.sdk.exceptions import AirflowFailException

# Airflow puts only the top of its DAG folder on the path, and these files may lie deeper.
sys.path.append(str(Path(__file__).parent))
from nfetc_launch import CommandFailed, nfetc, nfetc_on_spark, options
from nfetc_settings import CHAMPION, DEFAULT_ARGS, crawl_date, location, optional, setting, setting_list

MENTIONS = Asset("nfetc_mentions")
UNHEALTHY = 3


def night() -> list[str]:
    return options(lake=location("lake"), date=crawl_date().isoformat())


def inside(folder: str, name: str) -> str:
    return f"{location(folder).rstrip('/')}/{name}"


@dag(
    # A run's logical date is its crawl date, and it starts when that day is over.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2000, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=2,  # A night whose crawl is late must not hold up the next.
    default_args=DEFAULT_ARGS,
    doc_md=__doc__,
    params={
        "date": optional("string", "The crawl date. Default: the logical date, else yesterday.", format="date"),
        "crawl": optional("string", "The night's folder. {date}, {year}, {month} and {day} are filled in."),
        "marker": optional("string", "The file in that folder that says the crawl is complete. Default: _SUCCESS."),
        "lake": optional("string", "The folder of Delta tables."),
        "reports": optional("string", "The folder that receives DATE.html."),
        "model": optional("string", f"Default: {CHAMPION}."),
        "pairs": optional("array", "Type signatures to export, such as /person:/organization. Default: all pairs."),
        "accept_unusual": optional("boolean", "Publish this night even if its volume or mix of types is unusual."),
    },
)
def nfetc_nightly() -> None:
    @task.sensor(mode="reschedule", poke_interval=300, timeout=20 * 3600)
    def wait_for_crawl() -> PokeReturnValue:
        day, folder = crawl_date(), location("crawl")
        for name, pattern in {"date": "%Y-%m-%d", "year": "%Y", "month": "%m", "day": "%d"}.items():
            folder = folder.replace(f"{{{name}}}", day.strftime(pattern))
        if folder == location("crawl") and not get_current_context()["params"]["crawl"]:
            raise AirflowFailException("'nfetc_crawl' has no {date} in it, so every night would read the same files.")
        for name in ("lake", "reports"):
            location(name)  # Fail now, not after the night's typing.
        return PokeReturnValue((ObjectStoragePath(folder) / (setting("marker") or "_SUCCESS")).exists(), folder)

    @task
    def pin_model() -> str:
        return str(nfetc("resolve", "--json", "--", setting("model") or CHAMPION)["uri"])

    @task
    def run(crawl: str, model: str) -> str:
        """Returns the version that typed the night. A night that was typed before keeps its own."""
        summary = nfetc_on_spark("run", *night(), *options(model=model), "--keep-model", "--json", "--", crawl)
        return str(summary["model_version"])

    @task
    def check_health() -> None:
        try:
            nfetc_on_spark("status", *night(), "--check", "--json")
        except CommandFailed as failure:
            if failure.exit_code != UNHEALTHY:
                raise
            if not get_current_context()["params"]["accept_unusual"]:
                flags = "; ".join(failure.result["nights"][-1]["flags"])
                raise AirflowFailException(f"The night looks unusual, so nothing is published: {flags}.") from failure

    @task
    def export() -> None:
        out = inside("lake", "relation_candidates")
        nfetc_on_spark("export", *night(), *options(format="delta", out=out, pair=setting_list("pairs")))

    @task
    def report() -> None:
        nfetc_on_spark("report", *night(), *options(out=inside("reports", f"{crawl_date()}.html")))

    @task(outlets=[MENTIONS])
    def publish(model_version: str) -> None:
        event = get_current_context()["outlet_events"][MENTIONS]
        event.extra = {"crawl_date": crawl_date().isoformat(), "lake": location("lake"), "model_version": model_version}

    crawl: Any = wait_for_crawl()  # Airflow's types do not know that a task's result stands for its value.
    model: Any = pin_model()
    model_version: Any = run(crawl, model)
    chain(crawl, model, model_version, check_health(), export(), report(), publish(model_version))


nfetc_nightly()
