"""The measures of the two papers, on a scale of 0 to 100."""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet

TypeSets = Sequence[AbstractSet[str]]


def _share(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def macro_scores(gold: TypeSets, predicted: TypeSets) -> dict[str, float]:
    """Precision is a mean over mentions with a prediction, and recall over mentions with a gold type."""
    precisions = [len(truth & guess) / len(guess) for truth, guess in zip(gold, predicted, strict=True) if guess]
    recalls = [len(truth & guess) / len(truth) for truth, guess in zip(gold, predicted, strict=True) if truth]
    precision, recall = _share(sum(precisions), len(precisions)), _share(sum(recalls), len(recalls))
    return {"precision": precision, "recall": recall, "f1": f1(precision, recall)}


def count_scores(*, hits: int, predicted: int, gold: int) -> dict[str, float]:
    precision, recall = _share(hits, predicted), _share(hits, gold)
    return {"precision": precision, "recall": recall, "f1": f1(precision, recall)}


def set_scores(gold: TypeSets, predicted: TypeSets) -> dict[str, float]:
    pairs = list(zip(gold, predicted, strict=True))
    hits = sum(len(truth & guess) for truth, guess in pairs)
    return {
        "strict": _share(sum(truth == guess for truth, guess in pairs), len(pairs)),
        "macro_f1": macro_scores(gold, predicted)["f1"],
        "micro_f1": count_scores(hits=hits, predicted=sum(map(len, predicted)), gold=sum(map(len, gold)))["f1"],
    }


def mean_reciprocal_rank(gold_ranks: Sequence[Sequence[float]]) -> float:
    """1/rank, averaged over each mention's gold types and then over mentions. Ranks start at 1."""
    means = [sum(1 / rank for rank in ranks) / len(ranks) for ranks in gold_ranks if ranks]
    return _share(sum(means), len(means))


def reliability(scores: Sequence[float], right: Sequence[bool], *, bins: int = 10) -> list[tuple[float, float, int]]:
    """For each occupied band of scores: its mean score, the share that was right, and its size."""
    bands: list[list[tuple[float, bool]]] = [[] for _ in range(bins)]
    for score, is_right in zip(scores, right, strict=True):
        bands[min(int(score * bins), bins - 1)].append((score, is_right))
    return [
        (sum(s for s, _ in band) / len(band), sum(r for _, r in band) / len(band), len(band)) for band in bands if band
    ]


def calibration_error(scores: Sequence[float], right: Sequence[bool]) -> float:
    """Expected calibration error, from 0 to 1."""
    return sum(abs(mean - share) * size for mean, share, size in reliability(scores, right)) / max(len(scores), 1)
