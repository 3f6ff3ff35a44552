"""`Typer` and `nfetc type` on one thread, beside spaCy and BERT."""

import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks import peers
from benchmarks.inputs import count, shuffled_documents, write_crawl
from benchmarks.measuring import Bench, Row, fastest, in_new_process, run_nfetc

SENTENCE = "Angela Merkel met Barack Obama in Berlin."
_LENGTHS = {"articles": 600, "tweets": 15}


def spans_of(texts: list[str]) -> list[list[tuple[int, int]]]:
    from nfetc_core import Typer

    spans: list[list[tuple[int, int]]] = [[] for _ in texts]
    for row in Typer.load().type_texts(texts).select(["doc_id", "start", "end"]).to_pylist():
        spans[int(row["doc_id"])].append((row["start"], row["end"]))
    return spans


def time_typer(name: str, texts: list[str], options: dict[str, Any], spans: Any = None, repeats: int = 3) -> Row:
    from nfetc_core import Typer

    typer = Typer.load(**{"device": "cpu", "threads": 1} | options)
    typer.type_texts([SENTENCE]), typer.type_spans([SENTENCE], [[(0, 13)]])
    job = partial(typer.type_texts, texts) if spans is None else partial(typer.type_spans, texts, spans)
    return fastest(name, count(texts), job, repeats=repeats)


def _time_spacy(name: str, texts: list[str]) -> Row:
    nlp = peers.load_spacy()
    nlp(SENTENCE)

    def with_batches_of(size: int) -> Row:
        row = fastest(name, count(texts), lambda: [doc.ents for doc in nlp.pipe(texts, batch_size=size)], repeats=1)
        row.note = f"best batch size: {size}"
        return row

    return min(map(with_batches_of, (4, 32, 256)), key=lambda row: row.seconds)


def _time_bert(name: str, texts: list[str]) -> Row:
    recognise = peers.load_bert()
    recognise([SENTENCE])
    return fastest(name, count(texts), lambda: recognise(texts), repeats=1)


def measure(bench: Bench) -> Iterator[Row]:
    def texts(words: int, length: str = "articles") -> list[str]:
        return shuffled_documents(bench.data, words=bench.words(words), words_per_document=_LENGTHS[length], seed=9)

    for length in _LENGTHS:
        spacy = in_new_process(_time_spacy, f"spaCy, {length}", texts(50_000, length))
        yield spacy
        for words in (1_000_000, 2_000):
            row = in_new_process(time_typer, f"`type_texts`, {length}", texts(words, length), {})
            row.note = f"{row.speed / spacy.speed:.1f}× spaCy"
            yield row
    yield in_new_process(_time_bert, "bert-base-NER, articles", texts(4_000))
    large = texts(1_000_000)
    yield in_new_process(time_typer, "`type_texts`, one sentence", [SENTENCE], {}, None, 50)
    yield in_new_process(time_typer, "`type_texts`, two threads", large, {"threads": 2})
    yield in_new_process(time_typer, '`type_texts`, `mentions="all"`', large, {"mentions": "all"})
    yield in_new_process(time_typer, "`type_spans`", large, {}, in_new_process(spans_of, large))
    yield in_new_process(time_typer, "`type_texts`, plain float32 model", texts(100_000), {"fast": False})

    yield fastest("`nfetc --help`", 0, partial(run_nfetc, "--help"))
    yield fastest("`nfetc type`, one sentence", 0, partial(run_nfetc, "type", "-", stdin=SENTENCE))
    larger = texts(4_000_000)
    crawl = write_crawl(bench.scratch / "type.jsonl", larger)
    typed = partial(run_nfetc, "type", crawl, "--format", "jsonl", stdout=subprocess.DEVNULL)
    yield fastest("`nfetc type`, JSON Lines, all cores", count(larger), typed, repeats=1)
