"""What a reader finds in a file, and the record that every later step passes on."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

MAX_DOCUMENT_BYTES = 32 << 20


class Status(StrEnum):
    TYPED = "typed"
    NOT_ENGLISH = "not_english"
    NO_TEXT = "no_text"
    QUARANTINED = "quarantined"
    FORGOTTEN = "forgotten"


class Unreadable(NamedTuple):
    """The reason never quotes the record, because a forgotten text must not live on in `quarantine`."""

    reason: str


TOO_LARGE = Unreadable(f"the record is larger than {MAX_DOCUMENT_BYTES >> 20} MiB")
BAD_ENCODING = Unreadable("the text is not valid Unicode; if the file is not UTF-8, give --encoding")


class Page(NamedTuple):
    """A document from a format that has no field names."""

    text: str = ""
    title: str | None = None
    url: str | None = None
    date: str | None = None


Entry = tuple[int, dict[str, Any] | Page | Unreadable]
"""A line number (for WARC and Parquet, a record number), counted from 1, and what starts there."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    format: str | None = None
    encoding: str = "utf-8"
    text_field: str | None = None
    id_field: str | None = None
    title_field: str | None = None
    url_field: str | None = None
    date_field: str | None = None
    date_format: str | None = None


class Record(NamedTuple):
    line: int
    status: str
    reason: str | None = None
    """Why the record was quarantined, or else what was lost in reading it."""
    record_id: str | None = None
    variant_id: str | None = None
    """The id that the record takes when another story already holds `record_id`."""
    title: str | None = None
    text: str | None = None
    url: str | None = None
    date: dt.datetime | None = None
    text_hash: str | None = None


def is_unicode(text: str) -> bool:
    """False for undecodable bytes and lone surrogates, which Arrow cannot hold."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
