"""The tools that users would otherwise choose, each set up for speed."""

import json
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

BERT = "dslim/bert-base-NER"
_SIGNS = ("", "-", ".", "'", "’")


@cache
def load_spacy() -> Any:
    """en_core_web_lg with only its NER. NFETC_SPACY_MODEL names another copy of it."""
    import spacy

    others = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
    return spacy.load(os.environ.get("NFETC_SPACY_MODEL", "en_core_web_lg"), exclude=others)


def load_bert(device: str = "cpu") -> Callable[[list[str]], list[list[tuple[int, int, str]]]]:
    """Each text's entities, as start, end and label. It reads sentences, as in its training, sorted by length."""
    from transformers import pipeline

    from nfetc_core.text import split_sentences, tokenize

    dtype = "float32" if device == "cpu" else "float16"
    recognise = pipeline("ner", model=BERT, aggregation_strategy="first", device=device, dtype=dtype)

    def entities(texts: list[str]) -> list[list[tuple[int, int, str]]]:
        tokens = tokenize(texts)
        offsets = split_sentences(tokens).offsets
        owners = tokens.text_offsets.searchsorted(offsets[:-1], side="right") - 1
        starts, ends = tokens.starts[offsets[:-1]], tokens.ends[offsets[1:] - 1]
        order = (ends - starts).argsort()
        sentences = tokens.slices(owners[order], starts[order], ends[order]).to_pylist()
        found: list[list[tuple[int, int, str]]] = [[] for _ in texts]
        for at, some in zip(order, recognise(sentences, batch_size=16 if device == "cpu" else 256), strict=True):
            origin, text, own = int(starts[at]), texts[owners[at]], found[owners[at]]
            for entity in some:
                start, end, label = origin + entity["start"], origin + entity["end"], entity["entity_group"]
                # The pipeline cuts "al-Muhandis" and "U.S." at their signs.
                if own and own[-1][2] == label and own[-1][1] <= start and text[own[-1][1] : start] in _SIGNS:
                    start = own.pop()[0]
                own.append((start, end, label))
        return found

    return entities


def spacy_udf() -> Any:
    import pandas as pd
    from pyspark.sql.functions import pandas_udf

    def entities(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for texts in batches:
            documents = load_spacy().pipe(texts, batch_size=4)
            yield pd.Series([[(e.start_char, e.end_char, e.text, e.label_) for e in doc.ents] for doc in documents])

    return pandas_udf(entities, "array<struct<start:int,end:int,text:string,type:string>>")  # type: ignore[call-overload]


def paper_udf(bundle: Path) -> Any:
    """One BiLSTM pass for each mention, in plain PyTorch: from a text and its spans as JSON, to their types."""
    import numpy as np
    from pyspark.ml.functions import predict_batch_udf
    from pyspark.sql.types import StringType

    def load() -> Callable[..., Any]:
        from nfetc_core import Typer

        typer = Typer.load(bundle, "cpu", 1)

        def predict(texts: Any, spans: Any) -> Any:
            types: list[list[str]] = [[] for _ in texts]
            for row in typer.type_spans(texts.tolist(), map(json.loads, spans)).select(["doc_id", "type"]).to_pylist():
                types[int(row["doc_id"])].append(row["type"])
            return np.array([" ".join(some) for some in types], object)

        return predict

    return predict_batch_udf(load, return_type=StringType(), batch_size=32)
