"""Errors that a user can fix. The CLI prints them in one line and exits with their code."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

_MODULES_BY_EXTRA = {
    "torch": ["torch"],
    "spark": ["pyspark", "delta"],
    "mlflow": ["mlflow"],
    "train": ["torch", "mlflow", "matplotlib", "optuna", "sklearn"],
    "spacy": ["spacy"],
    "transformers": ["torch", "transformers"],
}


class NfetcError(Exception):
    """Says what is wrong, where, and what to do."""

    exit_code = 2


def require_extra(extra: str) -> None:
    for module in _MODULES_BY_EXTRA[extra]:
        if find_spec(module) is None:
            raise NfetcError(f"This needs {module}, which is not installed. Install the extra nfetc[{extra}].")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no known word is close."""
    return "".join(f" Did you mean '{match}'?" for match in get_close_matches(word, list(known), n=1))
