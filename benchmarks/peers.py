"""The tools that users would otherwise choose, each set up for speed."""

import os
from collections.abc import Callable
from typing import Any

BERT = "dslim/bert-base-NER"


def load_spacy() -> Any:
    """en_core_web_lg with only its NER. NFETC_SPACY_MODEL names another copy of it."""
    import spacy

    others = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
    return spacy.load(os.environ.get("NFETC_SPACY_MODEL", "en_core_web_lg"), exclude=others)


def load_bert(device: str = "cpu") -> Callable[[list[str]], list[list[dict[str, Any]]]]:
    """Entities for each text. Long texts are read in overlapping windows."""
    from transformers import pipeline

    dtype = "float32" if device == "cpu" else "float16"
    recognise = pipeline("ner", model=BERT, aggregation_strategy="first", stride=16, device=device, dtype=dtype)
    return lambda texts: list(recognise(texts, batch_size=1 if device == "cpu" else 128))
