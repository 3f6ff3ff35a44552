"""The loss of one batch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nfetc_core.compiled import Array
from nfetc_core.lexicon import Lexicon
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import TypingModel
from nfetc_core.models.losses import candidate_loss, multitask_loss, tag_loss
from nfetc_core.models.production import Encoded, ProductionModel
from nfetc_core.models.settings import ModelSettings, UltraFineSettings
from nfetc_core.models.tags import HEAD_CLASSES, NO_HEAD, PHRASE_REACH, TAGS
from nfetc_core.training.batching import Lesson
from nfetc_core.training.data import TrainingData
from nfetc_core.training.labels import NO_TYPE
from nfetc_core.training.recipe import Recipe
from nfetc_core.training.tagging import allowed_tags

_TAG_WEIGHT = 6.0  # There are about ten tokens to a mention, and most are easy.


class Objective:
    def __init__(
        self, recipe: Recipe, settings: ModelSettings, data: TrainingData, lexicon: Lexicon, device: str
    ) -> None:
        self.training, self.labels, self.lexicon, self.device = (
            recipe.training,
            data.labels,
            lexicon,
            torch.device(device),
        )
        hierarchy, self.sizes = data.labels.hierarchy, []
        if isinstance(settings, UltraFineSettings):
            self.sizes = settings.sizes(len(hierarchy)) if self.training.multitask else [len(hierarchy)]
        # Ten thousand nouns would make a large matrix of nothing.
        is_flat = settings.multilabel and hierarchy.parents.max() < 0
        self.ancestors = self._tensor(np.empty(0) if is_flat else hierarchy.ancestors)
        teaches_names = np.array(["names" in source.teaches for source in recipe.train])
        self.tags = allowed_tags(data.corpus, teaches_names=teaches_names) if settings.has_detector else None
        teaches_phrases = np.array(
            ["phrases" in source.teaches and settings.has_phrase_detector for source in recipe.train]
        )
        self.teaches_phrases = teaches_phrases[data.corpus.source]

    def __call__(self, model: TypingModel, lesson: Lesson) -> Tensor:
        typed = lesson.mentions[lesson.mentions["labels"] != NO_TYPE]
        with self._mixed_precision():
            batch = Batch.of(lesson.sentences, self.lexicon, self.device)
            encoded = model.encode(batch)
            spans = Spans.of(lesson.sentences, typed["first"], typed["end"], self.device)
            logits = model.type_logits(encoded, spans) if len(typed) else None
        loss = torch.zeros((), device=self.device)
        if logits is not None:
            candidates = self._tensor(self.labels.candidates(typed["labels"]))
            loss = loss + self._type_losses(logits, candidates).mean()
        if self.tags is not None:
            allowed = self._tensor(self.tags[lesson.token_places, None] >> np.arange(TAGS) & 1)
            loss = loss + _TAG_WEIGHT * tag_loss(encoded.tag_logits[batch.mask], allowed).mean()
        if self.teaches_phrases[lesson.sentence_places].any():
            assert isinstance(model, ProductionModel)
            loss = loss + self._phrase_loss(model, encoded, lesson)
        if self.training.l2:
            loss = loss + self.training.l2 * sum(weight.square().sum() / 2 for weight in model.parameters())
        return loss

    def _type_losses(self, logits: Tensor, candidates: Tensor) -> Tensor:
        if not self.sizes:
            beta, renormalise = self.training.beta, self.training.renormalise
            return candidate_loss(logits, candidates, ancestors=self.ancestors, beta=beta, renormalise=renormalise)
        targets = candidates[:, : logits.shape[1]] + candidates[:, logits.shape[1] :]
        if self.ancestors.numel():
            targets = targets + targets @ self.ancestors
        return multitask_loss(
            logits, targets.clamp(max=1), sizes=self.sizes, positive_weight=self.training.positive_weight
        )

    def _phrase_loss(self, model: ProductionModel, encoded: Encoded, lesson: Lesson) -> Tensor:
        assert model.phrases is not None
        chosen, mentions = self.teaches_phrases[lesson.sentence_places], lesson.mentions
        mentions = mentions[chosen[lesson.sentences.containing(mentions["first"])]]
        # "Cats and dogs" shares its head with "cats". The innermost phrase is learned.
        mentions = mentions[np.argsort(mentions["end"] - mentions["first"], kind="stable")]
        mentions = mentions[np.unique(mentions["head"], return_index=True)[1]]
        classes = np.full(len(lesson.token_places), NO_HEAD)
        classes[mentions["head"]] = mentions["kind"]
        classes = classes[np.repeat(chosen, np.diff(lesson.sentences.offsets))]
        mentions = mentions[
            np.maximum(mentions["head"] - mentions["first"], mentions["end"] - 1 - mentions["head"]) < PHRASE_REACH
        ]

        rows = self._tensor(chosen)
        spans = Spans.of(lesson.sentences, mentions["first"], mentions["end"], self.device)
        spans = Spans(rows.cumsum(0)[spans.sentence] - 1, spans.start, spans.end)
        with self._mixed_precision():
            outputs = model.phrase_outputs(encoded, rows)
        logits = outputs[encoded.batch.mask[rows]][:, :HEAD_CLASSES].float()
        heads = spans.start + self._tensor(mentions["head"] - mentions["first"])
        loss = functional.cross_entropy(logits, self._tensor(classes), reduction="sum")
        loss = loss + model.phrases.pointer_loss(outputs, encoded.batch.lengths[rows], spans, heads).sum()
        return _TAG_WEIGHT * loss / len(lesson.token_places)

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def _mixed_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.float16, enabled=self.device.type == "cuda")
