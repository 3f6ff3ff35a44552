"""Scores a `Typer` on labelled examples, through the path that serves users."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from nfetc_core.compiled import Array
from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import ANY_DESCENDANT, terminals, with_ancestors
from nfetc_core.inference.typer import Typer
from nfetc_core.metrics import TypeSets, calibration_error, count_scores, macro_scores, mean_reciprocal_rank, set_scores
from nfetc_core.models.settings import UltraFineSettings
from nfetc_core.records import Example, Mention
from nfetc_core.schemas import KINDS
from nfetc_core.text import join_tokens

_GRANULARITIES = ("general", "fine", "ultra_fine")


@dataclass(frozen=True)
class Evaluation:
    """The lists have one item for each gold mention."""

    scores: dict[str, float]
    gold: list[frozenset[str]]
    predicted: list[frozenset[str]]
    sentence: list[int]
    mentions: list[Mention]
    claims: list[tuple[float, bool]]  # every reported score, and whether its type is on the gold path


def as_text(examples: list[Example]) -> tuple[list[str], list[list[tuple[int, int]]]]:
    """Each example's text, and its mentions' offsets in it."""
    texts, spans = [], []
    for example in examples:
        text, starts, ends = join_tokens(example.tokens)
        texts.append(text)
        spans.append([(starts[mention.start], ends[mention.end - 1]) for mention in example.mentions])
    return texts, spans


def evaluate(typer: Typer, examples: Iterable[Example]) -> Evaluation:
    examples = list(examples)
    mentions = [mention for example in examples for mention in example.mentions]
    if not mentions:
        raise NfetcError("The data has no labelled mentions to score.")
    gold = [with_ancestors(mention.labels) for mention in mentions]
    used = frozenset().union(*gold)
    aliases = {name: alias for name, alias in typer.manifest.score_as.items() if name not in used}
    if used.isdisjoint(with_ancestors([*typer.types, *aliases.values()])):
        raise NfetcError(
            f"The data's types, such as {min(used, default='none')}, are not the model's, such as {typer.types[0]}."
        )

    texts, spans = as_text(examples)
    probabilities = typer.probabilities(texts, spans)
    table = typer.pipeline.decoder.columns(probabilities)
    answers, answer_scores = table["types"].to_pylist(), table["scores"].to_pylist()
    predicted = [_comparable(types, mention, aliases) for types, mention in zip(answers, mentions, strict=True)]
    claims = [
        (score, aliases.get(name, name) in truth)
        for types, scores, truth in zip(answers, answer_scores, gold, strict=True)
        # An alias lies on another branch, so its own ancestors have no gold answer.
        for name, score in list(zip(types, scores, strict=True))[-1 if types[-1] in aliases else 0 :]
    ]
    scores = set_scores(gold, predicted) | {"calibration_error": calibration_error(*zip(*claims, strict=True))}
    if typer.manifest.model.multilabel:
        scores |= _ultra_fine_scores(typer, mentions, gold, predicted, probabilities)
    exhaustive = [index for index, example in enumerate(examples) if example.exhaustive]
    if exhaustive and typer.manifest.model.has_detector:
        truth = {
            (str(index), *span): mention
            for index in exhaustive
            for span, mention in zip(spans[index], examples[index].mentions, strict=True)
            if mention.kind == "named" or typer.mentions == "all"
        }
        scores |= _span_scores(typer, {str(index): texts[index] for index in exhaustive}, truth, aliases)
    sentence = [index for index, example in enumerate(examples) for _ in example.mentions]
    return Evaluation(scores, gold, predicted, sentence, mentions, claims)


def _ultra_fine_scores(
    typer: Typer, mentions: list[Mention], gold: TypeSets, predicted: TypeSets, probabilities: Array
) -> dict[str, float]:
    """Choi et al.'s measures: overall, within each granularity, and for each kind of mention."""
    settings, column = typer.manifest.model, {name: at for at, name in enumerate(typer.types)}
    assert isinstance(settings, UltraFineSettings)
    ranks = [
        [1 + int((row > row[column[name]]).sum()) if name in column else np.inf for name in truth]
        for row, truth in zip(probabilities, gold, strict=True)
    ]
    overall = macro_scores(gold, predicted)
    scores = {"precision": overall["precision"], "recall": overall["recall"], "mrr": mean_reciprocal_rank(ranks)}
    sizes = settings.sizes(len(column))
    for name, end, size in zip(_GRANULARITIES, accumulate(sizes), sizes, strict=False) if len(sizes) == 3 else ():
        within = frozenset(typer.types[end - size : end])
        part = macro_scores([truth & within for truth in gold], [guess & within for guess in predicted])
        scores |= {f"{name}_{measure}": value for measure, value in part.items()}
    for kind in KINDS:
        if chosen := [at for at, mention in enumerate(mentions) if mention.kind == kind]:
            scores[f"{kind}_f1"] = macro_scores([gold[at] for at in chosen], [predicted[at] for at in chosen])["f1"]
    return scores


def _comparable(types: list[str], mention: Mention, aliases: dict[str, str]) -> frozenset[str]:
    """A prediction in the data's own names, and no deeper than a gold label such as /person/* can judge."""
    named = with_ancestors(aliases.get(name, name) for name in terminals(types))
    open_ended = tuple(label[:-1] for label in mention.labels if label.endswith(ANY_DESCENDANT))
    return frozenset(name for name in named if not name.startswith(open_ended))


def _span_scores(
    typer: Typer, texts: dict[str, str], truth: dict[tuple[str, int, int], Mention], aliases: dict[str, str]
) -> dict[str, float]:
    found = typer.type_texts(list(texts.values()), ids=list(texts)).to_pylist()
    matched = [(row, truth[key]) for row in found if (key := (row["doc_id"], row["start"], row["end"])) in truth]
    hits = sum(
        not set(terminals(_comparable(row["types"], mention, aliases))).isdisjoint(
            terminals(with_ancestors(mention.labels))
        )
        for row, mention in matched
    )
    return {
        "span_f1": count_scores(hits=hits, predicted=len(found), gold=len(truth))["f1"],
        "detection_f1": count_scores(hits=len(matched), predicted=len(found), gold=len(truth))["f1"],
    }
