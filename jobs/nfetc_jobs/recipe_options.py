"""What `train`, `experiment` and `search` share: a recipe, and the options that change it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nfetc_core.errors import NfetcError, require_extra
from nfetc_jobs.options import data_option, device_option, json_option, set_option, threads_option

if TYPE_CHECKING:
    from nfetc_core.training import Trainer
    from nfetc_core.training.recipe import Recipe

_FILE = click.Path(exists=True, resolve_path=True)


@dataclass(frozen=True)
class RecipeChoice:
    recipe: str
    data: Path | None
    overrides: tuple[str, ...]
    add_train: tuple[str, ...]
    labels: str | None
    dev: tuple[str, ...]
    device: str
    threads: int | None

    def load(self, *overrides: str) -> "Recipe":
        from nfetc_core.training.recipe import LABELS, Source, load_recipe

        recipe = load_recipe(self.recipe, self.overrides + overrides)
        reads_labels = any(source.path == LABELS for source in recipe.train)
        if self.labels and not reads_labels:
            raise NfetcError(f"The recipe {recipe.name} has no source with the path '{LABELS}'. Use --add-train.")
        if reads_labels and not self.labels:
            click.echo("Training without distant labels: --labels names what `nfetc label` wrote.", err=True)
        added = tuple(Source(path=path) for path in self.add_train)
        recipe = recipe.with_labels(self.labels)
        return recipe.model_copy(update={"train": recipe.train + added, "dev": self.dev or recipe.dev})

    def trainer(self, *overrides: str) -> "Trainer":
        import torch

        from nfetc_core.training import Trainer
        from nfetc_core.training.recipe import data_folder

        torch.set_num_threads(self.threads or torch.get_num_threads())
        return Trainer(self.load(*overrides), data=data_folder(self.recipe, self.data), device=self.device)


def recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes the command a `RecipeChoice` first."""

    @click.argument("recipe")
    @data_option
    @set_option
    @click.option("--add-train", multiple=True, type=_FILE, help="Train on this file or folder too.")
    @click.option("--labels", type=_FILE, help="What `nfetc label` wrote, for a recipe with distant sources.")
    @click.option("--dev", multiple=True, type=_FILE, help="Choose on this file, in place of the recipe's dev data.")
    @device_option
    @threads_option
    @json_option
    @wraps(command)
    def with_choice(**options: Any) -> None:
        require_extra("train")
        command(RecipeChoice(**{field.name: options.pop(field.name) for field in fields(RecipeChoice)}), **options)

    return with_choice
