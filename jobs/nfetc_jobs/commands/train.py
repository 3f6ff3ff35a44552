"""`nfetc train`."""

import json
from pathlib import Path

import click

from nfetc_jobs.commands.evaluate import describe_scores
from nfetc_jobs.recipe_options import RecipeChoice, recipe_options


@click.command("train")
@recipe_options
@click.option("--out", type=click.Path(path_type=Path), help="Write the bundle here too.")
@click.option("--resume/--no-resume", default=True, help="Continue an interrupted run of the same recipe and data.")
def command(choice: RecipeChoice, out: Path | None, resume: bool, as_json: bool) -> None:
    """Train a model and register it in MLflow.

    RECIPE is a packaged recipe's name, such as tiny, or a TOML file.
    """
    from nfetc_core import bundle
    from nfetc_jobs.experiments import train_and_register

    if out:
        bundle.check_replaceable(out)
    result = train_and_register(choice.trainer(), out=out, resume=resume)
    if as_json:
        click.echo(json.dumps(result))
        return
    for name, scores in result["scores"].items():
        click.echo(f"{name}: {describe_scores(scores)}")
    click.echo(f"Registered models:/nfetc/{result['version']}" + (f", and wrote {out}" if out else ""))
