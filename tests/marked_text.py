"""Documents whose mentions a test chooses, written as `[Ada Lovelace|/person/scholar] met [Ada|/person|0]`."""

import re

from nfetc_core.hierarchy import path_to

MARK = re.compile(r"\[([^|\]]+)\|([^|\]]+)(?:\|(\d+))?\]")


def marked_document(doc_id, text, title=None):
    """The document and its mentions. Each line is a sentence, and a third part in a mark is the entity."""
    document, mentions = {"doc_id": doc_id}, []
    for field, marked in [("title", title), ("text", text)]:
        document[field] = marked and MARK.sub(r"\1", marked)
        offset = 0
        for line in (marked or "").split("\n"):
            plain = MARK.sub(r"\1", line)
            for mark in MARK.finditer(line):
                start = offset + len(MARK.sub(r"\1", line[: mark.start()]))
                mention = {
                    "mention_id": f"{doc_id}-{len(mentions)}",
                    "doc_id": doc_id,
                    "field": field,
                    "start": start,
                    "end": start + len(mark[1]),
                    "text": mark[1],
                    "kind": "named",
                    "type": mark[2],
                    "types": path_to(mark[2]),
                    "scores": [0.75, 0.5][: len(path_to(mark[2]))],
                    "sentence_start": offset,
                    "sentence_end": offset + len(plain),
                    "entity": int(mark[3] or len(mentions)),
                }
                mentions.append(mention)
            offset += len(plain) + 1
    return document, mentions


def fill_lake(lake, nights, quarantine=()):
    """Write real Delta tables from a mapping of dates to marked documents."""
    rows = {"documents": [], "mentions": [], "runs": [], "quarantine": list(quarantine)}
    for date, documents in nights.items():
        rows["runs"].append({"crawl_date": date, "status": "succeeded"})
        for document, mentions in documents:
            words = len(document["text"].split())
            rows["documents"].append(document | {"crawl_date": date, "status": "typed", "words": words})
            rows["mentions"] += [row | {"crawl_date": date, "model_version": "marked@1"} for row in mentions]
    for table, content in rows.items():
        lake.create(table)
        if content:
            lake.append(table, lake.rows(table, content))
    return lake
