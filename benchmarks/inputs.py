"""Benchmark inputs, made by shuffling real sentences into new documents."""

import gzip
import json
import random
import re
from functools import cache
from pathlib import Path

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
