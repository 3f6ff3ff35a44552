"""A recipe: the data, the model and the schedule of a training run, read from TOML."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

import nfetc_conf
from nfetc_core.config import Settings, Share, explain
from nfetc_core.datasets.files import numbered_lines
from nfetc_core.errors import NfetcError, did_you_mean
from nfetc_core.models.settings import ModelSettings, ProductionSettings
from nfetc_core.training.vectors import VectorSettings

PACKAGED = "packaged:"  # a path that starts so names a file among the packaged recipes
LABELS = "labels:"  # this path stands for what `nfetc label` wrote


class Source(Settings):
    path: str
    name: str | None = None
    licence: str = "not stated"
    map: str | None = None  # a file that turns its types into the model's
    repeat: NonNegativeFloat = 1.0  # how often an epoch sees each sentence
    repeat_exhaustive: NonNegativeFloat = 1.0  # and how many times more often, if it is fully labelled
    exhaustive: bool | None = None  # overrides what the file says
    only: str | None = None  # keep only the examples marked with this source
    head_words: str | None = None  # a map from nouns to types, which refines the labels of the mentions that they head
    hypernyms: str | None = None  # labelled nouns, which show what other nouns a noun implies
    hide_heads: Share = 0.0  # how often a head word is masked, where it would give its own label away
    teaches: tuple[Literal["types", "names", "phrases", "memory"], ...] = ("types", "names")


class Relabelling(Settings):
    """Mentions of these words, labelled with one of these types, take another type."""

    words: str
    labelled: tuple[str, ...]
    to: str


class Interval(Settings):
    low: int | float
    high: int | float
    log: bool = False


class TrainingSettings(Settings):
    epochs: PositiveInt = 10
    patience: PositiveInt = 3
    batch_tokens: PositiveInt = 1500
    batch_mentions: PositiveInt | None = None  # batches of this many mentions, in place of batch_tokens
    learning_rate: PositiveFloat = 0.004
    encoder_learning_rate: PositiveFloat = 0.0001  # for a pretrained encoder's weights
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    weight_decay: NonNegativeFloat = 0.02
    l2: NonNegativeFloat = 0.0
    beta: NonNegativeFloat = 0.0
    renormalise: bool = True  # after beta is applied. Without it, the loss favours ancestors
    mentions: Literal["raw", "filtered"] = "raw"  # the paper's (r), and (f): single-path mentions only
    multitask: bool = True  # a set of types is judged only in the granularities that it has labels in
    positive_weight: PositiveFloat = 1.0  # in a set of types, how much more a missed type costs than an extra one
    take_turns: bool = False  # each batch comes from one source, and the sources alternate
    recase: Share = 0.0  # the share of sentences shown in lower case, capitals or Title Case
    name_caution: float = 0.0  # added at last to the logit of "no name": partial labels make a detector eager
    calibrate: bool = True  # fit a temperature and type priors on dev
    min_score: Share | Literal["dev"] = 0.0  # for sets of types, dev always chooses


class Recipe(Settings):
    name: str
    seed: NonNegativeInt = 0
    start_from: str | None = None  # a bundle that gives the model's shape, vectors and first weights
    types: str | None = None  # default: the types of `start_from`, or else of the training data
    rename: str | None = None
    extra_types: dict[str, str] = {}  # noqa: RUF012  # each with the type that it is scored as, in data that lacks it
    train: tuple[Source, ...] = ()
    dev: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    dev_share: Share = 0.1  # with no dev file, this much of the test data, or else of the training data, is dev
    relabel: tuple[Relabelling, ...] = ()
    vectors: VectorSettings = VectorSettings()
    model: ModelSettings = ProductionSettings()
    training: TrainingSettings = TrainingSettings()
    search: dict[str, Interval | list[bool | int | float | str]] = {}  # noqa: RUF012  # what `nfetc search` varies
    card: str | None = None  # Markdown that ends the model card

    def with_labels(self, labels: str | None) -> "Recipe":
        """Point the sources that read `nfetc label`'s output at it, or else leave them out."""
        pointed = (s.model_copy(update={"path": labels}) if s.path == LABELS else s for s in self.train)
        return self.model_copy(update={"train": tuple(source for source in pointed if source.path)})


def data_path(name: str, data: Path) -> Path:
    if name.startswith(PACKAGED):
        return nfetc_conf.RECIPES / name.removeprefix(PACKAGED)
    return data / Path(name).expanduser()


def recipe_file(recipe: str | Path) -> Path:
    packaged = {path.stem: path for path in sorted(nfetc_conf.RECIPES.glob("*.toml"))}
    if str(recipe) in packaged:
        return packaged[str(recipe)]
    if not Path(recipe).is_file():
        raise NfetcError(
            f"'{recipe}' is neither a TOML file nor a packaged recipe ({', '.join(packaged)})."
            + did_you_mean(str(recipe), packaged)
        )
    return Path(recipe)


def data_folder(recipe: str | Path, data: Path | None) -> Path:
    """Where a recipe's paths start: `data`, else beside the user's own recipe, else the working directory."""
    folder = recipe_file(recipe).parent
    return data or (Path() if folder == nfetc_conf.RECIPES else folder)


def load_recipe(recipe: str | Path, overrides: Iterable[str] = ()) -> Recipe:
    path = recipe_file(recipe)
    values = _read(path, ()) | {"name": path.stem}
    for override in overrides:
        _override(values, override)
    values.setdefault("model", {})
    if isinstance(values["model"], dict):
        values["model"].setdefault("architecture", "production")
    for key in ("train", "dev", "test"):  # One file needs no list, and a source needs only its path.
        items = values.get(key, [])
        values[key] = items if isinstance(items, list) else [items]
    values["train"] = [{"path": item} if isinstance(item, str) else item for item in values["train"]]
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise NfetcError(f"{path.name}: {explain(error)}") from error


def _read(path: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    """A recipe's values, over those of the recipe that it `extends`."""
    if path.resolve() in seen:
        raise NfetcError(f"{path.name} extends itself.")
    try:
        values = tomllib.loads("\n".join(line for _, line in numbered_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise NfetcError(f"{path.name} is not valid TOML: {error}") from error
    if (parent := values.pop("extends", None)) is None:
        return values
    beside = path.parent / str(parent)
    base = _read(beside if beside.is_file() else recipe_file(str(parent)), (*seen, path.resolve()))
    tables = {key: base[key] | value for key, value in values.items() if type(value) is type(base.get(key)) is dict}
    if "model" in tables and "architecture" in values["model"]:
        tables.pop("model")  # One architecture's settings mean nothing to another.
    return base | values | tables


def _override(values: dict[str, Any], override: str) -> None:
    key, separator, text = override.partition("=")
    if not separator:
        raise NfetcError(f"--set takes KEY=VALUE, such as training.epochs=3, not '{override}'.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = None if text == "none" else text
    *parents, last = key.strip().split(".")
    table: Any = values
    try:
        for parent in parents:
            table = table[int(parent)] if isinstance(table, list) else table.setdefault(parent, {})
        table[int(last) if isinstance(table, list) else last] = value
    except (ValueError, IndexError, AttributeError, TypeError) as error:
        raise NfetcError(f"--set {key}: the recipe has no such setting.") from error
