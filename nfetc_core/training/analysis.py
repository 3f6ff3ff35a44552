"""Where a model goes wrong: scores per type, and errors by kind."""

from collections import Counter
from typing import Any

from nfetc_core.evaluation import Evaluation
from nfetc_core.metrics import count_scores
from nfetc_core.records import Example

_EXAMPLES_PER_KIND, _CONTEXT = 25, 12


def per_type_scores(evaluation: Evaluation) -> list[dict[str, Any]]:
    """The commonest gold type comes first."""
    gold = Counter(name for types in evaluation.gold for name in types)
    predicted = Counter(name for types in evaluation.predicted for name in types)
    hits = Counter(name for a, b in zip(evaluation.gold, evaluation.predicted, strict=True) for name in a & b)
    return [
        {"type": name, "gold": gold[name], "predicted": predicted[name]}
        | count_scores(hits=hits[name], predicted=predicted[name], gold=gold[name])
        for name in sorted(gold | predicted, key=lambda name: (-gold[name], name))
    ]


def error_kind(gold: frozenset[str], predicted: frozenset[str]) -> str | None:
    if gold == predicted:
        return None
    return "too specific" if gold < predicted else "too general" if predicted < gold else "wrong branch"


def errors_by_kind(evaluation: Evaluation, examples: list[Example]) -> dict[str, dict[str, Any]]:
    found: dict[str, list[dict[str, Any]]] = {"too specific": [], "too general": [], "wrong branch": []}
    for gold, predicted, sentence, mention in zip(
        evaluation.gold, evaluation.predicted, evaluation.sentence, evaluation.mentions, strict=True
    ):
        if kind := error_kind(gold, predicted):
            tokens = examples[sentence].tokens
            before, after = tokens[: mention.start][-_CONTEXT:], tokens[mention.end :][:_CONTEXT]
            text = " ".join([*before, "[[", *tokens[mention.start : mention.end], "]]", *after])
            found[kind].append({"text": text, "gold": sorted(gold), "predicted": sorted(predicted)})
    return {
        kind: {"count": len(errors), "examples": errors[:: len(errors) // _EXAMPLES_PER_KIND + 1]}
        for kind, errors in found.items()
    }
