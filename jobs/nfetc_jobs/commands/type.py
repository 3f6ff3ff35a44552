from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nfetc_core.errors import NfetcError
from nfetc_jobs import summaries
from nfetc_jobs.lake_options import reading_options
from nfetc_jobs.options import device_option, mentions_option, min_score_option, model_option, threads_option
from nfetc_jobs.quick_start import import_typing_stack

if TYPE_CHECKING:
    from nfetc_core.crawl import ReadOptions


@click.command()
@click.argument("inputs", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "jsonl", "csv", "html"]),
    help="Default: highlighted text on a terminal, else jsonl.",
)
@model_option
@mentions_option
@min_score_option
@click.option(
    "--types",
    "types_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own types, one a line, for a model that reads type names.",
)
@threads_option
@device_option
@reading_options
def command(
    *,
    inputs: tuple[str, ...],
    output_format: str | None,
    model: str | None,
    mentions: str,
    min_score: float | None,
    types_file: Path | None,
    threads: int | None,
    device: str,
    options: ReadOptions,
) -> None:
    """Type the mentions in files, without Spark.

    FILE is a file, a folder or a glob; - reads text from standard input.
    """
    import_typing_stack()
    from nfetc_core import Typer
    from nfetc_core.crawl import Tally, read_documents
    from nfetc_core.datasets.type_files import read_types
    from nfetc_jobs import mention_output

    types = read_types(types_file, paths_only=False) if types_file else None
    typer = Typer.load(model, device=device, threads=threads, mentions=mentions, min_score=min_score, types=types)
    tally = Tally()
    documents = read_documents(inputs, options, tally=tally)
    problems = [f"{place}: {reason}" for reason, place in tally.problems.items()]
    if tally.outcomes["quarantined"] == tally.outcomes.total():
        raise NfetcError("; ".join(problems[:3]))
    write = mention_output.WRITERS[output_format or ("text" if sys.stdout.isatty() else "jsonl")]
    write(mention_output.type_in_batches(typer, documents))
    summaries.warn_of_ignored(tally.ignored_files)
    for problem in problems[:10]:
        summaries.echo(problem, err=True)
    if tally.outcomes.total() > 1 or not tally.outcomes["typed"]:
        summaries.echo(summaries.describe_outcomes(tally.outcomes), err=True)
