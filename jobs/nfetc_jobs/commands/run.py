from __future__ import annotations

import datetime as dt
import time
from typing import TYPE_CHECKING

import click

from nfetc_core.errors import NfetcError, require_extra
from nfetc_jobs import summaries
from nfetc_jobs.lake_options import date_option, if_given, reading_options, task_device_option
from nfetc_jobs.options import json_option, mentions_option, min_score_option, model_option
from nfetc_jobs.spark import lake_option, master_option, spark_session

if TYPE_CHECKING:
    from nfetc_core.crawl import ReadOptions


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@lake_option
@date_option("--date", required=True, help="The crawl date.")
@model_option
@click.option("--keep-model", is_flag=True, help="If the date has a model already, use it and ignore --model.")
@mentions_option
@min_score_option
@click.option(
    "--max-quarantined",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Fail if a larger share of records is unreadable. Default: 0.1, or 0.5 under 100 records.",
)
@reading_options
@master_option
@task_device_option
@json_option
def command(
    *,
    inputs: tuple[str, ...],
    lake: str,
    date: dt.date,
    model: str | None,
    keep_model: bool,
    mentions: str,
    min_score: float | None,
    max_quarantined: float | None,
    options: ReadOptions,
    master: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Type a night's crawl files into Delta tables.

    INPUT is a file, a folder, a glob or a Delta table. Files that this date has read before are left alone.
    """
    require_extra("spark")
    from nfetc_core.crawl.listing import DELTA
    from nfetc_jobs.input_files import list_for_executors
    from nfetc_jobs.lake import Lake
    from nfetc_jobs.lake.night import run_night
    from nfetc_jobs.lake.pins import ModelChooser, ModelRequest
    from nfetc_jobs.warm_up import warming_workers

    files, ignored = list_for_executors(inputs, format=options.format, lake=lake)
    if not any(file.size or file.format == DELTA for file in files):
        raise NfetcError(f"{files[0].uri} is empty, so nothing was changed.")
    models = ModelChooser(
        ModelRequest(
            model=model, mentions=if_given("mentions"), min_score=min_score, device=device, keep_model=keep_model
        )
    )
    started = time.monotonic()
    with spark_session(master, paths=[lake, *(file.uri for file in files if file.format == DELTA)]) as spark:
        startup = {"spark_startup_seconds": round(time.monotonic() - started, 3)}
        with warming_workers(spark):
            summary = run_night(
                Lake(spark, lake), date, files, models=models, options=options, max_quarantined=max_quarantined
            )
    if as_json:
        summaries.echo_json(summary | startup | {"files_ignored": len(ignored)})
    else:
        summaries.echo_run(summary)
