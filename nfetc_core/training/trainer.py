"""From a recipe to a bundle."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean

import torch
from safetensors.torch import load_file

from nfetc_core import bundle
from nfetc_core.bundle import Manifest, Thresholds
from nfetc_core.evaluation import Evaluation, evaluate
from nfetc_core.inference.decoding import Decoder
from nfetc_core.inference.loading import choose_device
from nfetc_core.inference.pipeline import Pipeline
from nfetc_core.inference.torch_engine import TorchEngine
from nfetc_core.inference.typer import Typer
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.families import build_model, save_model
from nfetc_core.models.production import ProductionModel
from nfetc_core.models.tags import OUTSIDE
from nfetc_core.models.type_names import TypeNameModel
from nfetc_core.records import Example
from nfetc_core.training.batching import Batcher
from nfetc_core.training.calibration import best_threshold, calibrate, start_at_base_rates
from nfetc_core.training.card import model_card
from nfetc_core.training.data import TrainingData
from nfetc_core.training.loop import Epoch, Loop, Progress
from nfetc_core.training.objective import Objective
from nfetc_core.training.recipe import Recipe, data_folder, data_path, load_recipe
from nfetc_core.training.remembering import remember_names
from nfetc_core.training.vectors import load_lexicon

_MIN_SCORES = (0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class Trainer:
    def __init__(self, recipe: Recipe, *, data: Path, device: str = "auto") -> None:
        self.recipe, self.device = recipe, choose_device(device)
        self.notes = data_path(recipe.card, data).read_text(encoding="utf-8") if recipe.card else ""
        start = bundle.locate(recipe.start_from) if recipe.start_from else None
        parent = bundle.verify(start) if start else None
        settings = parent.model if parent else recipe.model
        self.data = TrainingData.read(
            recipe, data, inherited_types=parent.types if parent else (), multilabel=settings.multilabel
        )
        self.lexicon = Lexicon.load(start) if start else load_lexicon(recipe.vectors, data=data)
        types = self.data.labels.hierarchy.types
        inherits_types = parent if parent and not recipe.types else None
        renamed = {new: old for old, new in self.data.labels.rename.items() if new != old}
        self.manifest = Manifest(
            name=recipe.name,
            model=settings,
            types=types,
            thresholds=inherits_types.thresholds if inherits_types else Thresholds(),
            score_as=(inherits_types.score_as if inherits_types else {}) | renamed | recipe.extra_types,
            sources=tuple(dict.fromkeys((parent.sources if parent else ()) + self.data.sources)),
            recipe=recipe.model_dump(mode="json", include={"seed", "training"}),
        )
        if "min_score" in recipe.training.model_fields_set and recipe.training.min_score != "dev":
            self.manifest = self._with_thresholds(min_score=recipe.training.min_score)
        self.memory = remember_names(recipe, self.data, (start, parent) if start and parent else None)
        torch.manual_seed(recipe.seed)
        self.model = build_model(self.manifest, self.lexicon, folder=start)
        if settings.multilabel:
            start_at_base_rates(self.model, self.data)
        if start and parent:
            self._inherit(load_file(start / bundle.WEIGHTS_FILE), parent.types)
        self.model.to(self.device)
        identity = [recipe.model_dump(mode="json"), self.data.fingerprints, parent and parent.digest]
        self.fingerprint = hashlib.sha256(json.dumps(identity).encode()).hexdigest()

    def _inherit(self, weights: dict[str, torch.Tensor], parent_types: tuple[str, ...]) -> None:
        """Take the parent's weights. A type that it lacks starts afresh."""
        index, own = self.data.labels.hierarchy.index, self.model.state_dict()
        shared = [(index[name], row) for row, name in enumerate(parent_types) if name in index]
        for name in ("output.weight", "output.bias"):
            own[name][[new for new, _ in shared]] = weights[name][[old for _, old in shared]].float()
            weights[name] = own[name]
        self.model.load_state_dict(weights)
        if isinstance(self.model, TypeNameModel):
            self.model.use_types(self.manifest.types)

    def fit(self, *, checkpoint: Path | None = None, progress: Progress | None = None) -> Iterator[Epoch]:
        """Continues from `checkpoint` if it exists, and writes it after each epoch."""
        settings = self.manifest.model
        batcher = Batcher(self.data.corpus, self.recipe, has_detector=settings.has_detector)
        objective = Objective(self.recipe, settings, self.data, self.lexicon, self.device)
        loop = Loop(self.model, batcher, objective)
        yield from loop.run(judge=self.judge, checkpoint=checkpoint, progress=progress)
        training = self.recipe.training
        if isinstance(self.model, ProductionModel):
            self.model.token_output.bias.data[OUTSIDE] += training.name_caution
        if settings.multilabel:
            self.manifest = self._with_thresholds(min_score=loop.state["best"]["dev_threshold"])
            return
        if training.calibrate:
            unaided = self._typer(self._with_thresholds(memory_weight=0))
            aided = self._typer(self._with_thresholds(memory_weight=1)) if self.memory else None
            weight = self.manifest.thresholds.memory_weight
            weight = calibrate(self.model, unaided, aided, self._dev(), self.data.labels, memory_weight=weight)
            self.manifest = self._with_thresholds(memory_weight=weight)
        elif training.beta:
            self._choose_on_dev("beta", (0.0, training.beta))
        if training.min_score == "dev":
            self._choose_on_dev("min_score", _MIN_SCORES)

    def _choose_on_dev(self, threshold: str, values: Iterable[float]) -> None:
        choices = [self._with_thresholds(**{threshold: value}) for value in values]
        self.manifest = max(choices, key=lambda manifest: self.judge(manifest)["dev_score"])

    def _dev(self) -> list[Example]:
        return [example for examples in self.data.dev.values() for example in examples]

    def _with_thresholds(self, **changes: float) -> Manifest:
        return self.manifest.model_copy(update={"thresholds": self.manifest.thresholds.model_copy(update=changes)})

    def _typer(self, manifest: Manifest) -> Typer:
        engine = TorchEngine(self.model, self.lexicon, device=self.device, types=len(manifest.types), phrase_score=None)
        return Typer(manifest, Pipeline(engine, Decoder(manifest, min_score=None), self.memory))

    def judge(self, manifest: Manifest | None = None) -> dict[str, float]:
        typer = self._typer(manifest or self.manifest)
        if self.manifest.model.multilabel:
            threshold, score = best_threshold(typer, self._dev())
            return {"dev_threshold": threshold, "dev_macro_f1": score, "dev_score": score}
        scores = [evaluate(typer, examples).scores for examples in self.data.dev.values()]
        names = dict.fromkeys(name for some in scores for name in some)
        means = {name: mean(some[name] for some in scores if name in some) for name in names}
        deciding = mean(means[name] for name in ("strict", "macro_f1", "span_f1") if name in means)
        return {f"dev_{name}": value for name, value in means.items()} | {"dev_score": deciding}

    def save(self, folder: Path) -> dict[str, Evaluation]:
        """Write the bundle, with the scores that it gets through the serving path."""

        def save_files(staged: Path) -> None:
            save_model(self.model, staged)
            self.lexicon.save(staged)
            if self.memory:
                self.memory.save(staged)

        bundle.write(folder, self.manifest, save_files=save_files)
        typer = Typer.load(folder, self.device, torch.get_num_threads())
        evaluations = {name: evaluate(typer, examples) for name, examples in self.data.scored_sets().items()}
        scores = {
            name: {key: round(value, 5) for key, value in found.scores.items()} for name, found in evaluations.items()
        }
        self.manifest = typer.manifest.model_copy(update={"scores": scores})
        bundle.describe(folder, self.manifest, card=model_card(self.manifest, notes=self.notes))
        return evaluations


def train_bundle(recipe: str | Path, *, out: Path, data: Path | None = None, overrides: Iterable[str] = ()) -> Path:
    """Train with no tracker, and return `out`."""
    bundle.check_replaceable(out)
    trainer = Trainer(load_recipe(recipe, overrides).with_labels(None), data=data_folder(recipe, data))
    for _ in trainer.fit():
        pass
    trainer.save(out)
    return out
