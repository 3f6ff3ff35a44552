"""What a `Typer` asks of a model, whichever way it is computed."""

from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from nfetc_core.compiled import Array
from nfetc_core.text import Sentences

NAMED, NOMINAL, PRONOUN = range(3)  # positions in schemas.KINDS


@dataclass(frozen=True)
class Found:
    """Half-open ranges over the tokens of some sentences. None crosses a sentence's end."""

    first: Array
    end: Array
    kinds: Array

    @classmethod
    def names(cls, first: Array, end: Array) -> "Found":
        return cls(first, end, np.full(len(first), NAMED, np.int8))

    @classmethod
    def joined(cls, parts: list["Found"]) -> "Found":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, selection: Array | slice) -> "Found":
        return Found(self.first[selection], self.end[selection], self.kinds[selection])

    def moved(self, shift: Array | int) -> "Found":
        return Found(self.first + shift, self.end + shift, self.kinds)


class Engine(Protocol):
    chunk_tokens: int  # how much it takes in one call

    def run(self, sentences: Sentences, given: Found | None) -> tuple[Found, Array]:
        """The given or else the detected spans, in order of their first token, and their (spans, types) logits."""
        ...
