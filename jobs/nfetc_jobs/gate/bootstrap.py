"""Is one model's gain over another more than noise?"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from nfetc_core.evaluation import Evaluation
from nfetc_core.metrics import set_scores

_RESAMPLES = 2_000


def mention_scores(evaluation: Evaluation, metric: str) -> NDArray[np.float64]:
    """Each mention's own score, 0 to 100: all or nothing for `strict`, its types' F1 for `f1`."""
    key = {"strict": "strict", "f1": "micro_f1"}[metric]
    score = cache(lambda gold, predicted: set_scores([gold], [predicted])[key])
    return np.array(list(map(score, evaluation.gold, evaluation.predicted)), dtype=np.float64)


def gain_interval(gains: NDArray[np.float64], sentences: NDArray[np.int64]) -> tuple[float, float]:
    """The 95% interval of the mean gain per mention, by a paired bootstrap.

    Whole sentences are resampled, because the mentions of one sentence tend to be right or wrong together.
    """
    _, groups = np.unique(sentences, return_inverse=True)
    totals, counts = np.bincount(groups, weights=gains), np.bincount(groups)
    random = np.random.default_rng(0)  # Asking again must not be a way past the gate.
    draws = (random.integers(len(totals), size=len(totals)) for _ in range(_RESAMPLES))
    low, high = np.percentile([totals[draw].sum() / counts[draw].sum() for draw in draws], [2.5, 97.5])
    return float(low), float(high)
