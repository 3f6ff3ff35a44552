"""NFETC with one pass per sentence, and its own mention detector."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from nfetc_core.lexicon import CLUE_BUCKETS, CLUES, UNKNOWN_FREQUENCY, Lexicon
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import BiLSTM, Dropout, FrozenVectors, TypingModel, attend, mean_over, take, window
from nfetc_core.models.phrases import PhraseDetector
from nfetc_core.models.pretrained import PretrainedEncoder
from nfetc_core.models.settings import ProductionSettings
from nfetc_core.models.tags import MAX_DISTANCE, TAGS

_HINT_SCALE = 0.03  # about the size of a piece's embedding, so that early steps do not drown it


@dataclass(frozen=True)
class Encoded:
    batch: Batch
    words: Tensor  # (words, word width)
    vectors: Tensor  # (words, vector width): pretrained
    states: Tensor  # (sentences, tokens, width)
    tag_logits: Tensor  # (sentences, tokens, tags)
    salience: Tensor  # (sentences, tokens): the attention score, before the distance is added


class ProductionModel(TypingModel):
    def __init__(
        self, settings: ProductionSettings, *, lexicon: Lexicon, types: int, folder: Path | None = None
    ) -> None:
        super().__init__()
        self.word_dropout = settings.word_dropout
        self.vectors = FrozenVectors(lexicon)
        self.clues = nn.Embedding(CLUE_BUCKETS, settings.clue_width)
        nn.init.normal_(self.clues.weight, std=0.1)
        self.projection = nn.Linear(2 * lexicon.width + CLUES * settings.clue_width, settings.word_width)
        self.encoder: BiLSTM | nn.Linear
        self.pretrained, self.hints = None, None
        if settings.encoder:
            self.pretrained = PretrainedEncoder(settings.encoder, folder=folder, dropout=settings.encoder_dropout)
            width = self.pretrained.width
            if settings.encoder_hints:
                self.hints = nn.Linear(settings.word_width, width, bias=False)
                nn.init.zeros_(self.hints.weight)
            self.encoder = nn.Linear(settings.word_width, width)  # adds what the pieces lack, such as case
        else:
            width = 2 * settings.state_width
            self.encoder = BiLSTM(input_width=settings.word_width, state_width=settings.state_width)
        self.token_hidden = nn.Linear(width, settings.token_width)
        self.token_output = nn.Linear(settings.token_width, TAGS + 1)
        self.distance_bias = nn.Parameter(-0.2 * torch.arange(-MAX_DISTANCE, MAX_DISTANCE + 1).abs())
        self.hidden = nn.Linear(3 * width + settings.word_width + lexicon.width, settings.hidden_width)
        self.output = nn.Linear(settings.hidden_width, types)
        self.phrases = None
        if settings.phrase_width:
            self.phrases = PhraseDetector(
                word_width=settings.word_width, context_width=width, state_width=settings.phrase_width
            )
        self.sequence_dropout, self.dropout = Dropout(settings.dropout), nn.Dropout(settings.dropout)

    def encode(self, batch: Batch) -> Encoded:
        rows, clues = batch.rows, batch.clues
        if self.training:  # Some words pass for unknown, as new names in the news will be.
            unknown = torch.rand(len(rows), device=rows.device) < self.word_dropout
            rows, clues = rows.masked_fill(unknown[:, None], -1), clues.clone()
            clues[unknown, 0] = UNKNOWN_FREQUENCY
        vectors = self.vectors(rows)
        words = self.projection(torch.cat([vectors[:, :2].flatten(1), self.clues(clues).flatten(1)], dim=-1))
        inputs = self.sequence_dropout(take(words, batch.tokens))
        states = self.sequence_dropout(self._contextualise(batch, inputs))
        per_token = self.token_output(self.token_hidden(states).relu())
        return Encoded(batch, words, vectors[:, 2], states, per_token[..., :TAGS], per_token[..., TAGS])

    def _contextualise(self, batch: Batch, inputs: Tensor) -> Tensor:
        if self.pretrained is None:
            return torch.cat(self.encoder(inputs, batch.lengths), dim=-1)
        pieces = self.pretrained.pieces(batch.words.to_pylist())
        rows = zip(batch.tokens.tolist(), batch.lengths.tolist(), strict=True)
        hints = _HINT_SCALE * self.hints(inputs) * batch.mask.unsqueeze(-1) if self.hints else None
        sentences = [[pieces[word] for word in row[:length]] for row, length in rows]
        states: Tensor = self.pretrained(sentences, hints) + self.encoder(inputs)
        return states

    def phrase_outputs(self, encoded: Encoded, chosen: Tensor | slice = slice(None)) -> Tensor:
        """(chosen sentences, tokens, outputs)."""
        assert self.phrases is not None
        words = take(encoded.words, encoded.batch.tokens[chosen])
        outputs: Tensor = self.phrases(words, encoded.states[chosen], encoded.batch.lengths[chosen])
        return outputs

    def type_logits(self, encoded: Encoded, spans: Spans) -> Tensor:
        batch, tokens = encoded.batch, encoded.states.shape[1]
        distances = spans.distances(torch.arange(tokens, device=spans.start.device)).clamp(-MAX_DISTANCE, MAX_DISTANCE)
        scores = take(encoded.salience, spans.sentence) + take(self.distance_bias, distances + MAX_DISTANCE)
        context = attend(scores, take(encoded.states, spans.sentence), batch.mask[spans.sentence])
        edges = tokens * spans.sentence[:, None] + torch.stack([spans.start, spans.end - 1], dim=1)
        words, _, inside = window(batch, spans, spans.start, spans.end)
        features = [
            context,
            take(encoded.states.flatten(0, 1), edges).flatten(1),
            self.dropout(mean_over(take(encoded.words, words), inside)),
            self.dropout(mean_over(take(encoded.vectors, words), inside)),
        ]
        logits: Tensor = self.output(self.dropout(self.hidden(torch.cat(features, dim=-1)).relu()))
        return logits
