import click

from nfetc_jobs import summaries
from nfetc_jobs.options import json_option
from nfetc_jobs.spark import lake_option, master_option, spark_session


@click.command()
@click.argument("doc_ids", metavar="ID...", nargs=-1, required=True)
@lake_option
@master_option
@json_option
def command(*, doc_ids: tuple[str, ...], lake: str, master: str | None, as_json: bool) -> None:
    """Remove documents from every table and date, and keep them out."""
    with spark_session(master, paths=[lake]) as spark:
        from nfetc_jobs.lake import Lake
        from nfetc_jobs.lake.forgetting import forget

        result = forget(Lake(spark, lake), list(doc_ids))
    if as_json:
        return summaries.echo_json(result)
    click.echo(f"Removed {result['documents']:,} document(s) and {result['mentions']:,} mention(s).")
    for doc_id in result["not_found"]:
        summaries.echo(f"No document has the id '{doc_id}' now; any that arrives will be kept out.")
    for doc_id in result["kept"]:
        summaries.echo(f"Kept '{doc_id}', a different text that came under one of these ids. Name it to forget it too.")
    click.echo("Old files hold the text until `nfetc maintain` vacuums them, after its retention period.")
