"""The checks that every reader makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nfetc_core.errors import NfetcError
from nfetc_core.records import Example, Mention
from nfetc_core.schemas import KINDS


@contextmanager
def located(path: Path, place: int | str) -> Iterator[None]:
    """Turn a malformed record into an error that names its file and line."""
    try:
        yield
    except KeyError as error:
        raise NfetcError(f"{path}:{place}: the field {error} is missing.") from error
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise NfetcError(f"{path}:{place}: {error}") from error


def clean_labels(labels: Any) -> tuple[str, ...]:
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise ValueError(f'labels must be a list of types such as ["/person/actor"], not {labels!r}.')
    return tuple(filter(None, (label.strip().rstrip("/") for label in labels)))


def checked(tokens: Any, mentions: list[Mention], *, exhaustive: Any = False, source: str | None = None) -> Example:
    if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
        raise ValueError("tokens must be a list of strings.")
    if not isinstance(exhaustive, bool):
        raise ValueError(f"exhaustive must be true or false, not {exhaustive!r}.")
    for mention in mentions:
        start, end = mention.start, mention.end
        if type(start) is not int or type(end) is not int:
            raise ValueError(f"start and end must be whole numbers, not {start!r} and {end!r}.")
        if not 0 <= start < end <= len(tokens):
            raise ValueError(f"the span ({start!r}, {end!r}) is empty or outside the sentence's {len(tokens)} tokens.")
        if not "".join(tokens[start:end]).strip():
            raise ValueError(f"the span ({start}, {end}) holds only white space.")
        if mention.kind not in KINDS:
            raise ValueError(f"the kind {mention.kind!r} is not one of {', '.join(KINDS)}.")
        if mention.head is not None and not start <= mention.head < end:
            raise ValueError(f"the head {mention.head} is outside its span ({start}, {end}).")
    return Example(tokens, mentions, exhaustive, source)
