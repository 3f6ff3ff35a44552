"""An ultra-fine typer that scores a mention against the names of the types, so that a new type needs no training."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from nfetc_core.lexicon import Lexicon
from nfetc_core.models.batch import Batch, Spans
from nfetc_core.models.layers import FrozenVectors, TypingModel, mean_over, take, window
from nfetc_core.models.pretrained import PretrainedEncoder
from nfetc_core.models.settings import TypeNameSettings
from nfetc_core.text import tokenize

_MASK = "[MASK]"
_PROMPT = ("]", "(", "a", _MASK, ")")  # follows the mention
_ECHO_POWERS = (2, 6)  # a related word, and the very word
_MAX_MENTION_TOKENS = 16


class TypeNameModel(TypingModel):
    names: Tensor  # (types, name width)
    own_rows: Tensor  # (types,): each type's place among those seen in training, or the spare last row

    def __init__(
        self, settings: TypeNameSettings, *, lexicon: Lexicon, types: Sequence[str], folder: Path | None
    ) -> None:
        super().__init__()
        self.reach, self.trained_types, self.vectors = settings.context, tuple(types), FrozenVectors(lexicon)
        self.pretrained = PretrainedEncoder(
            settings.encoder, folder=folder, frozen_layers=settings.frozen_layers, guesses_words=settings.guesses_words
        )
        width = self.pretrained.width
        joined_width = (3 if settings.guesses_words else 2) * width + lexicon.width
        self.query = nn.Linear(joined_width, width + lexicon.width + settings.own_width)
        self.hidden = nn.Sequential(
            nn.Linear(joined_width, 2 * width),
            nn.GELU(),
            nn.Dropout(settings.dropout),
            nn.Linear(2 * width, self.query.out_features),
        )
        self.output = nn.Linear(settings.own_width, len(types))  # what a type's name does not say about it
        nn.init.zeros_(self.output.weight)
        self.gates = nn.Linear(self.query.in_features, 2 * len(_ECHO_POWERS))
        nn.init.zeros_(self.gates.weight)
        nn.init.constant_(self.gates.bias, 1.5)
        self.dropout = nn.Dropout(settings.dropout)
        self.register_buffer("names", torch.empty(0), persistent=False)
        self.register_buffer("own_rows", torch.empty(0), persistent=False)
        self.use_types(types)

    @torch.no_grad()
    def use_types(self, types: Sequence[str]) -> None:
        """Embed each name from frozen tables: the encoder's pieces, and the word vectors."""
        tokens = tokenize([name.rsplit("/", 1)[-1].replace("_", " ") for name in types])
        table = self.pretrained.network.get_input_embeddings().weight
        by_piece = torch.stack(
            [table[ids].sum(dim=0) / max(len(ids), 1) for ids in self.pretrained.pieces(tokens.words.to_pylist())]
        )
        by_vector = self.vectors(torch.from_numpy(self.vectors.lexicon.features(tokens.words).own_rows))
        words, starts = torch.from_numpy(tokens.word_ids).long(), torch.from_numpy(tokens.text_offsets[:-1])
        parts = [by_piece - table.mean(dim=0), by_vector]
        self.names = torch.cat(
            [functional.normalize(functional.embedding_bag(words, part, starts)) for part in parts], dim=-1
        )
        rows = {name: row for row, name in enumerate(self.trained_types)}
        self.own_rows = torch.tensor([rows.get(name, len(rows)) for name in types])

    def type_embeddings(self) -> Tensor:
        return self.names

    def encode(self, batch: Batch) -> tuple[Batch, list[list[int]]]:
        return batch, self.pretrained.pieces(batch.words.to_pylist())

    def type_logits(self, encoded: tuple[Batch, list[list[int]]], spans: Spans) -> Tensor:
        (batch, pieces), width = encoded, self.pretrained.width
        ends = spans.end.minimum(spans.start + _MAX_MENTION_TOKENS)
        states = self.pretrained(self._prompts(batch, pieces, spans, ends))
        first = spans.start.clamp(max=self.reach) + 1
        positions, last = torch.arange(states.shape[1], device=states.device), first + ends - spans.start
        masked = states[torch.arange(len(states), device=states.device), last + _PROMPT.index(_MASK)]
        vectors = self.vectors(batch.rows[:, 2])
        words, _, inside = window(batch, spans, spans.start, ends)
        mention = mean_over(states[..., :width], (positions >= first[:, None]) & (positions < last[:, None]))
        joined = self.dropout(torch.cat([masked, mention, mean_over(take(vectors, words), inside)], dim=-1))
        by_name, own = (self.query(joined) + self.hidden(joined)).split(
            [self.names.shape[1], self.output.in_features], dim=-1
        )
        # A masked language model's state already points at the words that could fill the gap.
        by_name = by_name + functional.pad(masked[:, -width:], (0, self.vectors.width))
        learned = self.output(own)
        # A type that a user names is presumably common in their text, so it gets a common type's prior.
        spare = self.output.bias.topk(max(len(self.trained_types) // 50, 1)).values[-1].expand(len(learned), 1)
        logits: Tensor = by_name @ self.names.T + torch.cat([learned, spare], dim=-1).index_select(1, self.own_rows)
        return logits + torch.einsum("mf,mft->mt", self.gates(joined), self._echoes(batch, vectors, spans, ends))

    def _prompts(self, batch: Batch, pieces: list[list[int]], spans: Spans, ends: Tensor) -> list[list[list[int]]]:
        mask_name = _MASK if self.pretrained.tokenizer.token_to_id(_MASK) is not None else "<mask>"
        opening, *prompt = self.pretrained.pieces(["[", *(mask_name if word == _MASK else word for word in _PROMPT)])
        sentences, lengths, inputs = batch.tokens.tolist(), batch.lengths.tolist(), []
        places = zip(*(part.tolist() for part in (spans.sentence, spans.start, ends, spans.end)), strict=True)
        for sentence, start, end, after in places:
            words = [pieces[word] for word in sentences[sentence][: lengths[sentence]]]
            left, right = words[max(start - self.reach, 0) : start], words[after : after + self.reach]
            inputs.append([*left, opening, *words[start:end], *prompt, *right])
        return inputs

    def _echoes(self, batch: Batch, vectors: Tensor, spans: Spans, ends: Tensor) -> Tensor:
        """(mentions, echoes, types): how nearly a word of the mention, or of its sentence, is each type's name."""
        likeness = (functional.normalize(vectors) @ self.names[:, -self.vectors.width :].T).clamp(min=0)
        nearest = []
        for start, end in ((spans.start, ends), (torch.zeros_like(ends), batch.lengths[spans.sentence])):
            words, _, inside = window(batch, spans, start, end)
            bounds = functional.pad(inside.sum(dim=1).cumsum(0)[:-1], (1, 0))
            nearest.append(functional.embedding_bag(words[inside], likeness, bounds, mode="max"))
        return torch.stack([values**power for values in nearest for power in _ECHO_POWERS], dim=1)
