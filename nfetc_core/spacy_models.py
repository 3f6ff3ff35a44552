"""spaCy's models, which supply word vectors and parses to training. Typing never needs them."""

from pathlib import Path
from typing import Any

from nfetc_core.errors import NfetcError, require_extra


def load_spacy(model: str | Path, **options: Any) -> Any:
    require_extra("spacy")
    import spacy

    try:
        return spacy.load(model, **options)
    except OSError as error:
        raise NfetcError(
            f"'{model}' is no file, folder or installed spaCy model. "
            "A spaCy model is installed with `python -m spacy download NAME`."
        ) from error
