"""A Hugging Face encoder that reads our tokens. A bundle holds all of it, so serving needs no hub."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nfetc_core.errors import NfetcError, require_extra

_CONFIG_FILE, _TOKENIZER_FILE = "config.json", "tokenizer.json"
_MOST_PIECES, _MOST_PIECES_PER_WORD = 500, 8


class PretrainedEncoder(nn.Module):
    def __init__(self, name: str, *, folder: Path | None, frozen_layers: int = 0) -> None:
        """From the bundle in `folder`, whose weights are loaded later, or else from the hub."""
        super().__init__()
        require_extra("transformers")
        from tokenizers import Tokenizer
        from transformers import AutoConfig, AutoModel, AutoTokenizer

        self.network: Any
        if folder:
            self.tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
            self.network = AutoModel.from_config(
                AutoConfig.from_pretrained(folder, trust_remote_code=False), trust_remote_code=False
            )
        else:
            try:
                self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer
                self.network = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
            except (OSError, ValueError) as error:
                raise NfetcError(f"Cannot load the encoder '{name}': {str(error).splitlines()[0]}") from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.width: int = self.network.config.hidden_size
        # Most pieces are too rare in our data to move with the rest.
        self.network.get_input_embeddings().requires_grad_(False)
        for key, weight in self.network.named_parameters():
            layer = next((int(part) for part in key.split(".") if part.isdigit()), -1)
            weight.requires_grad &= not frozen_layers or layer >= frozen_layers

    def save(self, folder: Path) -> None:
        self.network.config.to_json_file(folder / _CONFIG_FILE)
        self.tokenizer.save(str(folder / _TOKENIZER_FILE))

    def pieces(self, words: list[str]) -> list[list[int]]:
        """Each word's pieces, as if it followed a space."""
        encoded = self.tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
        return [word.ids[:_MOST_PIECES_PER_WORD] for word in encoded]

    def forward(self, sentences: list[list[list[int]]]) -> Tensor:
        """Each sentence's words, as pieces -> (sentences, words, width): the state of each word's first piece."""
        opening, *_, closing = self.tokenizer.encode("a").ids
        rows, firsts = [], []
        for words in sentences:
            most = _MOST_PIECES if sum(map(len, words)) <= _MOST_PIECES else max(_MOST_PIECES // len(words), 1)
            row, first = [opening], []
            for word in words:
                first.append(min(len(row), _MOST_PIECES))
                row += word[:most]
            rows.append(torch.tensor([*row[: _MOST_PIECES + 1], closing]))
            firsts.append(torch.tensor(first))
        device, pad = self.network.device, nn.utils.rnn.pad_sequence
        ids = pad(rows, batch_first=True, padding_value=self.network.config.pad_token_id or 0).to(device)
        mask = pad([torch.ones_like(row) for row in rows], batch_first=True).to(device)
        states: Tensor = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
        return states[torch.arange(len(rows), device=device)[:, None], pad(firsts, batch_first=True).to(device)]
