"""Options that several commands share."""

from pathlib import Path

import click

model_option = click.option(
    "--model", metavar="M", help="A bundle folder, an MLflow URI such as models:/nfetc@champion, or starter (default)."
)
device_option = click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
threads_option = click.option("--threads", type=click.IntRange(min=1), help="CPU threads. Default: all cores.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
mentions_option = click.option(
    "--mentions", type=click.Choice(["named", "all"]), default="named", help="all adds nominals and pronouns."
)
min_score_option = click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    help="Answer with the deepest type that is at least this probable. Default: the model's own threshold.",
)
data_option = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where the recipe's data paths start. Default: the recipe file's folder.",
)
set_option = click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a recipe setting.")
