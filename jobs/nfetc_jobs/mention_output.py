"""The output formats of `nfetc type`."""

import csv
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import orjson
import pyarrow as pa

from nfetc_core import Typer
from nfetc_core.schemas import MENTION_SCHEMA

_CHARACTERS_AT_ONCE = 8 << 20

Document = dict[str, Any]
Typed = Iterable[tuple[list[Document], Iterable[pa.RecordBatch]]]
"""Some documents at a time, with their mentions."""


def type_in_batches(typer: Typer, documents: Iterable[Document]) -> Typed:
    for batch in _batches(documents):
        texts, ids, titles = ([document[key] for document in batch] for key in ("text", "doc_id", "title"))
        yield batch, typer.iter_mentions(texts, ids=ids, titles=titles)


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document["text"]) + len(document["title"] or "")
        if size >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _write_jsonl(typed: Typed) -> None:
    for _, batches in typed:
        for batch in batches:
            rows = batch.to_pylist()
            sys.stdout.buffer.write(b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows))


def _write_csv(typed: Typed) -> None:
    from nfetc_core.highlight import csv_cell

    writer = csv.DictWriter(sys.stdout, MENTION_SCHEMA.names)
    writer.writeheader()
    for _, batches in typed:
        for row in (row for batch in batches for row in batch.to_pylist()):
            row |= {"types": " ".join(row["types"]), "scores": " ".join(f"{score:.4f}" for score in row["scores"])}
            writer.writerow({name: csv_cell(cell) if isinstance(cell, str) else cell for name, cell in row.items()})


def _write_html(typed: Typed) -> None:
    from nfetc_core.highlight import html_page

    sys.stdout.buffer.writelines(part.encode() for part in html_page(_by_document(typed)))


def _write_text(typed: Typed) -> None:
    from rich.console import Console

    from nfetc_core.highlight import terminal_text

    console = Console()
    for number, (document, mentions) in enumerate(_by_document(typed)):
        if number:
            console.print()
        console.print(terminal_text(document, mentions), soft_wrap=True)


def _by_document(typed: Typed) -> Iterator[tuple[Document, list[dict[str, Any]]]]:
    for documents, batches in typed:
        mentions = defaultdict(list)
        for row in (row for batch in batches for row in batch.to_pylist()):
            mentions[row["doc_id"]].append(row)
        yield from ((document, mentions[document["doc_id"]]) for document in documents)


WRITERS: dict[str, Callable[[Typed], None]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "html": _write_html,
    "text": _write_text,
}
