"""Text on its way to becoming training examples."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nfetc_core.records import Example, Mention
from nfetc_core.text import join_tokens, split_sentences, tokenize

_WIKI_LINK = re.compile(r"\[\[([^\[\]|\n]{1,255})(?:\|([^\[\]\n]{1,255}))?]]")


@dataclass(frozen=True, slots=True)
class Span:
    start: int  # code points, half-open
    end: int
    labels: tuple[str, ...] = ()
    kind: str = "named"
    head: int | None = None  # where the head word starts
    link: str | None = None  # the title of the entity's page

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Passage:
    text: str
    known: tuple[Span, ...] = ()  # mentions that came linked or labelled

    @classmethod
    def from_text(cls, text: str) -> "Passage":
        """Links written as [[Title]] or [[Title|text]] leave their text behind."""
        links, removed = [], 0

        def unlink(link: re.Match[str]) -> str:
            nonlocal removed
            shown, start = link[2] or link[1], link.start() - removed
            links.append(Span(start, start + len(shown), link=link[1].partition("#")[0]))
            removed += len(link[0]) - len(shown)
            return shown

        return cls(_WIKI_LINK.sub(unlink, text), tuple(links))

    @classmethod
    def from_example(cls, example: Example) -> "Passage":
        text, starts, ends = join_tokens(example.tokens)
        spans = (
            Span(starts[m.start], ends[m.end - 1], m.labels, m.kind, None if m.head is None else starts[m.head], m.link)
            for m in example.mentions
        )
        return cls(text, tuple(spans))

    def unlabelled(self) -> "Passage":
        return Passage(self.text, tuple(replace(span, labels=()) for span in self.known if span.link))


def to_examples(text: str, spans: list[Span], *, source: str, exhaustive: bool) -> Iterator[Example]:
    """The sentences that hold a span. Where the spans are exhaustive, the other sentences teach something too."""
    tokens, owners = tokenize([text]), np.zeros(len(spans), np.int64)
    places = [(span.start, span.end, span.start if span.head is None else span.head) for span in spans]
    starts, ends, heads = np.array(places, np.int64).reshape(-1, 3).T
    (first, end), head = tokens.covering(owners, starts, ends), tokens.covering(owners, heads, heads + 1)[0]
    sentences = split_sentences(tokens, keep_whole=(first[first < end], end[first < end]))
    offsets, words = sentences.offsets.tolist(), tokens.words.take(tokens.word_ids).to_pylist()
    mentions: list[list[Mention]] = [[] for _ in range(len(sentences))]
    for span, at, *place in zip(
        spans, *(a.tolist() for a in (sentences.containing(first), first, end, head)), strict=True
    ):
        start, stop, head_at = (token - offsets[at] for token in place)
        if start < stop <= offsets[at + 1] - offsets[at]:
            mentions[at].append(Mention(start, stop, span.labels, span.kind, None if span.head is None else head_at))
    for at, found in enumerate(mentions):
        if found or exhaustive:
            yield Example(words[offsets[at] : offsets[at + 1]], found, exhaustive, source)
