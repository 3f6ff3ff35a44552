"""Run in Airflow's environment: starts each kind of nightly run, and records the crawl that its sensor found.

`airflow dags test` always supplies a logical date, so it cannot show what a dateless run does.
"""

import json
import sys
from pathlib import Path

import pendulum
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction

dag = DagBag(Path(__file__).parents[2] / "airflow_dags").dags["nfetc_nightly"]
now = pendulum.datetime(2025, 4, 10, 9, 30)


def first_run_from(earliest):
    """What the timetable hands the scheduler, and a backfill that starts at that date."""
    restriction = TimeRestriction(earliest=earliest, latest=None, catchup=True)
    info = coerce_to_core_timetable(dag.timetable).next_dagrun_info(
        last_automated_data_interval=None, restriction=restriction
    )
    return {"logical_date": info.logical_date, "run_after": info.run_after}


runs = {
    "dateless": {"logical_date": None, "run_after": now},
    "trigger form": {"logical_date": now, "run_after": now.add(seconds=2)},
    "today by name": {"logical_date": now.start_of("day"), "run_after": now.add(seconds=3)},
    "scheduled": first_run_from(pendulum.datetime(2025, 4, 9)),
    "backfill": first_run_from(pendulum.datetime(2025, 4, 1)),
    # Last, because `dag.test` keeps a run's params for the next run in its process.
    "dateless with the param": {
        "logical_date": None,
        "run_after": now.add(seconds=1),
        "run_conf": {"date": "2025-04-02"},
    },
}
assert runs["scheduled"]["run_after"] == now.start_of("day")

picked = {}
for kind, arguments in runs.items():
    run = dag.test(**arguments, mark_success_pattern="(?!wait_for_crawl).*")
    picked[kind] = run.get_task_instance("wait_for_crawl").xcom_pull("wait_for_crawl")
Path(sys.argv[1]).write_text(json.dumps(picked))
