import datetime as dt
from dataclasses import asdict

import click

from nfetc_jobs import summaries
from nfetc_jobs.lake_options import date_option
from nfetc_jobs.options import json_option
from nfetc_jobs.spark import lake_option, master_option, spark_session

UNHEALTHY = 3


@click.command()
@lake_option
@date_option("--date", help="The last night to show, and the one to check. Default: the latest.")
@click.option("--nights", "count", type=click.IntRange(min=1), default=14, help="How many nights to show.")
@click.option("--check", is_flag=True, help=f"Exit {UNHEALTHY} if that night is missing or flagged.")
@click.option(
    "--volume-factor",
    type=click.FloatRange(min=1),
    default=2.5,
    help="Flag a night with this many times more or fewer documents or mentions than usual.",
)
@click.option(
    "--mix-shift",
    type=click.FloatRange(0, 1),
    default=0.2,
    help="Flag a night on which this share of mentions moved between root types.",
)
@master_option
@json_option
def command(
    *,
    lake: str,
    date: dt.date | None,
    count: int,
    check: bool,
    volume_factor: float,
    mix_shift: float,
    master: str | None,
    as_json: bool,
) -> None:
    """Show recent nights, and flag sudden changes in volume or types."""
    with spark_session(master, paths=[lake]) as spark:
        from nfetc_jobs.lake import Lake
        from nfetc_jobs.lake.health import Night, recent_nights

        nights = recent_nights(
            Lake(spark, lake), count=count, until=date, volume_factor=volume_factor, mix_shift=mix_shift
        )
    if date and date not in [night.crawl_date for night in nights]:
        nights.append(Night(crawl_date=date, flags=["missing: no run has this date"]))
    healthy = bool(nights) and not nights[-1].flags
    if as_json:
        summaries.echo_json({"healthy": healthy, "nights": [asdict(night) for night in nights]})
    else:
        click.echo(f"{'date':<10} {'documents':>11} {'mentions':>13} {'quarantined':>11}  model")
        for night in nights:
            counts = f"{night.documents:>11,} {night.mentions:>13,} {night.quarantined:>11,}"
            summaries.echo(f"{night.crawl_date} {counts}  {night.model_version or '-'}")
            for flag in night.flags:
                summaries.echo(f"  ! {flag}")
    if check and not healthy:
        raise SystemExit(UNHEALTHY)
