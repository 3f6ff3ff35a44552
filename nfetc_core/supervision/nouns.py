"""Nouns as labels, from a dependency parse: what a definition calls its subject, and what heads a nominal."""

from collections.abc import Iterable, Iterator
from typing import Any

from nfetc_core.errors import NfetcError
from nfetc_core.spacy_models import load_spacy
from nfetc_core.supervision.passages import Span

# "A kind of fish" is a fish, and "one of the rivers" a river.
_SEE_THROUGH = frozenset("one kind type sort form species genus part member name number lot series".split())  # noqa: SIM905
_LONGEST_PHRASE = 12


class NounFinder:
    def __init__(self, model: str) -> None:
        self.parser = load_spacy(model, exclude=["ner"])
        if not self.parser.has_pipe("parser"):
            raise NfetcError(f"The spaCy model '{model}' has no parser. Use one that has, such as en_core_web_lg.")

    def defining_nouns(self, definitions: Iterable[str]) -> Iterator[tuple[str, ...]]:
        """ "X is a singer and actor" -> (singer, actor)."""
        for parse in self.parser.pipe(definitions, batch_size=64):
            predicate = next((word for word in parse if word.dep_ == "attr" and word.head.lemma_ == "be"), None)
            words = () if predicate is None else (predicate, *predicate.conjuncts)
            nouns = (_meant(word) for word in words)
            yield tuple(dict.fromkeys(noun.lemma_.lower() for noun in nouns if _is_common_noun(noun)))

    def nominals(self, sentences: Iterable[tuple[str, int]]) -> Iterator[list[Span]]:
        """Each phrase that a common noun heads, labelled with it. A sentence comes with its offset in the text."""
        for parse, origin in self.parser.pipe(sentences, as_tuples=True, batch_size=64):
            spans = []
            for chunk in parse.noun_chunks:
                head, end = chunk.root, chunk.end
                if _is_common_noun(head) and head.lemma_.lower() not in _SEE_THROUGH:
                    # "The mayor of Leeds" is one mention, as annotators mark it.
                    complements = [child.right_edge.i + 1 for child in head.rights if child.dep_ == "prep"]
                    end = max([end, *(edge for edge in complements if edge - chunk.start <= _LONGEST_PHRASE)])
                    start, stop = origin + chunk.start_char, origin + parse[chunk.start : end].end_char
                    spans.append(Span(start, stop, (head.lemma_.lower(),), "nominal", origin + head.idx))
            yield spans


def _is_common_noun(word: Any) -> bool:
    return bool(word.pos_ == "NOUN" and word.is_alpha and len(word) > 1)


def _meant(word: Any) -> Any:
    if word.lemma_.lower() not in _SEE_THROUGH:
        return word
    objects = (item for child in word.children if child.lower_ == "of" for item in child.children)
    return next((item for item in objects if item.dep_ == "pobj" and _is_common_noun(item)), word)
