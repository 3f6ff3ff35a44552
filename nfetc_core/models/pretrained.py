"""A Hugging Face encoder that reads our tokens. A bundle holds all of it, so serving needs no hub."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from nfetc_core.errors import NfetcError, require_extra

_CONFIG_FILE, _TOKENIZER_FILE = "config.json", "tokenizer.json"
_MOST_PIECES, _MOST_PIECES_PER_WORD = 500, 8


class PretrainedEncoder(nn.Module):
    def __init__(
        self,
        name: str,
        *,
        folder: Path | None,
        frozen_layers: int = 0,
        dropout: float | None = None,
        guesses_words: bool = False,
    ) -> None:
        """From the bundle in `folder`, whose weights are loaded later, or else from the hub.

        With `guesses_words`, each state is followed by its masked-language head's guess, among the pieces' embeddings.
        """
        super().__init__()
        require_extra("transformers")
        from tokenizers import Tokenizer
        from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer

        loader: Any = AutoModelForMaskedLM if guesses_words else AutoModel
        self.guesses_words = guesses_words
        self.network: Any
        if folder:
            self.tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER_FILE))
            self.network = loader.from_config(
                AutoConfig.from_pretrained(folder, trust_remote_code=False), trust_remote_code=False
            )
        else:
            try:
                self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False).backend_tokenizer
                self.network = loader.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
            except (OSError, ValueError) as error:
                raise NfetcError(f"Cannot load the encoder '{name}': {str(error).splitlines()[0]}") from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.width: int = self.network.config.hidden_size
        if guesses_words:  # The guess is wanted before it is spread over the whole vocabulary.
            unchanged = nn.Linear(self.width, self.width)
            nn.init.eye_(unchanged.weight)
            nn.init.zeros_(unchanged.bias)
            self.network.set_output_embeddings(unchanged)
        for module in self.network.modules():
            if dropout is not None and isinstance(module, nn.Dropout):
                module.p = dropout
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

    def forward(self, sentences: list[list[list[int]]], hints: Tensor | None = None) -> Tensor:
        """Each sentence's words, as pieces -> (sentences, words, width): the state of each word's first piece.

        `hints`, of the same shape and zero on padding, are added to those pieces' embeddings.
        """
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
        places = torch.arange(len(rows), device=device)[:, None], pad(firsts, batch_first=True).to(device)
        if hints is None:
            inputs = {"input_ids": ids}
        else:
            embedded = self.network.get_input_embeddings()(ids)
            inputs = {"inputs_embeds": embedded.index_put(places, hints.to(embedded.dtype), accumulate=True)}
        # oneDNN keeps a kernel for each shape of batch, which splinters the heap by gigabytes and gains no speed.
        with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None):
            output = self.network(**inputs, attention_mask=mask, output_hidden_states=self.guesses_words)
        if self.guesses_words:
            return torch.cat([output.hidden_states[-1][places], output.logits[places]], dim=-1)
        states: Tensor = output.last_hidden_state[places]
        return states
