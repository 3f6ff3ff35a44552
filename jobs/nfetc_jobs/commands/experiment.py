"""`nfetc experiment`."""

import json

import click

from nfetc_jobs.recipe_options import RecipeChoice, recipe_options


@click.command("experiment")
@recipe_options
@click.option("--seeds", type=click.IntRange(min=1), default=5, help="How many runs.")
def command(choice: RecipeChoice, seeds: int, as_json: bool) -> None:
    """Train with several seeds; report mean and deviation.

    This is the paper's protocol: where RECIPE names test data but no dev data, 10% of the test mentions are dev and
    the rest are scored. The runs nest under one MLflow run, and nothing is registered.
    """
    from nfetc_jobs.experiments import repeat_with_seeds

    recipe = choice.load()
    summary = repeat_with_seeds(choice.trainer, name=recipe.name, seeds=range(recipe.seed, recipe.seed + seeds))
    if as_json:
        click.echo(json.dumps(summary))
        return
    for name, scores in summary.items():
        click.echo(
            f"{name}: " + ", ".join(f"{key} {s['mean']:.2f} ± {s['deviation']:.2f}" for key, s in scores.items())
        )
