import datetime as dt
import json

import click

from nfetc_jobs.lake_options import date_option
from nfetc_jobs.options import json_option
from nfetc_jobs.spark import lake_option, master_option, spark_session


@click.command("export")
@lake_option
@date_option("--date", required=True, help="The crawl date.")
@click.option("--format", "form", required=True, type=click.Choice(["delta", "opennre", "tacred", "docred"]))
@click.option(
    "--out",
    required=True,
    metavar="PATH",
    help="A Delta table; for the other formats one file, or a folder of parts if the name has no extension.",
)
@click.option(
    "--pair",
    "pairs",
    multiple=True,
    metavar="HEAD:TAIL",
    help="Keep pairs of these types or their descendants, such as /person:/organization. * is any type. Repeatable.",
)
@click.option("--max-pairs", type=click.IntRange(min=1), default=200, help="Pairs kept per sentence, nearest first.")
@master_option
@json_option
def command(
    lake: str,
    date: dt.date,
    form: str,
    out: str,
    pairs: tuple[str, ...],
    max_pairs: int,
    master: str | None,
    as_json: bool,
) -> None:
    """Turn a night into input for relation extraction: pairs of mentions that share a sentence."""
    from nfetc_core.relations.signatures import Signatures

    signatures = Signatures.parse(pairs)
    with spark_session(master, paths=[lake, out]) as spark:
        from nfetc_jobs.export.job import export
        from nfetc_jobs.lake import Lake

        counts = export(Lake(spark, lake), date, form=form, out=out, signatures=signatures, max_pairs=max_pairs)
    if as_json:
        click.echo(json.dumps(counts))
    elif form == "docred":
        click.echo(f"Wrote {counts['documents']:,} documents with {counts['entities']:,} entities to {out}")
    else:
        click.echo(f"Wrote {counts['pairs']:,} pairs from {counts['sentences']:,} sentences to {out}")
        click.echo(
            f"Signatures removed {counts['filtered_pairs']:,} pairs. The cap of {max_pairs:,} a sentence removed "
            f"{counts['capped_pairs']:,}, in {counts['capped_sentences']:,} sentences."
        )
