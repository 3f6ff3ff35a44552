"""What type signatures remove, and what they cost, on Re-DocRED's test file."""

import argparse
import gzip
import json
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from nfetc_core import Typer
from nfetc_core.relations.pairs import with_pairs
from nfetc_core.relations.sentences import tokenized_sentences
from nfetc_core.relations.signatures import Signatures
from nfetc_core.text import join_tokens

# Written from each Wikidata property's meaning, before any score was seen.
RELATIONS = {
    "P19": ("place of birth", "/person:/location"),
    "P26": ("spouse", "/person:/person"),
    "P108": ("employer", "/person:/organization"),
    "P159": ("headquarters", "/organization:/location"),
    "P131": ("located in", "*:/location"),
    "P161": ("cast member", "/art:/person"),
    "P69": ("educated at", "/person:/organization/education"),
    "P54": ("member of sports team", "/person:/organization/sportsteam"),
    "P102": ("member of party", "/person:/organization/politicalparty"),
    "P264": ("record label", "*:/organization/company"),
}
Triple = tuple[str, int, int]


def typed_document(typer: Typer, number: int, record: dict[str, Any]) -> dict[str, Any]:
    """The document with its gold names, entities and sentences, and the model's types."""
    sentences = [join_tokens(tokens) for tokens in record["sents"]]
    offsets = [0, *accumulate(len(text) + 1 for text, _, _ in sentences)]
    text = " ".join(text for text, _, _ in sentences)
    spans, gold = [], []
    for entity, mentions in enumerate(record["vertexSet"]):
        for mention in (mention for mention in mentions if mention["type"] not in ("TIME", "NUM")):
            (first, end), sentence = mention["pos"], mention["sent_id"]
            _, starts, ends = sentences[sentence]
            spans.append((offsets[sentence] + starts[first], offsets[sentence] + ends[end - 1]))
            bounds = {"sentence_start": offsets[sentence], "sentence_end": offsets[sentence + 1] - 1}
            gold.append({"entity": entity, "mention_id": "", **bounds})
    typed = typer.type_spans([text], [spans]).to_pylist()
    mentions = [row | known for row, known in zip(typed, gold, strict=True)]
    return {"doc_id": str(number), "title": "", "text": text, "mentions": mentions}


def candidates(sentences: pa.RecordBatch, signatures: list[str]) -> list[Triple]:
    """The document and the two entities of each pair of mentions that an export would write."""
    rows = with_pairs(sentences, Signatures.parse(signatures), max_pairs=1_000_000).to_pylist()
    return [
        (row["doc_id"], row["mentions"][pair["head"]]["entity"], row["mentions"][pair["tail"]]["entity"])
        for row in rows
        for pair in row["pairs"]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    records = json.loads(gzip.decompress((arguments.data / "open/redocred/test_revised.json.gz").read_bytes()))
    typer = Typer.load(arguments.model, device="cpu", threads=1)
    documents = [typed_document(typer, number, record) for number, record in enumerate(records)]
    sentences = tokenized_sentences(pa.RecordBatch.from_pylist(documents))
    every_pair = candidates(sentences, [])
    reachable = set(every_pair)
    labels = [(str(number), label) for number, record in enumerate(records) for label in record["labels"]]
    facts = {code: [(doc_id, it["h"], it["t"]) for doc_id, it in labels if it["r"] == code] for code in RELATIONS}

    print("| Relation | Signature | Pairs removed | Relations kept | Relations |\n|---|---|--:|--:|--:|")
    rows = [(name, f"`{signature}`", [code]) for code, (name, signature) in RELATIONS.items()]
    for name, shown, codes in [*rows, ("all ten together", "", list(RELATIONS))]:
        kept = candidates(sentences, [RELATIONS[code][1] for code in codes])
        found = set(kept)
        true = [fact for code in codes for fact in facts[code] if fact in reachable]
        removed, recall = 1 - len(kept) / len(every_pair), sum(fact in found for fact in true) / len(true)
        print(f"| {name} | {shown} | {removed:.1%} | {recall:.1%} | {len(true):,} |")
    every_fact = list(chain.from_iterable(facts.values()))
    share = sum(fact in reachable for fact in every_fact) / len(every_fact)
    print(f"\n{len(every_pair):,} pairs. Of {len(every_fact):,} relations, {share:.1%} join names in one sentence.")


if __name__ == "__main__":
    main()
