"""Labelled data, as every reader gives it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Mention:
    start: int  # tokens, half-open
    end: int
    labels: tuple[str, ...]
    kind: str = "named"
    head: int | None = None  # the token that the phrase is about, where the data says
    link: str | None = None  # the title of its entity's Wikipedia page


@dataclass(frozen=True, slots=True)
class Example:
    tokens: list[str]
    mentions: list[Mention]
    exhaustive: bool = False  # whether every mention is labelled, so that the other tokens are known to be none
    source: str | None = None  # what made the labels, when a program did
