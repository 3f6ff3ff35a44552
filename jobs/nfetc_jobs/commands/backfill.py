import datetime as dt

import click

from nfetc_core.errors import NfetcError, require_extra
from nfetc_jobs import summaries
from nfetc_jobs.lake_options import date_option, if_given, task_device_option
from nfetc_jobs.options import json_option, mentions_option, min_score_option
from nfetc_jobs.spark import lake_option, master_option, spark_session


@click.command()
@lake_option
@date_option("--from", "first", required=True, help="The first crawl date.")
@date_option("--to", "last", required=True, help="The last crawl date, included.")
# No default: forgetting the option must not replace a better model's mentions with the starter's.
@click.option("--model", metavar="M", required=True, help="A bundle folder, an MLflow URI, or starter.")
@mentions_option
@min_score_option
@master_option
@task_device_option
@json_option
def command(
    *,
    lake: str,
    first: dt.date,
    last: dt.date,
    model: str,
    mentions: str,
    min_score: float | None,
    master: str | None,
    device: str,
    as_json: bool,
) -> None:
    """Retype stored documents with another model, date by date.

    Dates that already have that model are passed over, so running it again resumes it.
    """
    if first > last:
        raise NfetcError(f"--from {first} is after --to {last}.")
    require_extra("spark")
    from nfetc_jobs.lake import Lake
    from nfetc_jobs.lake.ledger import typed_dates
    from nfetc_jobs.lake.night import backfill_night
    from nfetc_jobs.lake.pins import ModelChooser, ModelRequest

    models = ModelChooser(ModelRequest(model=model, mentions=if_given("mentions"), min_score=min_score, device=device))
    retyped, already_done = [], []
    with spark_session(master, paths=[lake]) as spark:
        tables = Lake(spark, lake)
        dates = [date for date in typed_dates(tables) if first <= date <= last]
        if not dates:
            raise NfetcError(f"{lake} has no night from {first} to {last}. `nfetc status` lists its nights.")
        for date in dates:
            if summary := backfill_night(tables, date, models=models):
                retyped.append(summary)
                if not as_json:
                    summaries.echo_run(summary | {"top_types": {}})
            else:
                already_done.append(date)
    if as_json:
        summaries.echo_json({"retyped": retyped, "already_done": already_done})
    else:
        click.echo(f"Retyped {len(retyped)} date(s); {len(already_done)} had this model already.")
