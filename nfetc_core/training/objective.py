"""The loss of one batch."""

import numpy as np
import torch
from torch import Tensor

from nfetc_core.lexicon import Lexicon
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import TypingModel
from nfetc_core.models.losses import candidate_loss, tag_loss
from nfetc_core.models.settings import ModelSettings
from nfetc_core.models.tags import TAGS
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
        self.ancestors = torch.from_numpy(data.labels.hierarchy.ancestors).to(device)
        teaches_names = np.array(["names" in source.teaches for source in recipe.train])
        self.tags = allowed_tags(data.corpus, teaches_names=teaches_names) if settings.has_detector else None

    def __call__(self, model: TypingModel, lesson: Lesson) -> Tensor:
        typed = lesson.mentions[lesson.mentions["labels"] != NO_TYPE]
        with torch.autocast(self.device.type, torch.float16, enabled=self.device.type == "cuda"):
            batch = Batch.of(lesson.sentences, self.lexicon, self.device)
            encoded = model.encode(batch)
            spans = Spans.of(lesson.sentences, typed["first"], typed["end"], self.device)
            logits = model.type_logits(encoded, spans) if len(typed) else None
        loss = torch.zeros((), device=self.device)
        if logits is not None:
            candidates = torch.from_numpy(self.labels.candidates(typed["labels"])).to(self.device)
            losses = candidate_loss(logits, candidates, ancestors=self.ancestors, beta=self.training.beta)
            loss = loss + losses.mean()
        if self.tags is not None:
            allowed = torch.from_numpy(self.tags[lesson.token_places, None] >> np.arange(TAGS) & 1).to(self.device)
            loss = loss + _TAG_WEIGHT * tag_loss(encoded.tag_logits[batch.mask], allowed).mean()
        if self.training.l2:
            loss = loss + self.training.l2 * sum(weight.square().sum() / 2 for weight in model.parameters())
        return loss
