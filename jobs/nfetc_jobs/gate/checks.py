"""The gate's rules: pure functions of two scorecards."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nfetc_core.hierarchy import path_to
from nfetc_jobs.gate.bootstrap import gain_interval, mention_scores
from nfetc_jobs.gate.policy import Policy
from nfetc_jobs.gate.scorecard import Scorecard


@dataclass(frozen=True)
class Check:
    name: str
    candidate: float
    champion: float | None
    passed: bool
    rule: str

    def __str__(self) -> str:
        against = "" if self.champion is None else f" against {self.champion:,.1f}"
        return f"{self.name} is {self.candidate:,.1f}{against} ({self.rule})"


def run_checks(candidate: Scorecard, champion: Scorecard | None, policy: Policy) -> list[Check]:
    quality = _floors(candidate, policy) if champion is None else _comparisons(candidate, champion, policy)
    return [*quality, _types(candidate, champion, policy), _speed(candidate, champion, policy)]


def _floors(candidate: Scorecard, policy: Policy) -> Iterator[Check]:
    overall = float(mention_scores(candidate.evaluation, policy.metric).mean())
    for name, score in [(policy.metric, overall), ("mentions found", candidate.found)]:
        yield Check(name, score, None, score >= policy.floor, f"needs {policy.floor:g}")


def _comparisons(candidate: Scorecard, champion: Scorecard, policy: Policy) -> Iterator[Check]:
    new, old = (mention_scores(card.evaluation, policy.metric) for card in (candidate, champion))
    low, high = gain_interval(new - old, np.asarray(candidate.evaluation.sentence))
    rule = f"needs a gain beyond noise; 95% interval {low:+.1f} to {high:+.1f}"
    yield Check(policy.metric, float(new.mean()), float(old.mean()), low > 0, rule)

    def no_large_drop(name: str, ours: float, theirs: float) -> Check:
        return Check(name, ours, theirs, theirs - ours <= policy.max_drop, f"may drop by {policy.max_drop:g}")

    yield no_large_drop("mentions found", candidate.found, champion.found)
    if "span_f1" in candidate.evaluation.scores and "span_f1" in champion.evaluation.scores:
        yield no_large_drop("span F1", candidate.evaluation.scores["span_f1"], champion.evaluation.scores["span_f1"])

    rows_by_root = defaultdict(list)
    for row, gold in enumerate(candidate.evaluation.gold):
        for root in {path_to(name)[0] for name in gold}:
            rows_by_root[root].append(row)
    for root, rows in sorted(rows_by_root.items()):
        if len(rows) >= policy.min_root_mentions:
            yield no_large_drop(f"{root} ({len(rows):,} mentions)", float(new[rows].mean()), float(old[rows].mean()))


def _types(candidate: Scorecard, champion: Scorecard | None, policy: Policy) -> Check:
    required = frozenset(policy.required_types) or (champion.types if champion else frozenset())
    missing = sorted(required - candidate.types)
    more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
    met = f"has the {len(required)} required" if required else "none required"
    rule = f"missing {', '.join(missing[:5])}{more}" if missing else met
    return Check("types", len(candidate.types), len(champion.types) if champion else None, not missing, rule)


def _speed(candidate: Scorecard, champion: Scorecard | None, policy: Policy) -> Check:
    ours, theirs = round(candidate.words_per_second), round(champion.words_per_second) if champion else None
    return Check("words/s", ours, theirs, ours >= policy.min_speed, f"needs {policy.min_speed:,.0f}")
