"""Measuring one model through the serving path."""

import time
import timeit
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from nfetc_core import Typer
from nfetc_core.evaluation import Evaluation, as_text, evaluate
from nfetc_core.records import Example

_TIMED_WORDS = 10_000


@dataclass(frozen=True)
class Scorecard:
    evaluation: Evaluation
    types: frozenset[str]
    found: float
    """Percent of the labelled mentions whose exact span the detector finds in raw text."""
    words_per_second: float


def measure(bundle: Path, examples: list[Example], *, device: str) -> Scorecard:
    typer = Typer.load(bundle, device=device, threads=1)
    texts, spans_by_text = as_text(examples)
    spans = [(str(row), *span) for row, spans in enumerate(spans_by_text) for span in spans]
    # The typing scores are given the spans, so by themselves they would pass a model that finds nothing.
    table = typer.type_texts(texts)
    detected = set(zip(*(table[name].to_pylist() for name in ("doc_id", "start", "end")), strict=True))
    return Scorecard(
        evaluation=evaluate(typer, examples),
        types=frozenset(typer.types),
        found=100 * sum(span in detected for span in spans) / len(spans),
        words_per_second=_speed(typer, texts, device),
    )


def _speed(typer: Typer, texts: list[str], device: str) -> float:
    sample, words = [], 0
    for text in cycle(texts):
        sample.append(text)
        words += len(text.split())
        if words >= _TIMED_WORDS:
            break
    # CPU time, so that a busy machine does not refuse a good model.
    clock = time.process_time if device == "cpu" else time.perf_counter
    return words / min(timeit.repeat(lambda: typer.type_texts(sample), timer=clock, repeat=3, number=1))
