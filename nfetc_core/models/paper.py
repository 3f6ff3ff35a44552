"""NFETC as published (Xu and Barbosa 2018): one BiLSTM pass for each mention."""

import torch
from torch import Tensor, nn

from nfetc_core.lexicon import Lexicon
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import BiLSTM, FrozenVectors, TypingModel, attend, mean_over, take, window
from nfetc_core.models.settings import PaperSettings


class PaperModel(TypingModel):
    def __init__(self, settings: PaperSettings, *, lexicon: Lexicon, types: int) -> None:
        super().__init__()
        self.settings = settings
        self.vectors = FrozenVectors(lexicon)
        self.positions = nn.Embedding(2 * settings.context + 1, settings.position_width)
        self.context = BiLSTM(input_width=lexicon.width + settings.position_width, state_width=settings.state_width)
        self.attention = nn.Linear(settings.state_width, 1, bias=False)
        self.mention = nn.LSTM(lexicon.width, settings.state_width, batch_first=True)
        self.output = nn.Linear(2 * settings.state_width + lexicon.width, types)
        self.input_dropout = nn.Dropout(1 - settings.keep_input)
        self.output_dropout = nn.Dropout(1 - settings.keep_output)

    def encode(self, batch: Batch) -> tuple[Batch, Tensor]:
        return batch, self.vectors(batch.rows[:, 2])

    def type_logits(self, encoded: tuple[Batch, Tensor], spans: Spans) -> Tensor:
        batch, vectors = encoded
        spans = Spans(spans.sentence, spans.start, spans.end.minimum(spans.start + self.settings.max_mention_tokens))
        words, _, inside = window(batch, spans, spans.start, spans.end)
        features = [
            self._context(batch, vectors, spans),
            mean_over(take(vectors, words), inside),
            self._extended_mention(batch, vectors, spans),
        ]
        logits: Tensor = self.output(torch.cat(features, dim=-1))
        return logits

    def _context(self, batch: Batch, vectors: Tensor, spans: Spans) -> Tensor:
        reach = self.settings.context
        start = (spans.start - reach).clamp(min=0)
        end = (spans.end + reach).minimum(batch.lengths[spans.sentence]).minimum(start + self.settings.max_tokens)
        words, positions, mask = window(batch, spans, start, end)
        distances = spans.distances(positions).clamp(max=reach) + reach
        inputs = torch.cat([take(vectors, words), self.positions(distances)], dim=-1)
        rightward, leftward = self.context(self.input_dropout(inputs), end - start)
        states = self.output_dropout(rightward + leftward)
        return attend(self.attention(states.tanh()).squeeze(-1), states, mask)

    def _extended_mention(self, batch: Batch, vectors: Tensor, spans: Spans) -> Tensor:
        start, end = (spans.start - 1).clamp(min=0), (spans.end + 1).minimum(batch.lengths[spans.sentence])
        words, _, _ = window(batch, spans, start, end)
        states = self.mention(self.input_dropout(take(vectors, words)))[0]
        last: Tensor = self.output_dropout(states[torch.arange(len(states), device=states.device), end - start - 1])
        return last
