"""`nfetc search`."""

import json

import click

from nfetc_jobs.recipe_options import RecipeChoice, recipe_options


@click.command("search")
@recipe_options
@click.option("--trials", type=click.IntRange(min=1), default=20)
def command(choice: RecipeChoice, trials: int, as_json: bool) -> None:
    """Search a recipe's hyperparameters on dev, with Optuna.

    RECIPE's [search] table says which settings to try.
    """
    from nfetc_jobs.experiments import search

    recipe = choice.load()
    best = search(choice.trainer, name=recipe.name, space=recipe.search, trials=trials, seed=recipe.seed)
    flags = " ".join(f"--set {key}={json.dumps(value)}" for key, value in best["settings"].items())
    click.echo(json.dumps(best) if as_json else f"Best dev score {best['dev_score']:.1f}, with {flags}")
