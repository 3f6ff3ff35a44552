"""The detector of nominals and pronouns. Each head word points at its phrase's two ends, so phrases may nest."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nfetc_core.models.batch import Spans
from nfetc_core.models.layers import BiLSTM, Dropout, take
from nfetc_core.models.tags import HEAD_CLASSES, PHRASE_REACH, POINTER_WIDTH

_DROPOUT = 0.35  # Sets with nested mentions are small.


class PhraseDetector(nn.Module):
    def __init__(self, *, word_width: int, context_width: int, state_width: int) -> None:
        super().__init__()
        self.encoder = BiLSTM(input_width=word_width, state_width=state_width)
        self.output = nn.Linear(context_width + 2 * state_width, HEAD_CLASSES + 4 * POINTER_WIDTH)
        self.distance_bias = nn.Parameter(-torch.arange(PHRASE_REACH).log1p().repeat(2, 1))
        self.dropout = Dropout(_DROPOUT)

    def forward(self, words: Tensor, context: Tensor, lengths: Tensor) -> Tensor:
        """For each token: the logits of what it heads, then a query and a key for the start, and for the end."""
        states = self.dropout(torch.cat(self.encoder(self.dropout(words), lengths), dim=-1))
        outputs: Tensor = self.output(torch.cat([context, states], dim=-1))
        return outputs

    def pointer_loss(self, outputs: Tensor, lengths: Tensor, spans: Spans, heads: Tensor) -> Tensor:
        """(mentions,), for spans whose ends are within reach of their head."""
        tokens, loss = outputs.shape[1], outputs.new_zeros(len(heads), dtype=torch.float32)
        pointers = outputs[..., HEAD_CLASSES:].flatten(0, 1).float().split(POINTER_WIDTH, dim=-1)
        origins = tokens * spans.sentence
        for side, (step, edge) in enumerate([(-1, spans.start), (1, spans.end - 1)]):
            positions = heads[:, None] + step * torch.arange(PHRASE_REACH, device=heads.device)
            query = take(pointers[2 * side], origins + heads)
            keys = take(pointers[2 * side + 1], origins[:, None] + positions.clamp(0, tokens - 1))
            scores = (keys * query[:, None]).sum(dim=-1) + self.distance_bias[side]
            scores = scores.masked_fill((positions < 0) | (positions >= lengths[spans.sentence, None]), -torch.inf)
            loss = loss + functional.cross_entropy(scores, (edge - heads).abs(), reduction="none")
        return loss
