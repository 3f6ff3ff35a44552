"""Parts that the model families share."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nfetc_core.lexicon import Lexicon
from nfetc_core.models.batch import Batch, Spans


class TypingModel(nn.Module):
    """Reads a batch once, then scores any spans in it."""

    output: nn.Linear

    def encode(self, batch: Batch) -> Any:
        raise NotImplementedError

    def type_logits(self, encoded: Any, spans: Spans) -> Tensor:
        """-> (mentions, types)."""
        raise NotImplementedError

    def type_embeddings(self) -> Tensor:
        return self.output.weight


class FrozenVectors(nn.Module):
    """The lexicon's vectors on the model's device. They are stored with the lexicon, not with the weights."""

    codes: Tensor
    codebook: Tensor

    def __init__(self, lexicon: Lexicon) -> None:
        super().__init__()
        self.lexicon, self.width = lexicon, lexicon.width
        self.register_buffer("codes", torch.from_numpy(lexicon.codes), persistent=False)
        self.register_buffer("codebook", torch.from_numpy(lexicon.codebook), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        """(...) -> (..., width), with zeros for -1."""
        if rows.is_cpu:  # Several times quicker than indexing.
            return torch.from_numpy(self.lexicon.vectors(rows.numpy())).to(self.codebook.dtype)
        groups = torch.arange(len(self.codebook), device=rows.device)
        return self.codebook[groups, self.codes[rows].long()].flatten(-2) * (rows >= 0).unsqueeze(-1)


class Dropout(nn.Module):
    """Drops the same features at every token of a sequence, which on a CPU costs far less than fresh masks."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        """(sequences, tokens, width) -> the same."""
        if not self.training:
            return values
        return values * functional.dropout(torch.ones_like(values[:, :1]), self.rate)


class BiLSTM(nn.Module):
    """Two LSTMs over right-padded sequences. Packing them would lose the fused CPU kernel."""

    def __init__(self, *, input_width: int, state_width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_width, state_width, batch_first=True)
        self.leftward = nn.LSTM(input_width, state_width, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """(sequences, tokens, input width) -> twice (sequences, tokens, state width)."""
        sequences, tokens, _ = inputs.shape
        mirrored = (lengths[:, None] - 1 - torch.arange(tokens, device=inputs.device)) % tokens
        mirrored = mirrored + tokens * torch.arange(sequences, device=inputs.device)[:, None]
        leftward = self.leftward(take(inputs.flatten(0, 1), mirrored))[0]
        return self.rightward(inputs)[0], take(leftward.flatten(0, 1), mirrored)


def take(table: Tensor, indices: Tensor) -> Tensor:
    """table[indices], with a quicker backward pass."""
    return table.index_select(0, indices.flatten()).view(*indices.shape, *table.shape[1:])


def attend(scores: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """(sequences, tokens) and (sequences, tokens, width) -> (sequences, width): a softmax-weighted mean."""
    # A literal such as -1e9 would overflow float16.
    weights = scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(dim=-1)
    return torch.bmm(weights.unsqueeze(1).to(values.dtype), values).squeeze(1)


def window(batch: Batch, spans: Spans, start: Tensor, end: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The tokens [start, end) of each span's sentence: their words, their positions, and a mask."""
    positions = start[:, None] + torch.arange(max(int((end - start).max()), 1), device=start.device)
    words = batch.tokens[spans.sentence[:, None], positions.clamp(0, batch.tokens.shape[1] - 1)]
    return words, positions, positions < end[:, None]


def mean_over(values: Tensor, mask: Tensor) -> Tensor:
    """(sequences, tokens, width) -> (sequences, width)."""
    return (values * mask.unsqueeze(-1)).sum(dim=1) / mask.sum(dim=1, keepdim=True)
