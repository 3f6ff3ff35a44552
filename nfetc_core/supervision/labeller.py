"""The sources of labels, applied to passages."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from nfetc_core.datasets.type_files import TypeMap, mapped
from nfetc_core.hierarchy import ANY_DESCENDANT
from nfetc_core.inference.typer import Typer
from nfetc_core.records import Example
from nfetc_core.supervision.knowledge import KnowledgeBase, name_key
from nfetc_core.supervision.nouns import NounFinder
from nfetc_core.supervision.passages import Passage, Span, to_examples
from nfetc_core.text import split_sentences, tokenize

KB, DEFINITIONS, HEAD_WORDS, TEACHER = "kb", "definitions", "head-words", "teacher"
Found = list[dict[str, Any]]  # a passage's rows of mentions


@dataclass(frozen=True, kw_only=True)
class LabelPlan:
    sources: tuple[str, ...]
    knowledge: KnowledgeBase = field(default_factory=KnowledgeBase)
    type_map: TypeMap = field(default_factory=dict)
    parser: str = "en_core_web_lg"
    parse_share: float = 1.0  # of sentences, for head words
    min_score: float = 0.5  # below which the teacher's type gives way to "its parent or any descendant"


class Labeller:
    def __init__(self, plan: LabelPlan, typer: Typer) -> None:
        """`typer` finds the names. It is also the teacher, and must report whole paths (min_score 0)."""
        self.plan, self.typer = plan, typer
        self._defined: dict[str, tuple[str, ...]] = {}

    @cached_property
    def nouns(self) -> NounFinder:
        return NounFinder(self.plan.parser)

    def examples(self, passages: list[Passage]) -> Iterator[Example]:
        for source, by_passage in self.spans(passages).items():
            for passage, spans in zip(passages, by_passage, strict=True):
                if spans or source == TEACHER:
                    yield from to_examples(passage.text, spans, source=source, exhaustive=source == TEACHER)

    def spans(self, passages: list[Passage]) -> dict[str, list[list[Span]]]:
        """For each source, each passage's labelled spans."""
        found: list[Found] = [[] for _ in passages]
        if self.plan.sources != (HEAD_WORDS,):
            for row in self.typer.type_texts([passage.text for passage in passages]).to_pylist():
                found[int(row["doc_id"])].append(row)
        by_source = {}
        for source in self.plan.sources:
            if source == TEACHER:
                by_source[source] = list(map(self._taught, passages, found))
                continue
            spans = self._head_words(passages) if source == HEAD_WORDS else self._looked_up(passages, found, source)
            renamed = ([replace(s, labels=tuple(mapped(s.labels, self.plan.type_map))) for s in some] for some in spans)
            by_source[source] = [[span for span in some if span.labels] for some in renamed]
        return by_source

    def _taught(self, passage: Passage, found: Found) -> list[Span]:
        """Labels that the passage came with stand; the teacher fills in around them."""
        given = [span for span in passage.known if span.labels]
        spans = (Span(row["start"], row["end"], self._sure_labels(row), row["kind"]) for row in found)
        added = [span for span in spans if not any(map(span.overlaps, given))]
        return sorted(given + added, key=lambda span: span.start)

    def _sure_labels(self, row: dict[str, Any]) -> tuple[str, ...]:
        sure = [name for name, score in zip(row["types"], row["scores"], strict=True) if score >= self.plan.min_score]
        if self.typer.manifest.model.multilabel or not sure:
            return tuple(sure)
        return (sure[-1] if sure[-1] == row["type"] else sure[-1] + ANY_DESCENDANT,)

    def _looked_up(self, passages: list[Passage], found: list[Found], source: str) -> list[list[Span]]:
        names, knowledge = list(map(_linked_names, passages, found)), self.plan.knowledge
        if source == DEFINITIONS:
            keys = {span.link or "" for some in names for span in some}
            new = sorted(key for key in keys if key in knowledge.definitions and key not in self._defined)
            self._defined.update(
                zip(new, self.nouns.defining_nouns(map(knowledge.definitions.__getitem__, new)), strict=True)
            )
        labels = self._defined if source == DEFINITIONS else knowledge.types
        return [[replace(span, labels=labels[span.link]) for span in some if span.link in labels] for some in names]

    def _head_words(self, passages: list[Passage]) -> list[list[Span]]:
        tokens = tokenize([passage.text for passage in passages])
        offsets = split_sentences(tokens).offsets
        owners = tokens.text_offsets.searchsorted(offsets[:-1], side="right") - 1
        starts = tokens.starts[offsets[:-1]]
        texts = tokens.slices(owners, starts, tokens.ends[offsets[1:] - 1]).to_pylist()
        # Chosen by the sentence alone, so that any split of the work gives the same labels.
        chosen = [at for at, text in enumerate(texts) if zlib.crc32(text.encode()) < self.plan.parse_share * 2**32]
        spans: list[list[Span]] = [[] for _ in passages]
        for at, found in zip(chosen, self.nouns.nominals((texts[at], int(starts[at])) for at in chosen), strict=True):
            spans[owners[at]] += found
        return spans


def _linked_names(passage: Passage, found: Found) -> list[Span]:
    """Each name with the key to look up: its link, else the fullest form of its entity's name in the passage."""
    linked = [replace(span, link=name_key(span.link)) for span in passage.known if span.link]
    rows = [row for row in found if row["kind"] == "named"]
    taken = {at for span in linked for at in range(span.start, span.end)}
    fullest = {row["entity"]: name_key(row["text"]) for row in sorted(rows, key=lambda row: len(row["text"]))}
    matched = [
        Span(row["start"], row["end"], link=fullest[row["entity"]])
        for row in rows
        if taken.isdisjoint(range(row["start"], row["end"]))
    ]
    return sorted(linked + matched, key=lambda span: span.start)
