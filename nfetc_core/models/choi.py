"""The ultra-fine typer of Choi et al. (2018), and their baseline, AttentiveNER (Shimaoka et al. 2017)."""

import numpy as np
import torch
from torch import Tensor, nn

from nfetc_core.lexicon import Lexicon
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import BiLSTM, FrozenVectors, TypingModel, attend, mean_over, take, window
from nfetc_core.models.settings import AttentiveSettings, ChoiSettings

_MAX_MENTION_TOKENS, _MAX_CHARACTERS, _FILTER_WIDTH = 20, 25, 5


def _scorer(width: int, hidden_width: int, activation: nn.Module) -> nn.Module:
    return nn.Sequential(
        nn.Linear(width, hidden_width), activation, nn.Linear(hidden_width, 1, bias=False), nn.Flatten(-2)
    )


def _mention_window(batch: Batch, spans: Spans) -> tuple[Tensor, Tensor, Tensor]:
    return window(batch, spans, spans.start, spans.end.minimum(spans.start + _MAX_MENTION_TOKENS))


class _OnWordVectors(TypingModel):
    vectors: FrozenVectors

    def encode(self, batch: Batch) -> tuple[Batch, Tensor]:
        return batch, self.vectors(batch.rows[:, 2])


class ChoiModel(_OnWordVectors):
    def __init__(self, settings: ChoiSettings, *, lexicon: Lexicon, types: int) -> None:
        super().__init__()
        self.max_tokens, self.vectors = settings.max_tokens, FrozenVectors(lexicon)
        self.locations = nn.Embedding(3, settings.location_width)
        self.context = BiLSTM(input_width=lexicon.width + settings.location_width, state_width=settings.state_width)
        self.context_scorer = _scorer(2 * settings.state_width, settings.attention_width, nn.ReLU())
        self.mention_scorer = _scorer(lexicon.width, settings.attention_width, nn.ReLU())
        self.characters = nn.Embedding(256, settings.character_width, padding_idx=0)
        self.convolution = nn.Conv1d(settings.character_width, settings.filters, _FILTER_WIDTH)
        self.output = nn.Linear(2 * settings.state_width + lexicon.width + settings.filters, types)
        self.input_dropout, self.mention_dropout = (
            nn.Dropout(settings.input_dropout),
            nn.Dropout(settings.mention_dropout),
        )

    def type_logits(self, encoded: tuple[Batch, Tensor], spans: Spans) -> Tensor:
        batch, vectors = encoded
        lengths = batch.lengths[spans.sentence]
        start = (spans.start - self.max_tokens // 2).minimum(lengths - self.max_tokens).clamp(min=0)
        end = lengths.minimum(start + self.max_tokens)
        words, positions, mask = window(batch, spans, start, end)
        inputs = torch.cat([take(vectors, words), self.locations(spans.distances(positions).sign() + 1)], dim=-1)
        states = torch.cat(self.context(self.input_dropout(inputs), end - start), dim=-1)

        words, _, inside = _mention_window(batch, spans)
        mention = take(vectors, words)
        spelling = self.convolution(self.characters(_spell(batch, words, inside)).transpose(1, 2)).relu().amax(dim=-1)
        mention = torch.cat([attend(self.mention_scorer(mention), mention, inside), spelling], dim=-1)
        context = attend(self.context_scorer(states), states, mask)
        logits: Tensor = self.output(torch.cat([context, self.mention_dropout(mention)], dim=-1))
        return logits


def _spell(batch: Batch, words: Tensor, inside: Tensor) -> Tensor:
    """(mentions, characters): each mention's first bytes, always padded alike so that the batch has no say."""
    names = batch.words.to_pylist()
    texts = [
        " ".join(names[word] for word in row[:size])
        for row, size in zip(words.tolist(), inside.sum(1).tolist(), strict=True)
    ]
    characters = np.array([text.encode() for text in texts], f"S{_MAX_CHARACTERS}").view(np.uint8)
    return torch.from_numpy(characters.reshape(len(texts), -1)).long().to(words.device)


class AttentiveModel(_OnWordVectors):
    def __init__(self, settings: AttentiveSettings, *, lexicon: Lexicon, types: int) -> None:
        super().__init__()
        self.reach, self.vectors = settings.context, FrozenVectors(lexicon)
        self.sides = nn.ModuleList(
            BiLSTM(input_width=lexicon.width, state_width=settings.state_width) for _ in range(2)
        )
        self.scorer = _scorer(2 * settings.state_width, settings.attention_width, nn.Tanh())
        self.output = nn.Linear(2 * settings.state_width + lexicon.width, types)
        self.mention_dropout = nn.Dropout(settings.mention_dropout)

    def type_logits(self, encoded: tuple[Batch, Tensor], spans: Spans) -> Tensor:
        batch, vectors = encoded
        left = ((spans.start - self.reach).clamp(min=0), spans.start)
        right = (spans.end, batch.lengths[spans.sentence].minimum(spans.end + self.reach))
        states, masks = [], []
        for side, (start, end) in zip(self.sides, (left, right), strict=True):
            words, _, mask = window(batch, spans, start, end)
            states.append(torch.cat(side(take(vectors, words), end - start), dim=-1) * mask.unsqueeze(-1))
            masks.append(mask)
        both = torch.cat(states, dim=1)
        words, _, inside = _mention_window(batch, spans)
        mention = self.mention_dropout(mean_over(take(vectors, words), inside))
        logits: Tensor = self.output(
            torch.cat([attend(self.scorer(both), both, torch.cat(masks, dim=1)), mention], dim=-1)
        )
        return logits
