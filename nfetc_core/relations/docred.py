"""Whole documents in DocRED's format, with their mentions grouped by entity."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from nfetc_core.relations.signatures import Signatures

Record = dict[str, Any]


def docred_documents(sentences: pa.RecordBatch, signatures: Signatures) -> Iterator[Record]:
    """Documents in which two entities fit a signature, with only the entities that are in such a pair."""
    for doc_id, rows in groupby(sentences.select(["doc_id", "tokens", "mentions"]).to_pylist(), itemgetter("doc_id")):
        sents: list[list[str]] = []
        entities: dict[int | str, list[Record]] = {}
        earlier_tokens = 0
        for row in rows:
            for mention in row["mentions"]:
                start, end = mention["token_start"], mention["token_end"]
                entities.setdefault(
                    mention["mention_id"] if mention["entity"] is None else mention["entity"], []
                ).append(
                    {
                        "name": " ".join(row["tokens"][start:end]),
                        "sent_id": len(sents),
                        "pos": [start, end],
                        "global_pos": [earlier_tokens + start] * 2,
                        **{key: mention[key] for key in ("type", "types", "scores", "mention_id")},
                    }
                )
            sents.append(row["tokens"])
            earlier_tokens += len(row["tokens"])
        if vertices := _in_a_fitting_pair(list(entities.values()), signatures):
            for entity, mentions in enumerate(vertices):
                for position, mention in enumerate(mentions):
                    mention["index"] = f"{entity}_{position}"
            # DocRED's scorer takes the title as a key, and headlines repeat.
            yield {"title": doc_id, "sents": sents, "vertexSet": vertices, "labels": []}


def _in_a_fitting_pair(entities: list[list[Record]], signatures: Signatures) -> list[list[Record]]:
    roles = [signatures.roles({name for mention in entity for name in mention["types"]}) for entity in entities]
    kept: set[int] = set()
    for bit in range(len(signatures.sides)):
        heads = {entity for entity, role in enumerate(roles) if role.head >> bit & 1}
        tails = {entity for entity, role in enumerate(roles) if role.tail >> bit & 1}
        if heads and tails and len(heads | tails) > 1:
            kept |= heads | tails
    return [entities[entity] for entity in sorted(kept)]
