"""Accuracy on gold news against speed on one thread, for nfetc bundles, spaCy and BERT: one table and one plot."""

import argparse
import os
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import peers
from benchmarks.inputs import count, shuffled_documents
from benchmarks.measuring import fastest, in_new_process

Mentions = list[dict[str, Any]]  # each with doc_id (its text's position), start, end and type
Finder = Callable[[list[str]], Mentions]
SPACY, BERT = "spaCy en_core_web_lg", "bert-base-NER"
_ROOTS = {
    **dict.fromkeys(("PER", "PERSON"), "/person"),
    **dict.fromkeys(("LOC", "GPE", "FAC"), "/location"),
    "ORG": "/organization",
}
_SECONDS_TO_TIME = 6


class Result(NamedTuple):
    name: str
    speed: float
    scores: dict[str, dict[str, float]]  # by letter case


def _load(model: str) -> tuple[str, Callable[[list[str]], Any], Finder]:
    """The model's name, its own call, and that call with its answers in one form."""
    run: Callable[[list[str]], Any]
    if model == SPACY:
        nlp = peers.load_spacy()

        def run(texts: list[str]) -> Any:
            return [[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in nlp.pipe(texts, batch_size=32)]

    elif model == BERT:
        run = peers.load_bert()
    else:
        from nfetc_core import Typer

        typer = Typer.load(model, "cpu", 1)
        return f"nfetc {typer.manifest.name}", typer.type_texts, lambda texts: typer.type_texts(texts).to_pylist()

    def find(texts: list[str]) -> Mentions:
        return [
            {"doc_id": str(number), "start": start, "end": end, "type": _ROOTS.get(label, "/other")}
            for number, spans in enumerate(run(texts))
            for start, end, label in spans
        ]

    return model, run, find


def score(model: str, data: Path) -> dict[str, dict[str, float]]:
    scorer, find = runpy.run_path(str(data.parent / "tools" / "score_news.py")), _load(model)[2]
    articles = scorer["read"](str(data / "news" / "worldwide_gold.jsonl.gz"))
    articles = [article | {"id": str(number)} for number, article in enumerate(articles)]
    # BERT takes ten minutes for each pass.
    casings = {"as written": str} | ({} if model == BERT else {"lower case": str.lower, "capitals": str.upper})
    return {
        name: scorer["score"](articles, find([_recased(article["text"], casing) for article in articles]))
        for name, casing in casings.items()
    }


def _recased(text: str, casing: Callable[[str], str]) -> str:
    """Offsets must stay, so ß does not become SS."""
    return "".join(new if len(new := casing(sign)) == 1 else sign for sign in text)


def time_model(model: str, data: Path) -> tuple[str, float]:
    name, run, _ = _load(model)
    probe = shuffled_documents(data, words=600)
    run(probe)
    words = int(_SECONDS_TO_TIME * fastest(name, count(probe), partial(run, probe), repeats=1).speed)
    texts = shuffled_documents(data, words=words, seed=9)
    return name, fastest(name, count(texts), partial(run, texts), repeats=2).speed


def table(results: list[Result]) -> str:
    lines = ["| Model | F1 | Lower case | Capitals | Nationalities called places | Words/s |", "|---|" + "---:|" * 5]
    for name, speed, scores in results:
        f1 = (str(scores.get(casing, {}).get("f1", "")) for casing in ("as written", "lower case", "capitals"))
        lines.append(
            f"| {name} | {' | '.join(f1)} | {scores['as written']['nationalities_as_places']}% | {speed:,.0f} |"
        )
    return "\n".join(lines)


def plot(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, speed, scores in results:
        point = speed, scores["as written"]["f1"]
        axes.scatter(*point, s=60, color="tab:blue" if name.startswith("nfetc") else "tab:gray", zorder=2)
        axes.annotate(name, point, xytext=(0, 8), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Words a second on one thread", ylabel="F1 on news")
    axes.margins(0.15, 0.2)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="beside it lies tools/score_news.py")
    parser.add_argument("--models", nargs="+", default=["starter", SPACY, BERT], help="bundles, and the peers' names")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    data = arguments.data.resolve()
    results = [
        Result(*in_new_process(time_model, model, data), in_new_process(score, model, data))
        for model in arguments.models
    ]
    print(table(results))
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
