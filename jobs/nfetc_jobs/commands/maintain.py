import click

from nfetc_jobs import summaries
from nfetc_jobs.options import json_option
from nfetc_jobs.spark import lake_option, master_option, spark_session


@click.command()
@lake_option
@click.option(
    "--retain-hours",
    type=click.FloatRange(min=0),
    default=168,
    help="Keep old versions and the change feed this long. Readers that are further behind will fail.",
)
@click.option("--file-megabytes", type=click.IntRange(min=1), default=512, help="The size to compact files to.")
@master_option
@json_option
def command(*, lake: str, retain_hours: float, file_megabytes: int, master: str | None, as_json: bool) -> None:
    """Compact the tables, and delete old files and forgotten text."""
    with spark_session(master, paths=[lake]) as spark:
        from nfetc_jobs.lake import Lake
        from nfetc_jobs.lake.maintenance import maintain

        report = maintain(Lake(spark, lake), retain_hours=retain_hours, file_megabytes=file_megabytes)
    if as_json:
        return summaries.echo_json({"retain_hours": retain_hours, "tables": report})
    for table, files in report.items():
        click.echo(f"{table}: {files['files_before']:,} files to {files['files_after']:,}, {files['bytes']:,} bytes")
