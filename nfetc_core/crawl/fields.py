"""Finds the text, id, title, URL and date among a record's fields."""

import datetime as dt
import math
import re
from collections.abc import Iterable
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, NamedTuple

from nfetc_core.crawl.records import ReadOptions, Unreadable

USUAL_NAMES = {
    "text": ("text", "maintext", "content", "body", "contents"),
    "id": ("id", "doc_id"),
    "title": ("title", "headline"),
    "url": ("url", "link"),
    # The time of fetching comes first, because it tells recrawls apart.
    "date": ("warc_date", "date_download", "date", "date_publish", "publish_date", "published", "created"),
}
_UNIX_TIME = re.compile(r"\d{9,10}(\.\d+)?|(?P<milliseconds>\d{12,13})")


class Fields(NamedTuple):
    """For each role, the file's own field names, best first."""

    text: tuple[str, ...]
    id: tuple[str, ...]
    title: tuple[str, ...]
    url: tuple[str, ...]
    date: tuple[str, ...]


def _matching(names: Iterable[str], role: str, options: ReadOptions) -> tuple[str, ...]:
    names = tuple(names)
    given: str | None = getattr(options, f"{role}_field")
    if given in names:
        return (given,)
    wanted = (given.strip().casefold(),) if given else USUAL_NAMES[role]
    return tuple(name for usual in wanted for name in names if name.strip().casefold() == usual)


def has_text_field(names: Iterable[str], options: ReadOptions) -> bool:
    return _has_text_field(tuple(names), options)


@lru_cache(maxsize=256)
def _has_text_field(names: tuple[str, ...], options: ReadOptions) -> bool:
    return bool(_matching(names, "text", options))


@lru_cache(maxsize=256)
def choose_fields(names: tuple[str, ...], options: ReadOptions) -> Fields | Unreadable:
    fields = Fields(*(_matching(names, role, options) for role in Fields._fields))
    # Cut short, because in a file with no header these "names" are somebody's text.
    columns = ", ".join(ascii(name.strip()[:24]) for name in names[:40]) or "none"
    if len(fields.text) > 1:
        return Unreadable(f"several fields could be the text; choose with --text-field. The columns are {columns}")
    if not fields.text:
        wanted = f"'{options.text_field}'" if options.text_field else "text"
        return Unreadable(f"no {wanted} field; name it with --text-field. The columns are {columns}")
    if options.id_field and not fields.id:
        return Unreadable(f"no '{options.id_field}' field for --id-field. The columns are {columns}")
    return fields


def first_value(row: dict[str, Any], names: tuple[str, ...]) -> Any:
    """The first of these fields that is filled in. pandas writes a gap as NaN."""
    for name in names:
        value = row[name]
        if isinstance(value, bytes):
            value = value.decode(errors="surrogateescape")
        if value is not None and value != "" and not (isinstance(value, float) and math.isnan(value)):
            return value
    return None


def as_label(value: Any) -> str | None:
    """An id, title or URL as text. A column of integers with a gap in it reaches us as floats."""
    if value is None or isinstance(value, str):
        return value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_time(value: Any, date_format: str | None) -> dt.datetime | None:
    """In UTC. Raises ValueError for a form such as 01/02/2024, which is not guessed at unless a format is given."""
    text = (as_label(value) or "").strip()
    if not text:
        return None
    if date_format:
        time = dt.datetime.strptime(text, date_format)
    elif found := _UNIX_TIME.fullmatch(text):
        time = dt.datetime.fromtimestamp(float(text) / (1000 if found["milliseconds"] else 1), dt.UTC)
    else:
        time = dt.datetime.fromisoformat(text) if text[:4].isdecimal() else parsedate_to_datetime(text)
    # Years 1 and 9999 stand for "unknown", and overflow when the time zone changes.
    return time.replace(tzinfo=time.tzinfo or dt.UTC).astimezone(dt.UTC) if 1 < time.year < 9999 else None
