"""How often each source agrees with people's labels."""

from collections import Counter
from itertools import islice

from nfetc_core.hierarchy import ANY_DESCENDANT, path_to, terminals
from nfetc_core.records import Example
from nfetc_core.supervision.labeller import Labeller
from nfetc_core.supervision.passages import Passage, Span

_AT_ONCE = 2000


def measure_precision(labeller: Labeller, gold: list[Example]) -> dict[str, dict[str, float]]:
    """For each source: its labels that can be judged, and the percentage whose candidates hold the gold root and type.

    A label is judged where it has a path and falls on a gold mention: the same span, or for a nominal the same head.
    """
    counts: dict[str, Counter[str]] = {source: Counter() for source in labeller.plan.sources}
    remaining = map(Passage.from_example, gold)
    while passages := list(islice(remaining, _AT_ONCE)):
        for source, by_passage in labeller.spans([passage.unlabelled() for passage in passages]).items():
            for passage, spans in zip(passages, by_passage, strict=True):
                for span in spans:
                    counts[source].update(_verdicts(span, passage.known))
    return {
        source: {"mentions": count["mentions"], "judged": count["judged"]}
        | {
            f"{depth}_precision": round(100 * count[depth] / count["judged"], 1)
            for depth in ("root", "type")
            if count["judged"]
        }
        for source, count in counts.items()
    }


def _verdicts(span: Span, gold: tuple[Span, ...]) -> list[str]:
    same = (
        g for g in gold if (g.start, g.end) == (span.start, span.end) or (span.head is not None and g.head == span.head)
    )
    truths = terminals(next(same, Span(0, 0)).labels)
    pairs = [(label, truth) for label in terminals(span.labels) if label.startswith("/") for truth in truths]
    verdicts = {
        "mentions": True,
        "judged": bool(pairs),
        "root": any(path_to(label)[0] == path_to(truth)[0] for label, truth in pairs),
        "type": any(_allows(label, truth) or _allows(truth, label) for label, truth in pairs),
    }
    return [name for name, holds in verdicts.items() if holds]


def _allows(label: str, other: str) -> bool:
    return label == other or (label.endswith(ANY_DESCENDANT) and label.removesuffix(ANY_DESCENDANT) in path_to(other))
