"""Benchmark inputs, made by shuffling real sentences into new documents."""

import gzip
import json
import random
import re
from functools import cache
from pathlib import Path

import orjson
import pyarrow as pa
from pyarrow import csv, parquet

_SENTENCE_END = re.compile(r"(?<=[a-z]{2}[.?!])\s+(?=[A-Z“\"])|\n+")


@cache
def _sentences(data: Path) -> list[tuple[str, int]]:
    """News that no shipped model has been trained or tuned on."""
    with gzip.open(data / "news" / "allsides.jsonl.gz", "rt", encoding="utf-8") as lines:
        parts = [part for line in lines for part in _SENTENCE_END.split(json.loads(line)["text"])]
    return [(part, count) for part in parts if (count := len(part.split())) > 2]


def shuffled_documents(data: Path, *, words: int, words_per_document: int = 600, seed: int = 0) -> list[str]:
    sentences, choice = _sentences(data), random.Random(seed).choice
    documents, total = [], 0
    while total < words:
        parts, count = [], 0
        while count < min(words_per_document, words - total):
            sentence, length = choice(sentences)
            parts += [sentence, "\n\n" if len(parts) % 6 == 4 else " "]
            count += length
        documents.append("".join(parts[:-1]))
        total += count
    return documents


def count(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def write_crawl(path: Path, texts: list[str]) -> Path:
    """In the format that the name says. A name with no extension is a folder, with a file for each text."""
    table = pa.table({"id": [f"{path.stem}-{number}" for number in range(len(texts))], "text": texts})
    if path.suffix == ".parquet":
        parquet.write_table(table, path)
    elif path.suffix in (".csv", ".tsv"):
        csv.write_csv(table, path, csv.WriteOptions(delimiter="," if path.suffix == ".csv" else "\t"))
    elif path.suffix == ".json":
        path.write_text(json.dumps(table.to_pylist()))
    elif path.suffix == ".wet":
        path.write_bytes(b"".join(_warc_record("conversion", n, text.encode()) for n, text in enumerate(texts)))
    elif path.suffix:
        with pa.output_stream(path) as file:
            file.writelines(orjson.dumps(row) + b"\n" for row in table.to_pylist())
    else:
        path.mkdir()
        for number, text in enumerate(texts):
            (path / f"{number}.txt").write_text(text, encoding="utf-8")
    return path


def html_pages(data: Path) -> list[bytes]:
    return [gzip.decompress(path.read_bytes()) for path in sorted((data / "html").glob("*.html.gz"))]


def write_warc(path: Path, pages: list[bytes]) -> Path:
    """As crawlers write it, with each record compressed apart."""
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
    records = (_warc_record("response", f"{path.stem}/{number}", head + page) for number, page in enumerate(pages))
    with path.open("wb") as file:
        file.writelines(gzip.compress(record, 1) for record in records)
    return path


def _warc_record(kind: str, name: object, block: bytes) -> bytes:
    content_type = "application/http; msgtype=response" if kind == "response" else "text/plain"
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: 2024-03-01T08:00:00Z\r\n"
        f"WARC-Target-URI: https://example.com/{name}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"
