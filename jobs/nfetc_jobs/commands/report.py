import datetime as dt

import click

from nfetc_jobs.lake_options import date_option
from nfetc_jobs.spark import lake_option, master_option, spark_session


@click.command("report")
@lake_option
@date_option("--date", required=True, help="The crawl date.")
@click.option("--out", required=True, metavar="FILE", help="The page to write, local or s3a://.")
@master_option
def command(lake: str, date: dt.date, out: str, master: str | None) -> None:
    """Write one HTML page about a night: its types, top names, sample articles, trends and quarantine."""
    with spark_session(master, paths=[lake]) as spark:
        from nfetc_jobs.lake import Lake
        from nfetc_jobs.report.page import render, save
        from nfetc_jobs.report.summary import summarise

        summary = summarise(Lake(spark, lake), date)
    click.echo(f"Wrote {save(render(summary), out)}")
